// Runs the stages of an attempt in order: prolog, stage-in, the job, stage-out, removal of the
// scratch directory, and epilog. The owner uses it like a Supervisor.
#pragma once

#include "core/launch/launch.hpp"
#include "exec/job/supervisor.hpp"

namespace rmgr {

// Returns the outcome that is recorded if the executor dies before the epilog has ended.
NodeOutcome epilog_missed(const AttemptKey& key);

class Stages {
public:
    // The parent of a stage's processes, and the cgroup that confines them.
    struct ProcessHost {
        JobParent* parent = nullptr;
        ExecutorCgroup* executor_cgroup = nullptr;
    };

    // `launch` must outlive this object.
    Stages(ProcessHost for_job, ProcessHost for_hooks, const Launch& launch,
           Supervisor::StreamSource streams);

    // Returns true once the last stage is over. After that, only `result`, `node_outcome` and
    // `has_left_a_child` may be called.
    bool advance();
    // The result is set as soon as the job has ended and its files are staged out.
    [[nodiscard]] const std::optional<Result>& result() const { return result_; }
    [[nodiscard]] const NodeOutcome& node_outcome() const { return node_outcome_; }

    [[nodiscard]] Supervisor& current() { return supervisor_.value(); }
    // Returns true if a hook could not be killed. This process can then supervise nothing more.
    [[nodiscard]] bool has_left_a_child() const { return left_a_child_; }

    void set_desired_state(DesiredState desired_state, const std::optional<Limits>& limits = {});
    void signal(int signal, SignalReach reach);
    void set_shared_cpus(const RangeSet& cpus);
    void abandon();
    // Call this when the attempt's lease has expired.
    void expire();
    Progress progress();

private:
    enum class Stage : std::uint8_t { prolog, send, job, fetch, clear, epilog };

    // Returns null while another stage than the job runs.
    [[nodiscard]] Supervisor* job() { return stage_ == Stage::job ? &current() : nullptr; }
    std::optional<Result> advance_stage();
    [[nodiscard]] bool is_hook() const {
        return stage_ == Stage::prolog || stage_ == Stage::epilog;
    }
    [[nodiscard]] bool is_needed(Stage stage) const;
    // Begins the first needed stage from `stage` on. Returns false if there is none.
    bool begin_from(Stage stage);
    void begin_job();
    void begin_own_program(std::string_view role, const std::vector<std::string>& arguments);
    StandardStreams capture_output();
    void on_own_program_ended(Result result);
    void begin_hook(const std::string& program);
    // Returns false if no stage follows.
    bool on_stage_ended(Result result);
    [[nodiscard]] std::string describe_fault(const Result& result) const;

    ProcessHost for_job_;
    ProcessHost for_hooks_;
    const Launch* launch_;
    Supervisor::StreamSource streams_;
    Stage stage_ = Stage::job;
    Launch stage_launch_;  // used by every stage except the job
    UniqueFd stage_output_;
    Clock::time_point hook_deadline_;
    bool left_a_child_ = false;
    std::optional<Supervisor> supervisor_;

    // These orders are kept for the job until its stage begins.
    DesiredState desired_state_ = DesiredState::run;
    Limits limits_;
    RangeSet shared_cpus_;
    std::vector<std::pair<int, SignalReach>> signals_;

    bool abandoned_ = false;
    bool expired_ = false;
    bool has_scratch_ = false;
    bool tmpdir_is_left_ = false;
    std::optional<Result> unfetched_;  // the job's own result, until its files are staged out
    std::optional<Result> result_;
    NodeOutcome node_outcome_;
};

}  // namespace rmgr
