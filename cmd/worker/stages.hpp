// An attempt from its prolog, through the job itself, to its epilog. It is used like a Supervisor.
#pragma once

#include "exec/supervisor.hpp"

namespace rmgr {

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
    // Null while a hook runs.
    [[nodiscard]] Supervisor* job() { return stage_ == Stage::job ? &current() : nullptr; }

    void wish(Wish wish, const std::optional<Limits>& limits = {});
    void share(const RangeSet& cpus);
    void abandon();
    Progress progress();

private:
    enum class Stage : std::uint8_t { prolog, job, epilog };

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
    std::optional<Supervisor> supervisor_;

    // What the job is to be told, once it is its turn.
    Wish wish_ = Wish::run;
    Limits limits_;
    RangeSet shared_cpus_;

    bool abandoned_ = false;
    std::optional<Result> result_;
    Aftermath aftermath_;
};

}  // namespace rmgr
