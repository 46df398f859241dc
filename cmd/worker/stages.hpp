// An attempt from its prolog, through the job itself, to its epilog. It is used like a Supervisor.
#pragma once

#include "exec/supervisor.hpp"

namespace rmgr {

// What stands if the executor dies before the epilog has ended.
Aftermath epilog_missed(const AttemptKey& key);

class Stages {
public:
    // Who is the parent of a stage's processes, and where they are confined.
    struct Stand {
        Parent* parent = nullptr;
        CgroupLease* lease = nullptr;
    };

    // `launch` must outlive it.
    Stages(Stand for_job, Stand for_hooks, const Launch& launch, Supervisor::StreamSource streams);

    // True once the last stage is over. After that, only the next two may be called.
    bool advance();
    // Set as soon as the job itself has ended.
    [[nodiscard]] const std::optional<Result>& result() const { return result_; }
    [[nodiscard]] const Aftermath& aftermath() const { return aftermath_; }

    [[nodiscard]] Supervisor& current() { return supervisor_.value(); }
    // A hook could not be killed, so this process can supervise nothing more.
    [[nodiscard]] bool has_left_a_child() const { return left_a_child_; }

    void wish(Wish wish, const std::optional<Limits>& limits = {});
    void signal(int signal, bool whole_tree);
    void share(const RangeSet& cpus);
    void abandon();
    Progress progress();

private:
    enum class Stage : std::uint8_t { prolog, job, epilog };

    // Null while a hook runs.
    [[nodiscard]] Supervisor* job() { return stage_ == Stage::job ? &current() : nullptr; }
    std::optional<Result> advance_stage();
    void begin_job();
    void begin_hook(Stage stage, const std::string& program);
    // False if no stage follows.
    bool follow(Result result);
    [[nodiscard]] std::string fault_in(const Result& result) const;

    Stand for_job_;
    Stand for_hooks_;
    const Launch* launch_;
    Supervisor::StreamSource streams_;
    Stage stage_ = Stage::job;
    Launch hook_;
    UniqueFd hook_output_;
    Clock::time_point hook_given_up_;
    bool left_a_child_ = false;
    std::optional<Supervisor> supervisor_;

    // What the job is to be told, once it is its turn.
    Wish wish_ = Wish::run;
    Limits limits_;
    RangeSet shared_cpus_;
    std::vector<std::pair<int, bool>> signals_;

    bool abandoned_ = false;
    std::optional<Result> result_;
    Aftermath aftermath_;
};

}  // namespace rmgr
