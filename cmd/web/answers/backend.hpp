// What every handler needs: a connection to the instance's broker, and helper processes.
#pragma once

#include <optional>
#include <string>

#include "cmd/api/instance/instance.hpp"
#include "cmd/io/loop.hpp"
#include "cmd/web/answers/helper_processes.hpp"

namespace rmgr::web {

class Backend {
public:
    // `option` is the value of --instance.
    Backend(Loop& loop, std::optional<std::string> option, Duration timeout);

    [[nodiscard]] Loop& loop() const { return *loop_; }
    [[nodiscard]] Helpers& helpers() { return helpers_; }
    [[nodiscard]] Duration timeout() const { return timeout_; }
    [[nodiscard]] const std::optional<std::string>& instance_option() const { return option_; }

    // Returns no socket while a crashed or restarting broker has not been replaced. Throws if the
    // broker was stopped, or runs as the wrong user.
    UniqueFd connect();

private:
    void restart_broker();

    Loop* loop_;
    std::optional<std::string> option_;
    Instance instance_;
    Duration timeout_;
    Helpers helpers_;
    Clock::time_point next_restart_;
};

}  // namespace rmgr::web
