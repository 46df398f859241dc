// The instance that a job is translated for. Its broker is asked only for what the job needs.
#pragma once

#include "cmd/cli/command.hpp"
#include "cmd/client/client.hpp"
#include "core/messages/dialects.hpp"
#include "core/messages/resources.hpp"

namespace rmgr::compat {

class TargetInstance {
public:
    explicit TargetInstance(const Arguments& arguments);

    Client& client() { return client_; }
    const message::Offer& offer();
    const std::vector<message::NodeReport>& nodes();
    // Returns true if a machine has this label, a label with this name, or this CPU feature.
    bool has_label(std::string_view name);

    // Returns the id under which the job must then be submitted.
    JobId claim_id();
    // Call this if another job has taken the id. Each new claim skips more ids, to avoid the same
    // race.
    void lose_claim();

private:
    Client client_;
    std::optional<message::Offer> offer_;
    std::optional<std::vector<message::NodeReport>> nodes_;
    JobId lead_ = 0;
};

std::string own_user_name();

}  // namespace rmgr::compat
