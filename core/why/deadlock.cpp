#include "core/why/deadlock.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "core/base/text.hpp"
#include "core/schedule/lenders.hpp"

namespace rmgr {
namespace {

// Names a resource that the demand needs and that the holders keep from it, if there is one.
std::optional<std::string> lacking(const ClusterState& cluster, std::span<const AttemptKey> holders,
                                   const Demand& wanted) {
    Demand demand = wanted;
    const Subqueue& subqueue = *demand.subqueue;
    CapUsage of_queue;
    CapUsage of_user;
    for (const AttemptKey& key : holders) {
        const Subqueue& theirs = cluster.jobs().at(key.job).subqueue();
        for (const Share& share : cluster.attempts().at(key).allocation) {
            if (theirs.queue == subqueue.queue) of_queue.gpus += std::ssize(share.gpus);
            if (theirs.held_by_user == subqueue.held_by_user)
                of_user.gpus += std::ssize(share.gpus);
        }
    }
    if (const auto cap = broken_cap(subqueue.queue->settings, demand.cap_usage, of_queue, of_user))
        return "room under " + cap_text(*cap, subqueue.owner.queue);

    const auto fits = [&] { return fits_beside(cluster, holders, demand, false); };
    if (fits() || !fits_beside(cluster, {}, demand, false)) return std::nullopt;
    Request& request = demand.request;
    if (const auto gpus = std::exchange(request.gpus, 0); fits()) return counted(gpus, "GPU");
    if (const auto memory = std::exchange(request.memory, std::nullopt); fits())
        return format_size(memory.value_or(0)) + " of memory";
    while (!request.use.empty()) {
        const auto use = request.use.extract(request.use.begin());
        if (fits()) return in_quotes(use.key());
    }
    return "room under the limit on open files";
}

bool depends_on(const Job& job, const AttemptKey& key) {
    return !job.rules().any_dependency &&
           std::ranges::any_of(job.rules().dependencies, [&](const Dependency& dependency) {
               return dependency.job == key.job && dependency.task.value_or(key.task) == key.task &&
                      dependency.condition != Condition::after_start &&
                      dependency.condition != Condition::after_each;
           });
}

class Search {
public:
    Search(const ClusterState& cluster, const std::function<bool(const Shape&)>& may_get_node)
        : cluster_(&cluster), may_get_node_(&may_get_node) {
        for (const auto& [key, awaited] : std::views::reverse(cluster.waits())) {
            needed_[key] = needed_jobs(cluster, awaited);
            stuck_.push_back(key);
        }
    }

    std::optional<Deadlock> run() {
        // An attempt that can end frees what it holds, which may let others end.
        for (std::size_t before = 0; std::exchange(before, stuck_.size()) != stuck_.size();) {
            const AttemptKeys holders = stuck_;
            Causes causes;
            std::erase_if(stuck_, [&](const AttemptKey& key) {
                return !blocked_by(holders, key, causes) && !awaits_one_of(holders, key);
            });
        }
        // A wait that is deadlocked by itself is reported first, because ending it may free the
        // others.
        for (const AttemptKey& key : stuck_) {
            Causes causes;
            if (auto found = blocked_by({key}, key, causes)) return found;
        }
        Causes causes;
        for (const AttemptKey& key : stuck_) {
            if (auto found = blocked_by(stuck_, key, causes)) return found;
        }
        return std::nullopt;
    }

private:
    using Causes = std::map<const Shape*, std::optional<std::string>>;

    [[nodiscard]] bool awaits_one_of(const AttemptKeys& others, const AttemptKey& key) const {
        return std::ranges::any_of(others, [&](const AttemptKey& other) {
            return other.job != key.job && needed_.at(key).contains(other.job);
        });
    }

    std::optional<Deadlock> blocked_by(const AttemptKeys& holders, const AttemptKey& key,
                                       Causes& causes) const {
        for (const JobId id : needed_.at(key)) {
            const Job& job = cluster_->jobs().at(id);
            const auto deadlock = [&](const std::string& cause, const char* remedy) {
                return Deadlock{key,
                                id,
                                {ErrorKind::refused,
                                 fmt::format("job {} cannot start while job {} waits for it: {}",
                                             id, key.job, cause),
                                 remedy}};
            };
            if (depends_on(job, key))
                return deadlock("it depends on that job", "remove the wait or the dependency");
            if (!cluster_->next_task(job) || job.is_parked()) continue;
            const Shape& shape = *job.queued_shape();
            const auto [cause, fresh] = causes.try_emplace(&shape);
            if (fresh) cause->second = lacking(*cluster_, holders, shape);
            if (!cause->second || (*may_get_node_)(shape)) continue;
            return deadlock(
                fmt::format("it needs {}, and {} too much of that", *cause->second,
                            holders.size() > 1 ? "jobs that wait hold" : "that job holds"),
                "a waiting job lends only its CPUs, so request less for it, or run the work "
                "directly");
        }
        return std::nullopt;
    }

    const ClusterState* cluster_;
    const std::function<bool(const Shape&)>* may_get_node_;
    std::map<AttemptKey, std::set<JobId>> needed_;
    AttemptKeys stuck_;  // The youngest attempt comes first.
};

}  // namespace

std::optional<Deadlock> find_deadlock(const ClusterState& cluster,
                                      const std::function<bool(const Shape&)>& may_get_node) {
    return Search{cluster, may_get_node}.run();
}

}  // namespace rmgr
