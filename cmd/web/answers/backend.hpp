// What every answer draws on: the instance's broker, and helpers.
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

    // Empty while a broker that has crashed or is restarting has no successor. Throws if it was
    // stopped, or is not who it should be.
    UniqueFd connect();

private:
    void revive();

    Loop* loop_;
    std::optional<std::string> option_;
    Instance instance_;
    Duration timeout_;
    Helpers helpers_;
    Clock::time_point next_revival_;
};

}  // namespace rmgr::web
