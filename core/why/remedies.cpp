// Finds changes that would start a waiting job. Each change is tried at the job's own place in a
// simulated pass, so a remedy that claims to start the job now really does.
#include <fmt/core.h>

#include <algorithm>

#include "core/base/bisect.hpp"
#include "core/base/text.hpp"
#include "core/pool/obstacle.hpp"
#include "core/why/explainer.hpp"

namespace rmgr {
namespace {

using namespace std::chrono_literals;

class Trial {
public:
    // Without a job, the trial takes place at the front of the queue.
    Trial(const Engine& engine, std::optional<JobId> id)
        : cluster_(&engine.cluster()),
          planner_(*cluster_, id ? engine.promises() : std::vector<PromisedStart>{}) {
        if (!id) return;
        Shape& own = *cluster_->jobs().at(*id).queued_shape();
        QueueScan scan{*cluster_};
        std::int64_t depth = cluster_->policies().scheduler.depth;
        for (std::optional<Candidate> candidate;
             (candidate = scan.peek()) && scan.precedes(*id, own);) {
            if (planner_.skip_if_restricted(scan, *candidate)) continue;
            if (--depth < 0) {
                within_depth_ = false;
                break;
            }
            planner_.begin_candidate(*candidate);
            planner_.defer(scan, *candidate);
        }
        planner_.begin_candidate({&own, {cluster_->jobs().at(*id).rules().priority, *id}});
    }

