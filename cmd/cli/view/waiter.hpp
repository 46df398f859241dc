#pragma once

#include <optional>
#include <set>
#include <vector>

#include "cmd/client/client.hpp"

namespace rmgr::cli {

// Waits for jobs through crashes of the broker, and names each that does not succeed, once.
class Waiter {
public:
    Waiter(Client& client, Deadline deadline) : client_(&client), deadline_(deadline) {}

    [[nodiscard]] std::vector<JobId> select(const Selector& selector);
    // Throws a timeout error if the deadline passes first.
    void wait_for(const std::vector<JobId>& ids);
    [[nodiscard]] bool all_succeeded() const { return unsuccessful_.empty(); }

private:
    [[nodiscard]] Deadline prompt_deadline() const;
    bool follow_news(Ref ref);
    void name_failures(const message::WaitNews& news);
    void mention_held(const std::vector<JobId>& ids);

    Client* client_;
    // Asks about jobs while `client_` awaits news, which a call of its own would pass over.
    std::optional<Client> side_client_;
    Deadline deadline_;
    std::set<JobId> unsuccessful_;
};

}  // namespace rmgr::cli
