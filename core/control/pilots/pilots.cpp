#include "core/control/pilots/pilots.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.hpp"

namespace rmgr::control {
namespace {

using namespace std::chrono_literals;

// Working out the demand scans the queue, which is too slow to do after each task.
constexpr Duration adjust_interval = 250ms;

std::string prospect_at(const PilotGroup& group, const message::SiteReport& site,
                        Pilots::Detail detail, WallTime now) {
    const std::string error = site.error && detail == Pilots::Detail::all ? ": " + *site.error : "";
    if (site.state == message::SiteState::paused)
        return site.error
                   ? fmt::format("is paused after {}{}", counted(site.failures, "failure"), error)
                   : "is paused";
    if (site.queued > 0) {
        const auto reason =
            detail == Pilots::Detail::nothing ? std::nullopt : group.reason_for_waiting();
        return fmt::format("has {} queued{}", counted(site.queued, "pilot"),
                           reason ? " (" + *reason + ')' : "");
    }
    if (site.retry_at)
        return fmt::format(
            "has failed, and is tried again in {}{}",
            format_duration(std::chrono::ceil<std::chrono::seconds>(*site.retry_at - now)), error);
    if (site.running >= site.settings.max_pilots)
        return fmt::format("has {} running, which is its max_pilots",
                           counted(site.running, "pilot"));
    return "gets a pilot if the job still needs one";
}

}  // namespace

Pilots::Pilots(PilotGroup::Dependencies dependencies, SystemTasks& system_tasks)
    : dependencies_(dependencies), system_tasks_(&system_tasks) {
    PilotTable& records = state_->storage().pilots();
    for (const SiteHealth& health : records.sites())
        groups_.edit()[health.user].try_emplace(health.site, dependencies_, health);
    for (const Pilot& pilot : records.live()) group_of(pilot.user, pilot.site).restore(pilot);
}

bool Pilots::has_any() const {
    return std::ranges::any_of(*groups_, [](const auto& pair) {
        return !std::ranges::all_of(pair.second,
                                    [](const auto& entry) { return entry.second.is_empty(); });
    });
}

PilotGroup& Pilots::group_of(const std::string& user, const std::string& site) {
    auto& groups = groups_.edit()[user];
    const auto found = groups.find(site);
    return found != groups.end()
               ? found->second
               : groups.try_emplace(site, dependencies_, SiteHealth{site, user}).first->second;
}

// A site of the kind `rmgr` gets a last report after it has left the config, even without pilots.
PilotGroup& Pilots::group_of_submitter(const std::string& user, const std::string& site) {
    next_adjustment_.edit() = {};
    return groups_.edit()[user].contains(site) ? group_of(user, site) : known_group(user, site);
}

PilotGroup& Pilots::known_group(const std::string& user, const std::string& site) {
    next_adjustment_.edit() = {};
    const auto& sites = state_->config().sites;
    if (sites.contains(site) ||
        (groups_.edit()[user].contains(site) && !group_of(user, site).is_empty()))
        return group_of(user, site);
    std::vector<std::string_view> known;
    known.reserve(sites.size());
    for (const auto& [name, settings] : sites) known.push_back(name);

    throw Error{
        ErrorKind::not_found, "there is no site " + in_quotes(site),
        did_you_mean(site, known,
                     "add it to the config under [sites.NAME], and run 'rmgr config reload'")};
}

void Pilots::with_group(const std::string& user, const std::string& site,
                        const std::function<void(const PilotGroup&)>& visit) const {
    const auto own = groups_->find(user);
    if (own != groups_->end() && own->second.contains(site)) {
        visit(own->second.at(site));
    } else {
        visit(PilotGroup{dependencies_, SiteHealth{site, user}});
    }
}

void Pilots::node_came_online(NodeId node) {
    const auto pilot = state_->storage().pilots().with_token(dependencies_.nodes->at(node).token);
    if (!pilot) return;
    PilotGroup& group = group_of(pilot->user, pilot->site);
    group.node_came_online(node);
    group.save();
}

void Pilots::reconfigure() {
    for (auto& [user, groups] : groups_.edit()) {
        for (auto& [site, group] : groups) group.forget_node_spec();
    }
}

void Pilots::add_deadline(std::optional<Duration> time) {
    next_deadline_ = sooner(next_deadline_, time);
}

void Pilots::adjust(const std::string& user, bool closing) {
    std::int64_t max_cpus = 1;
    for (const auto& [name, site] : state_->config().sites) {
        group_of(user, name);
        max_cpus += site.cpus * site.max_pilots;
    }
    const ClusterState& cluster = state_->cluster();
    const std::vector<Backlog> backlog =
        backlog_of(cluster, user, max_cpus * std::ssize(state_->config().sites));
    std::vector<Supply> supplies;
    for (const auto& [site, group] : groups_.edit()[user])
        supplies.push_back(group.supply(backlog));
    const std::vector<std::int64_t> targets = pilots_to_queue(backlog, supplies);
    for (std::size_t index = 0; auto& [site, group] : groups_.edit()[user]) {
        group.adjust(targets[index++], backlog, closing);
        group.save();
        add_deadline(group.next_deadline());
        for (const Backlog& tasks : backlog) {
            if (tasks.waited && *tasks.waited < group.settings().delay)
                add_deadline(cluster.now().steady + group.settings().delay - *tasks.waited);
        }
    }
}

// Counting scans all jobs, so it is done only if a central broker will list the counts.
void Pilots::report_counts(bool closing) {
    const auto is_central = [](const auto& site) { return site.second.kind == SiteKind::rmgr; };
    std::map<std::string_view, TaskCounts> sums;
    if (!closing && std::ranges::any_of(state_->config().sites, is_central)) {
        for (const auto& [id, job] : state_->cluster().jobs()) {
            TaskCounts& sum = sums[job.subqueue().owner.user];
            sum.pending += job.tasks.counts.pending;
            sum.running += job.tasks.counts.running;
        }
    }
    for (auto& [user, groups] : groups_.edit()) {
        for (auto& [site, group] : groups) {
            std::int64_t pilots = 0;
            for (const auto& [other_site, other] : groups)
                pilots += other.pilots_running_at(group.settings());
            group.set_counts(sums[user], pilots);
        }
    }
}

void Pilots::adjust(bool closing) {
    next_deadline_.reset();
    if (state_->config().sites.empty() && !has_any()) return;
    // An edit copies all groups for the undo log, which most batches should not pay for.
    for (const auto& [user, groups] : *groups_) {
        for (const auto& [site, group] : groups) {
            if (group.has_new_activity()) group_of(user, site).note_activity();
        }
    }
    const ClusterState& cluster = state_->cluster();
    if (cluster.now().steady < *next_adjustment_ && !closing) {
        add_deadline(*next_adjustment_);
        return;
    }
    for (const auto& [owner, subqueue] : cluster.pending().subqueues())
        groups_.edit().try_emplace(owner.user);
    for (const auto& [user, groups] : *groups_) adjust(user, closing);
    report_counts(closing);
    // The time that this takes grows with the queue, so a long queue gets longer pauses.
    const Duration interval = std::ssize(cluster.jobs()) * std::chrono::microseconds{5};
    next_adjustment_.edit() = cluster.now().steady + std::max(adjust_interval, interval);
}

void Pilots::start_submitters() {
    const Duration now = state_->now().steady;
    for (const auto& [user, groups] : *groups_) {
        for (const auto& [site, group] : groups) {
            // No deadline is needed here, because a batch follows both a submitter's end and a
            // worker's hello.
            if (!system_tasks_->can_start_pilot_submitter(group.submitter)) continue;
            if (const auto due = group.next_run(); due && *due <= now) {
                PilotGroup& edited = group_of(user, site);
                edited.submitter = system_tasks_->start_pilot_submitter(user, edited.begin_run());
            } else {
                add_deadline(due);
            }
        }
    }
}

message::SiteControlled Pilots::apply_action(const std::string& user,
                                             const message::ControlSite& request) {
    PilotGroup& group = known_group(user, request.site);
    const message::SiteControlled reply = group.apply_action(request.action);
    group.save();
    return reply;
}

message::SubmitterOrders Pilots::handle(const std::string& user,
                                        const message::SiteListed& listing) {
    PilotGroup& group = group_of_submitter(user, listing.site);
    message::SubmitterOrders orders = group.handle(listing);
    group.save();
    return orders;
}

void Pilots::handle(const std::string& user, const message::SubmitterReport& report) {
    PilotGroup& group = group_of_submitter(user, report.site);
    group.handle(report);
    group.save();
}

std::vector<message::SiteReport> Pilots::sites_for(const std::string& user) const {
    std::vector<message::SiteReport> reports;
    for (const auto& [name, settings] : state_->config().sites)
        with_group(user, name, [&](const PilotGroup& group) { reports.push_back(group.report()); });
    return reports;
}

std::vector<SiteProspect> Pilots::prospects(const Shape& shape, Detail detail) const {
    std::vector<SiteProspect> all;
    for (const auto& [name, settings] : state_->config().sites) {
        with_group(shape.subqueue->owner.user, name, [&](const PilotGroup& group) {
            const Site site = group.site();
            const message::SiteReport report = group.report();
            auto objection = objection_to_use(shape.request, state_->config().pool.counted);
            if (!objection)
                objection = site.objection(shape.request, shape.subqueue->queue->settings);
            all.push_back(
                {site.name, !objection, objection ? 0 : report.queued,
                 objection.value_or(prospect_at(group, report, detail, state_->now().wall))});
        });
    }
    return all;
}

std::optional<Pilots::Waiting> Pilots::why_waiting(const Shape& shape) const {
    if (!shape.parked || broken_cap(shape.subqueue->queue->settings, shape.cap_usage, {}, {}))
        return std::nullopt;
    // Anybody can read this text, and a message from the site may name the user's files.
    const std::vector<SiteProspect> all =
        prospects(shape, state_->is_shared() ? Detail::nothing : Detail::reason);
    const auto best = std::ranges::max_element(
        all, {}, [](const SiteProspect& site) { return std::pair{site.fits, site.queued}; });
    if (best == all.end()) return std::nullopt;

    if (best->fits)
        return Waiting{Cause::pilot,
                       fmt::format("waits for {}, which {}", best->site, best->detail)};
    const auto is_lasting = [](const auto& node) {
        return node.second.spec.capacity.cpus > 0 && !node.second.spec.constraints->time_left;
    };
    if (std::ranges::any_of(state_->cluster().pool().nodes(), is_lasting)) return std::nullopt;
    return Waiting{Cause::never_fits,
                   fmt::format("no site can run it; {} {}", best->site, best->detail)};
}

std::vector<Limitation> Pilots::problems_for(const std::string& user) const {
    std::vector<Limitation> problems;
    for (const message::SiteReport& site : sites_for(user)) {
        if (!site.error) continue;
        const bool paused = site.state == message::SiteState::paused;
        problems.push_back(
            {"site",
             fmt::format("{} {}: {}", site.name, paused ? "is paused" : "has failed", *site.error),
             fmt::format("fix that, and run 'rmgr pilot test {}'", site.name)});
    }
    return problems;
}

}  // namespace rmgr::control
