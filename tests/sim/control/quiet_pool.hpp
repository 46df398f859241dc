// The fixture of the directed tests.
#pragma once

#include <doctest/doctest.h>

#include <algorithm>

#include "tests/sim/control/job_requests.hpp"

namespace rmgr::sim {

// A personal instance with one remote node, where nothing happens that the test does not ask for.
struct QuietPool {
    QuietPool() {
        world.edit_result = [](Result& result) { result = {.state = JobState::succeeded}; };
        world.join(world.workers.back());
        world.run_for(5s);
        REQUIRE(world.workers.back().is_online());
    }

    message::Reply ask(const message::Request& request) {
        const auto answer = std::make_shared<std::optional<message::Reply>>();
        FakeClient::ask(world, world.admin(), request,
                        [answer](FakeClient& /*client*/, const auto& reply) { *answer = reply; });
        world.run_for(1s);
        return answer->value();
    }
    bool is_refused(const message::Request& request) {
        return std::holds_alternative<message::Failure>(ask(request));
    }
    JobId submit_to(const std::string& node) {
        const JobSpec job{.command = {"work"},
                          .cwd = "/work",
                          .request = {.require = fmt::format(R"(name == "{}")", node)}};
        return std::get<message::Submitted>(ask(new_submit(world, job))).id.value();
    }
    JobRecord run_on(const std::string& node) {
        const JobId id = submit_to(node);
        world.run_for(5s);
        return std::get<message::JobPage>(ask(message::List{{.ids = {id}}})).jobs.at(0);
    }
    [[nodiscard]] std::int64_t log_lines_with(std::string_view text) const {
        return std::ranges::count_if(world.log, [&](const std::string& line) {
            return line.find(text) != std::string::npos;
        });
    }

    Coverage coverage;
    World world{1, {.remote_nodes = 1}, coverage, nullptr};
};

}  // namespace rmgr::sim
