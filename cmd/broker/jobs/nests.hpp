// The instances inside this one's jobs. Nothing is stored: each tells a new broker of itself.
#pragma once

#include "cmd/broker/clients/permissions.hpp"
#include "cmd/broker/clients/switchboard.hpp"
#include "cmd/broker/nodes/roster.hpp"
#include "core/messages/nests.hpp"

namespace rmgr {

class Nests {
public:
    Nests(Books& books, const Roster& roster, const Permissions& permissions)
        : books_(&books), roster_(&roster), permissions_(&permissions) {}

    message::Plots take(const Person& person, const message::Nest& request);
    [[nodiscard]] message::NestList list_for(const Person& reader) const;
    // Throws if the attempt has none.
    [[nodiscard]] Desk desk_of(const AttemptKey& key) const;
    // In a batch: has the folders removed of those whose jobs were killed.
    void tidy();

private:
    struct Entry {
        NodeId node = 0;
        std::string user;
        std::string folder;
        bool temporary = false;
    };

    [[nodiscard]] NodeAllocation plot_of(const Share& share) const;

    Books* books_;
    const Roster* roster_;
    const Permissions* permissions_;
    std::map<AttemptKey, std::vector<Entry>> nests_;  // the last is the one that the job's id names
};

}  // namespace rmgr
