// Prints the logs of one task, and can follow them as they grow.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "cmd/cli/jobs/log_file.hpp"
#include "cmd/client/client.hpp"

namespace rmgr::cli {

struct LogChoice {
    bool errors = false;
    bool follow = false;
    std::optional<std::int64_t> last_lines;
    std::optional<std::int64_t>
        attempt;               // By default it is the latest, and with `follow` later ones too.
    bool one_of_many = false;  // A task without a log is then skipped silently.
};

class LogFollower {
public:
    LogFollower(Client& client, JobRecord job, const LogChoice& choice)
        : client_(&client), job_(std::move(job)), choice_(choice) {}

    void print();

private:
    [[nodiscard]] const AttemptRecord* attempt_from(std::int64_t number) const;
    [[nodiscard]] bool is_live(std::int64_t number) const;
    void print_attempt(std::int64_t number);
    void open(const AttemptRecord& attempt, std::string path);
    void await_launch(std::int64_t number);
    void await_change();
    bool tail_until_event();
    void explain_absence() const;
    void refresh();

    Client* client_;
    JobRecord job_;
    LogChoice choice_;
    std::optional<LogFile> log_;
    std::int64_t log_attempt_ = 0;  // the attempt that `log_` belongs to
    UniqueFd watcher_;
    std::optional<message::Events> next_change_;
};

}  // namespace rmgr::cli
