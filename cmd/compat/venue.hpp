// The instance that a foreign job is translated for. The broker is asked only what the job needs.
#pragma once

#include "cmd/cli/command.hpp"
#include "cmd/client/client.hpp"
#include "core/messages/dialects.hpp"
#include "core/messages/resources.hpp"

namespace rmgr::compat {

class Venue {
public:
    explicit Venue(const Arguments& arguments);

    Client& client() { return client_; }
    const message::Offer& offer();
    const std::vector<message::NodeReport>& nodes();
    // Whether a machine has it as a label, as the name of one, or as a feature of its CPU.
    bool has_label(std::string_view name);

    // The id that the job is then to be submitted under.
    JobId claim_id();
    // Another job has taken it. Each claim leaves more room for such jobs than the last.
    void lose_claim();

private:
    Client client_;
    std::optional<message::Offer> offer_;
    std::optional<std::vector<message::NodeReport>> nodes_;
    JobId lead_ = 0;
};

std::string own_user_name();

}  // namespace rmgr::compat
