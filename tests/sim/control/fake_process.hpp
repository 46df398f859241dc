// An attempt on one machine, as its executor runs it.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/messages/worker_protocol.hpp"
#include "tests/sim/control/fake_client.hpp"

namespace rmgr::sim {

// A job's directory tells its processes how to behave.
constexpr const char* short_tasks_folder = "/work/short";
constexpr const char* long_tasks_folder = "/work/long";
constexpr const char* endless_tasks_folder = "/work/endless";
constexpr const char* waiting_jobs_folder = "/work/waits";
constexpr const char* nested_instances_folder = "/work/nests";

class FakeProcess : public std::enable_shared_from_this<FakeProcess> {
public:
    FakeProcess(World& world, FakeWorker& worker, Launch launch);

    // fake_process.cpp runs, pauses and ends the process.
    void start(bool is_rejected);
    void take(const WorkerOrder& order);
    void follow_desired_state();
    void lose_power();

    [[nodiscard]] const Launch& launch() const { return launch_; }
    [[nodiscard]] bool is_alive() const { return is_alive_; }
    [[nodiscard]] bool is_wanted() const { return desired_state_ == DesiredState::run; }
    // This is false on the other nodes of a job with several.
    [[nodiscard]] bool runs_command() const;
    [[nodiscard]] const std::optional<ResultReport>& report() const { return report_; }

private:
    // The member runs only if the process is still alive.
    void after(Duration delay, void (FakeProcess::*member)());
    [[nodiscard]] Duration pick_run_time() const;
    void finish_if_due();
    void finish();
    void check_lease();
    void end(Result result, std::optional<NodeOutcome> outcome = {});
    void send_streams();

    // fake_programs.cpp has what the process asks of the broker.
    [[nodiscard]] bool has_role(std::string_view role) const;
    [[nodiscard]] Login login() const;
    void start_program();
    void start_job_program();
    void serve(const message::RegisterEndpoint& request);
    // The process ends when this client exits.
    void end_with(const std::shared_ptr<FakeClient>& client);

    World* world_;
    FakeWorker* worker_;
    Launch launch_;
    NodeId node_;
    bool is_alive_ = true;
    DesiredState desired_state_ = DesiredState::run;
    Duration run_time_{};
    Duration ran_{};
    std::optional<Duration> running_since_;
    Duration lease_end_{};
    WallTime started_at_;
    std::optional<ResultReport> report_;
    std::vector<std::shared_ptr<FakeClient>> clients_;
};

}  // namespace rmgr::sim