    bool starts(Subqueue& subqueue, const Request& request, SimilarityKey similarity) {
        const Demand demand = demand_of(subqueue, request, similarity, cluster_->pool());
        return !cluster_->first_to_resume() && !demand.parked && !planner_.restriction(demand) &&
               (planner_.place_now(demand) || (within_depth_ && planner_.could_preempt(demand)));
    }

private:
    const ClusterState* cluster_;
    Planner planner_;
    bool within_depth_ = true;
};

// The result is easy to type, and leaves a margin for the time that the user needs to type it.
Duration rounded_down(Duration length) {
    Duration unit = length >= 10min ? 1min : 1s;
    if (length >= 10h) unit = 1h;
    return (length - length / 20) / unit * unit;
}

void add_smaller_requests(const Engine& engine, JobId id, std::vector<Remedy>& remedies) {
    const Shape& shape = *engine.cluster().jobs().at(id).queued_shape();
    Trial trial{engine, id};
    const auto offer = [&](const std::string& options, std::string effect) {
        remedies.push_back({fmt::format("rmgr edit {} {}", id, options), std::move(effect), true});
    };
    const auto most = [&](const Request& base, std::int64_t limit, const auto& set) {
        return highest(limit, [&](std::int64_t value) {
            Request request = base;
            set(request, value);
            return trial.starts(*shape.subqueue, request, shape.similarity);
        });
    };
    const Request& request = shape.request;
    const Duration longest = request.time_limit.value_or(
        shape.subqueue->queue->settings.max_time.value_or(std::chrono::days{7}));
    const auto time_for = [&](const Request& base) {
        return rounded_down(1s * most(base, longest / 1s, [](Request& changed, std::int64_t value) {
                                changed.time_limit = 1s * value;
                            }));
    };
    if (const Duration time = time_for(request); time > 0s)
        offer("--time " + format_duration(time),
              "with this time limit or a shorter one, it delays no other job");

    // A smaller amount may be enough by itself, or only together with a shorter time limit.
    const auto less = [&](std::int64_t limit, const auto& set, const auto& option,
                          const char* what) {
        Request base = request;
        std::int64_t value = most(base, limit, set);
        if (value > 0) {
            offer(option(value), fmt::format("that {} free for it now", what));
            return;
        }
        base.time_limit = 1s;
        if (value = most(base, limit, set); value == 0) return;
        set(base, value);
        if (const Duration time = time_for(base); time > 0s) {
            offer(fmt::format("{} --time {}", option(value), format_duration(time)),
                  fmt::format("that {} free for that long", what));
        }
    };
    if (!remedies.empty()) return;
    if (!request.pins()) {
        less(
            request.cpus - 1, [](Request& changed, std::int64_t value) { changed.cpus = value; },
            [](std::int64_t value) { return fmt::format("--cpus {}", value); }, "many CPUs are");
    }
    less((request.memory.value_or(0) - 1) / mib,
         [](Request& changed, std::int64_t value) { changed.memory = value * mib; },
         [](std::int64_t value) { return fmt::format("--mem {}M", value); }, "much memory is");
    less(
        request.gpus - 1, [](Request& changed, std::int64_t value) { changed.gpus = value; },
        [&](std::int64_t value) {
            return "--gpus " + shell_word((request.gpu_model ? *request.gpu_model + ':' : "") +
                                          std::to_string(value));
        },
        "many GPUs are");
}

void add_higher_priority(const Engine& engine, JobId id, std::vector<Remedy>& remedies) {
    const ClusterState& cluster = engine.cluster();
    const Shape& shape = *cluster.jobs().at(id).queued_shape();
    std::int64_t priority = -highest_priority;
    const auto tier = [](const Subqueue& subqueue) {
        return std::pair{!subqueue.is_preemptible(), subqueue.queue->settings.priority};
    };
    for (const Subqueue* subqueue : cluster.pending().busy_subqueues()) {
        if (tier(*subqueue) > tier(*shape.subqueue)) return;
        if (tier(*subqueue) == tier(*shape.subqueue))
            priority = std::max(priority, subqueue->heads.begin()->first.priority + 1);
    }
    if (priority > highest_priority ||
        !Trial{engine, {}}.starts(*shape.subqueue, shape.request, shape.similarity)) {
        return;
    }
    remedies.push_back({fmt::format("rmgr edit {} --priority {}", id, priority),
                        "it would go before the other waiting jobs", true,
                        Remedy::Kind::raise_priority});
}

Remedy undrain_for(const Shape& shape, const Pool& pool) {
    const Node& node = drained_in_the_way(pool, shape.request, shape.subqueue->node_filter());
    const std::string name = pool.nodes().size() > 1 ? ' ' + shell_word(node.spec.name) : "";
    return {"rmgr resource undrain" + name, "the job can then be scheduled", false,
            Remedy::Kind::undrain};
}

void add_giving_up(const ClusterState& cluster, JobId id, std::vector<Remedy>& remedies) {
    for (const AttemptKey& key : cluster.attempts_of(id)) {
        const Node* node = cluster.absent_node_of(key);
        if (node == nullptr || node->online || !node->spec.remote) continue;
        remedies.push_back({"rmgr resource give-up " + shell_word(node->spec.name),
                            "if that machine is not coming back; all its jobs are then lost"});
        return;
    }
}

}  // namespace

std::vector<Remedy> Explainer::remedies_for(JobId id, const Finding& finding) const {
    const Job& job = cluster_->jobs().at(id);
    std::vector<Remedy> remedies;
    const auto offer = [&](std::string_view command, const char* effect, Remedy::Kind kind = {}) {
        remedies.push_back({fmt::format(fmt::runtime(command), id), effect, false, kind});
    };
    constexpr auto lifts = Remedy::Kind::release_or_resume;
    switch (finding.cause) {
        case Cause::held: offer("rmgr release {}", "the job can then be scheduled", lifts); break;
        case Cause::paused:
            offer("rmgr resume {}", "the job continues when there are free CPUs", lifts);
            break;
        case Cause::begin:
            offer("rmgr edit {} --begin now", "the job can then be scheduled");
            break;
        case Cause::max_running:
            offer("rmgr edit {} --max-running N", "more of its tasks can then run at a time");
            break;
        case Cause::drained:
            remedies.push_back(undrain_for(*job.queued_shape(), cluster_->pool()));
            break;
        case Cause::unavailable: add_giving_up(*cluster_, id, remedies); break;
        default: break;
    }
    if (!cluster_->next_task(job) || finding.cause == Cause::starting ||
        finding.cause == Cause::preemption)
        return remedies;
    std::vector<Remedy> tried;
    add_smaller_requests(*engine_, id, tried);
    if (!job.is_parked()) add_higher_priority(*engine_, id, tried);
    std::ranges::move(tried, std::back_inserter(remedies));
    return remedies;
}

}  // namespace rmgr
