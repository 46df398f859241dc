#include "cmd/broker/pilots/pilots.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.hpp"

namespace rmgr {
namespace {

using namespace std::chrono_literals;

// Working out the demand takes a walk over the line, which each task's end must not cost.
constexpr Duration steering_gap = 250ms;

std::string prospect_at(const Fleet& fleet, const message::SiteReport& site, Pilots::Quote quote) {
    const std::string error = site.error && quote == Pilots::Quote::all ? ": " + *site.error : "";
    if (site.state == message::SiteState::paused)
        return site.error
                   ? fmt::format("is paused after {}{}", counted(site.failures, "failure"), error)
                   : "is paused";
    if (site.queued > 0) {
        const auto reason =
            quote == Pilots::Quote::nothing ? std::nullopt : fleet.reason_for_waiting();
        return fmt::format("has {} on the way{}", counted(site.queued, "pilot"),
                           reason ? " (" + *reason + ')' : "");
    }
    if (site.retry_at)
        return fmt::format(
            "has failed, and is tried again in {}{}",
            format_duration(std::chrono::ceil<std::chrono::seconds>(*site.retry_at - wall_time())),
            error);
    if (site.running >= site.settings.max_pilots)
        return fmt::format("has {} running, which is its max_pilots",
                           counted(site.running, "pilot"));
    return "gets a pilot if the job still needs one";
}

}  // namespace

Pilots::Pilots(Loop& loop, Fleet::Means means, Chores& chores, Callback wake)
    : means_(std::move(means)), chores_(&chores), alarm_(loop, std::move(wake)) {
    load();
}

void Pilots::load() {
    std::map<std::pair<std::string, std::string>, AttemptKey> factories;
    for (const auto& [user, fleets] : fleets_) {
        for (const auto& [site, fleet] : fleets) factories[{user, site}] = fleet.factory;
    }
    fleets_.clear();
    PilotRecords& records = means_.books->store().pilots();
    for (const SiteHealth& health : records.sites())
        fleets_[health.user].try_emplace(health.site, means_, health);
    for (const Pilot& pilot : records.live()) fleet_of(pilot.user, pilot.site).restore(pilot);
    for (const auto& [names, key] : factories) fleet_of(names.first, names.second).factory = key;
}

bool Pilots::has_any() const {
    return std::ranges::any_of(fleets_, [](const auto& entry) {
        return !std::ranges::all_of(entry.second,
                                    [](const auto& each) { return each.second.is_empty(); });
    });
}

Fleet& Pilots::fleet_of(const std::string& user, const std::string& site) {
    auto& fleets = fleets_[user];
    const auto found = fleets.find(site);
    return found != fleets.end()
               ? found->second
               : fleets.try_emplace(site, means_, SiteHealth{site, user}).first->second;
}

Fleet& Pilots::known_fleet(const std::string& user, const std::string& site) {
    means_.books->require_writable();
    next_steering_ = {};
    const auto& sites = means_.config->sites;
    if (sites.contains(site) || (fleets_[user].contains(site) && !fleet_of(user, site).is_empty()))
        return fleet_of(user, site);
    std::vector<std::string_view> known;
    known.reserve(sites.size());
    for (const auto& [name, settings] : sites) known.push_back(name);

    throw Error{
        ErrorKind::not_found, "there is no site " + in_quotes(site),
        did_you_mean(site, known,
                     "add it to the config under [sites.NAME], and run 'rmgr config reload'")};
}

void Pilots::inspect(const std::string& user, const std::string& site,
                     const std::function<void(const Fleet&)>& visit) const {
    const auto own = fleets_.find(user);
    if (own != fleets_.end() && own->second.contains(site)) {
        visit(own->second.at(site));
    } else {
        visit(Fleet{means_, SiteHealth{site, user}});
    }
}

void Pilots::meet(NodeId node) {
    const auto pilot = means_.books->store().pilots().with_token(means_.roster->at(node).token);
    if (!pilot) return;
    Fleet& fleet = fleet_of(pilot->user, pilot->site);
    fleet.meet(node);
    fleet.save();
}

void Pilots::reconfigure() {
    for (auto& [user, fleets] : fleets_) {
        for (auto& [site, fleet] : fleets) fleet.forget_what_was_seen();
    }
}

void Pilots::wake_by(std::optional<Duration> time) {
    next_wake_ = sooner(next_wake_, time);
}

void Pilots::steer(const std::string& user, bool closing) {
    std::int64_t most_cpus_wanted = 1;
    for (const auto& [name, site] : means_.config->sites) {
        fleet_of(user, name);
        most_cpus_wanted += site.cpus * site.max_pilots;
    }
    const ClusterState& cluster = means_.books->cluster();
    const std::vector<Backlog> backlog =
        backlog_of(cluster, user, most_cpus_wanted * std::ssize(means_.config->sites));
    std::vector<Supply> supplies;
    for (const auto& [site, fleet] : fleets_[user]) supplies.push_back(fleet.supply(backlog));
    const std::vector<std::int64_t> targets = pilots_to_queue(backlog, supplies);
    for (std::size_t index = 0; auto& [site, fleet] : fleets_[user]) {
        fleet.steer(targets[index++], backlog, closing);
        fleet.save();
        wake_by(fleet.next_look());
        for (const Backlog& tasks : backlog) {
            if (tasks.waited && *tasks.waited < fleet.settings().delay)
                wake_by(cluster.now().steady + fleet.settings().delay - *tasks.waited);
        }
    }
}

// It takes a walk over the jobs, which only a central broker's listing is worth.
void Pilots::report_counts(bool closing) {
    const auto is_central = [](const auto& site) { return site.second.kind == SiteKind::rmgr; };
    std::map<std::string_view, TaskCounts> sums;
    if (!closing && std::ranges::any_of(means_.config->sites, is_central)) {
        for (const auto& [id, job] : means_.books->cluster().jobs()) {
            TaskCounts& sum = sums[job.subqueue().owner.user];
            sum.pending += job.tasks.counts.pending;
            sum.running += job.tasks.counts.running;
        }
    }
    for (auto& [user, fleets] : fleets_) {
        for (auto& [site, fleet] : fleets) {
            std::int64_t pilots = 0;
            for (const auto& [other_site, other] : fleets)
                pilots += other.pilots_running_at(fleet.settings());
            fleet.set_counts(sums[user], pilots);
        }
    }
}

void Pilots::look(bool closing) {
    next_wake_.reset();
    if (!is_in_use()) return;
    for (auto& [user, fleets] : fleets_) {
        for (auto& [site, fleet] : fleets) fleet.note_activity();
    }
    const ClusterState& cluster = means_.books->cluster();
    if (cluster.now().steady < next_steering_ && !closing) {
        wake_by(next_steering_);
        return;
    }
    const auto began = Clock::now();
    for (const auto& [owner, subqueue] : cluster.pending().subqueues())
        fleets_.try_emplace(owner.user);
    for (const auto& [user, fleets] : fleets_) steer(user, closing);
    report_counts(closing);
    // However long the line, this takes at most a fiftieth of the broker's time.
    next_steering_ =
        cluster.now().steady +
        std::max(steering_gap, std::chrono::ceil<Duration>(50 * (Clock::now() - began)));
}

void Pilots::start_rounds() {
    const Duration now = means_.books->cluster().now().steady;
    for (auto& [user, fleets] : fleets_) {
        for (auto& [site, fleet] : fleets) {
            // The end of a factory brings a batch, as does a worker that can start one.
            if (!chores_->can_start_factory(fleet.factory)) continue;
            if (const auto due = fleet.next_round(); due && *due <= now) {
                fleet.factory = chores_->prepare_factory(user, fleet.begin_round());
            } else {
                wake_by(due);
            }
        }
    }
    wake_by(means_.roster->next_ageing());
    next_wake_ ? alarm_.start(std::max<Duration>(*next_wake_ - now, 1ms)) : alarm_.stop();
}

message::SiteSteered Pilots::obey(const std::string& user, const message::SteerSite& request) {
    Fleet& fleet = known_fleet(user, request.site);
    const message::SiteSteered reply = fleet.obey(request.action);
    fleet.save();
    return reply;
}

message::FactoryOrders Pilots::take(const std::string& user, const message::SiteListed& listing) {
    Fleet& fleet = known_fleet(user, listing.site);
    message::FactoryOrders orders = fleet.take(listing);
    fleet.save();
    return orders;
}

void Pilots::take(const std::string& user, const message::RoundDone& report) {
    Fleet& fleet = known_fleet(user, report.site);
    fleet.take(report);
    fleet.save();
}

std::vector<message::SiteReport> Pilots::sites_for(const std::string& user) const {
    std::vector<message::SiteReport> reports;
    for (const auto& [name, settings] : means_.config->sites)
        inspect(user, name, [&](const Fleet& fleet) { reports.push_back(fleet.report()); });
    return reports;
}

std::vector<SiteProspect> Pilots::prospects(const Shape& shape, Quote quote) const {
    std::vector<SiteProspect> all;
    for (const auto& [name, settings] : means_.config->sites) {
        inspect(shape.subqueue->owner.user, name, [&](const Fleet& fleet) {
            const Site site = fleet.site();
            const message::SiteReport report = fleet.report();
            auto objection = objection_to_use(shape.request, means_.config->pool.counted);
            if (!objection)
                objection = site.objection(shape.request, shape.subqueue->queue->settings);
            all.push_back({site.name, !objection, objection ? 0 : report.queued,
                           objection.value_or(prospect_at(fleet, report, quote))});
        });
    }
    return all;
}

std::optional<Pilots::Waiting> Pilots::why_waiting(const Shape& shape) const {
    if (!shape.parked || broken_cap(shape.subqueue->queue->settings, shape.cap_usage, {}, {}))
        return std::nullopt;
    // Anybody can read this, and a site's own words may name its user's files.
    const std::vector<SiteProspect> all =
        prospects(shape, means_.instance->shared ? Quote::nothing : Quote::reason);
    const auto best = std::ranges::max_element(
        all, {}, [](const SiteProspect& site) { return std::pair{site.fits, site.queued}; });
    if (best == all.end()) return std::nullopt;

    if (best->fits)
        return Waiting{Cause::pilot,
                       fmt::format("waits for {}, which {}", best->site, best->detail)};
    const auto is_lasting = [](const auto& node) {
        return node.second.spec.capacity.cpus > 0 && !node.second.spec.constraints->time_left;
    };
    if (std::ranges::any_of(means_.books->cluster().pool().nodes(), is_lasting))
        return std::nullopt;
    return Waiting{Cause::never_fits,
                   fmt::format("no site suits it; {} {}", best->site, best->detail)};
}

std::vector<Limitation> Pilots::problems_for(const std::string& user) const {
    std::vector<Limitation> problems;
    for (const message::SiteReport& site : sites_for(user)) {
        if (!site.error) continue;
        const bool paused = site.state == message::SiteState::paused;
        problems.push_back(
            {"site",
             fmt::format("{} {}: {}", site.name, paused ? "is paused" : "has failed", *site.error),
             fmt::format("mend that, and run 'rmgr pilot test {}'", site.name)});
    }
    return problems;
}

}  // namespace rmgr
