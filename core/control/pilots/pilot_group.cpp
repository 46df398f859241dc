#include "core/control/pilots/pilot_group.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.hpp"

namespace rmgr::control {
namespace {

using namespace std::chrono_literals;
using enum PilotState;

// One that was dismissed ends by itself, which looks better in the site's accounts than a cancel.
constexpr Duration time_to_leave = 2s;
constexpr Duration overtime = 1min;
constexpr Duration longest_retry_delay = 1h;
constexpr std::int64_t most_doublings = 20;

Duration settling_time(const SiteSettings& site) {
    return ageing_step(site.time) + 1s;
}

}  // namespace

PilotGroup::PilotGroup(const Dependencies& dependencies, SiteHealth health)
    : state_(dependencies.state),
      nodes_(dependencies.nodes),
      join_auth_(dependencies.join_auth),
      membership_(dependencies.membership),
      health_(std::move(health)),
      saved_health_(health_) {
    if (!health_.settings.empty())
        last_settings_ = state_->codec().decode<SiteSettings>(health_.settings);
}

void PilotGroup::restore(const Pilot& pilot) {
    Tracked& each = pilots_[pilot.id] = {.pilot = pilot, .saved = pilot, .busy_at = now()};
    if (pilot.state > running) each.cancel_at = now();
    each.node = node_of(pilot);
    each.has_worked = pilot.started_at.has_value();
}

std::optional<NodeId> PilotGroup::node_of(const Pilot& pilot) const {
    const auto member = state_->storage().members().named(pilot.node_name());
    return member && member->token == pilot.token ? std::optional{member->node} : std::nullopt;
}

void PilotGroup::save() {
    Storage& storage = state_->storage();
    for (auto& [id, each] : pilots_) {
        if (each.saved == each.pilot) continue;
        storage.pilots().save(each.saved.emplace(each.pilot));
    }
    std::erase_if(pilots_,
                  [](const auto& entry) { return entry.second.pilot.ended_at.has_value(); });
    if (health_ == saved_health_) return;
    storage.pilots().save(saved_health_ = health_);
}

// The config now names another place, and our pilots can be found only at the old one.
bool PilotGroup::has_moved() const {
    const auto found = state_->config().sites.find(health_.site);
    const auto place = [](const SiteSettings& site) {
        return std::tie(site.kind, site.login, site.instance, site.directory);
    };
    return found != state_->config().sites.end() && !pilots_.empty() &&
           place(found->second) != place(last_settings_);
}

bool PilotGroup::is_configured() const {
    return state_->config().sites.contains(health_.site) && !has_moved();
}

const SiteSettings& PilotGroup::settings() const {
    return is_configured() ? state_->config().sites.at(health_.site) : last_settings_;
}

Site PilotGroup::site() const {
    return {health_.site, &settings(), state_->config().limits.grace, seen_ ? &*seen_ : nullptr};
}

std::optional<WallTime> PilotGroup::retry_at() const {
    if (health_.failures == 0 || !health_.failed_at || health_.paused) return std::nullopt;
    const Duration first = std::min(settings().retry_delay, longest_retry_delay);
    const Duration delay =
        first * (std::int64_t{1} << std::min(health_.failures - 1, most_doublings));
    const WallTime time = *health_.failed_at + std::chrono::ceil<WallTime::duration>(
                                                   std::min(delay, longest_retry_delay));
    return time > state_->cluster().now().wall ? std::optional{time} : std::nullopt;
}

std::int64_t PilotGroup::count(PilotState first, PilotState last) const {
    return std::ranges::count_if(pilots_, [&](const auto& entry) {
        const Pilot& pilot = entry.second.pilot;
        return !pilot.trial && pilot.state >= first && pilot.state <= last;
    });
}

message::SiteReport PilotGroup::report() const {
    using message::SiteState;
    const SiteState unless_paused = retry_at() ? SiteState::backing_off : SiteState::open;
    return {health_.site,
            settings(),
            health_.paused ? SiteState::paused : unless_paused,
            count(submitting, queued),
            count(running, running),
            health_.failures,
            health_.error,
            retry_at()};
}

std::optional<std::string> PilotGroup::reason_for_waiting() const {
    for (const auto& [id, each] : pilots_) {
        if (each.pilot.state == queued) return each.pilot.detail;
    }
    return std::nullopt;
}

void PilotGroup::announce(EventKind kind, const std::string& what) const {
    state_->add_event({.kind = kind, .detail = what});
}

PilotGroup::Tracked& PilotGroup::add(bool trial) {
    Storage& storage = state_->storage();
    const Pilot pilot{.id = storage.pilots().next_id(),
                      .site = health_.site,
                      .user = health_.user,
                      .trial = trial,
                      .submitted_at = state_->now().wall};
    storage.pilots().save(pilot);
    health_.settings = state_->codec().encode(last_settings_ = settings());
    return pilots_[pilot.id] = {.pilot = pilot, .saved = pilot};
}

void PilotGroup::meet(NodeId node) {
    const NodeInfo& info = nodes_->at(node);
    const auto found = std::ranges::find(pilots_, std::optional{info.token}, [](const auto& entry) {
        return entry.second.pilot.token;
    });
    if (found == pilots_.end()) return;
    Tracked& each = found->second;
    Pilot& pilot = each.pilot;
    each.node = node;
    seen_ = state_->cluster().pool().nodes().at(node).spec;
    seen_->constraints =
        std::make_shared<const NodeConstraints>(NodeConstraints{seen_->constraints->attributes});
    if (!pilot.is_coming()) return;
    each.busy_at = now();
    pilot.state = running;
    // Or a round that comes before the next `steer` would send another in its place.
    if (!pilot.trial && to_queue_ > 0) --to_queue_;
    pilot.detail.reset();
    pilot.host = info.facts.introduction.host;
    pilot.started_at = state_->now().wall;
    pilot.ends_by = state_->now().wall + std::chrono::ceil<WallTime::duration>(settings().time);
    if (!pilot.trial) return;
    count_success();
    const Machine& machine = info.machine;
    retire(each, fmt::format("it offered {}, {} and {}, with confinement {}",
                             counted(machine.cpus, "CPU"), format_size(machine.memory),
                             counted(std::ssize(machine.topology.gpus), "GPU"),
                             name_of(machine.confinement)));
}

bool PilotGroup::is_connected(const Tracked& each) const {
    const auto& all = nodes_->all();
    const auto info = each.node ? all.find(*each.node) : all.end();
    return info != all.end() && info->second.pid;
}

bool PilotGroup::is_idle(const Tracked& each) const {
    const auto& nodes = state_->cluster().pool().nodes();
    const auto node = each.node ? nodes.find(*each.node) : nodes.end();
    return node == nodes.end() || node->second.load.amounts.attempts == 0;
}

bool PilotGroup::could_serve(const Tracked& each, std::span<const Backlog> backlog) const {
    if (!is_connected(each)) return false;
    const Pool& pool = state_->cluster().pool();
    return std::ranges::any_of(backlog, [&](const Backlog& tasks) {
        return pool.place_on(each.node.value(), tasks.request, tasks.subqueue->node_filter())
            .has_value();
    });
}

// It most likely has too little time left for what waits, and should make room for a new one.
bool PilotGroup::is_spent(const Tracked& each, std::span<const Backlog> backlog) const {
    return each.pilot.state == running && is_connected(each) && is_idle(each) &&
           state_->now().wall - each.pilot.started_at.value_or(WallTime{}) >
               settling_time(settings()) &&
           !could_serve(each, backlog);
}

void PilotGroup::note_activity() {
    for (auto& [id, each] : pilots_) {
        const bool is_busy = !is_idle(each);
        if (std::exchange(each.was_busy, is_busy) || is_busy) each.busy_at = now();
        if (is_busy && !std::exchange(each.has_worked, true)) count_success();
    }
}

Supply PilotGroup::supply(std::span<const Backlog> backlog) const {
    Supply supply{site(), is_configured() && !health_.paused && !retry_at()};
    for (const auto& [id, each] : pilots_) {
        if (each.pilot.state != running || is_spent(each, backlog)) continue;
        ++supply.running;
        if (is_idle(each) && could_serve(each, backlog)) ++supply.idle;
    }
    return supply;
}

void PilotGroup::retire(Tracked& each, const std::string& why) {
    if (each.pilot.state > running) return;
    each.pilot.state = leaving;
    each.pilot.detail = why;
    // It may have been let in, and not yet have said hello.
    if (!each.node) each.node = node_of(each.pilot);
    each.cancel_at = now() + (is_connected(each) ? time_to_leave : Duration{});
    poll_gap_ = {};
    // One that is still queued will be turned away, should the cancel come too late.
    if (each.pilot.token && !each.node) join_auth_->revoke(*each.pilot.token);
}

// Its jobs may finish, or else have their leases run out.
void PilotGroup::release_node(Tracked& each) {
    const NodeId node = each.node.value();
    if (nodes_->contains(node)) {
        if (nodes_->at(node).presence.absence != "is leaving") {
            nodes_->edit(node).presence.absence = "is leaving";
            nodes_->describe_absence(node);
        }
        if (each.gone && !nodes_->at(node).online) state_->engine().give_up(node);
        if (!state_->cluster().attempts_on(node).empty()) return;
    }
    membership_->remove(node);
    each.node.reset();
    if (each.pilot.token) join_auth_->revoke(*each.pilot.token);
}

void PilotGroup::watch(Tracked& each, std::span<const Backlog> backlog) {
    const Pilot& pilot = each.pilot;
    const bool connected = is_connected(each);
    if (std::exchange(each.was_connected, connected) && !connected) poll_gap_ = {};
    if (pilot.is_coming() && state_->now().wall - pilot.submitted_at > settings().queue_timeout)
        fail(each,
             fmt::format("it did not start within {}{}", format_duration(settings().queue_timeout),
                         pilot.detail ? ": " + *pilot.detail : ""));
    if (!connected && pilot.ends_by && state_->now().wall > *pilot.ends_by + overtime) {
        retire(each, "its time ran out");
        each.gone = true;
    }
    if (pilot.state != running) return;
    if (!each.node || !nodes_->all().contains(*each.node)) {
        retire(each, "its node was removed");
    } else if (nodes_->at(*each.node).presence.absence) {
        retire(each, "its time ran out, or the site ended it");
    } else if (!is_idle(each) || (count(submitting, queued) > 0 && could_serve(each, backlog))) {
        each.busy_at = now();  // the second waits for the other nodes of a job
    } else if (now() - each.busy_at >= settings().idle_timeout) {
        if (is_connected(each) && health_.failed_at < pilot.submitted_at) count_success();
        retire(each, "it was idle");
    } else if (to_submit() == 0 && to_queue_ > count(submitting, queued) &&
               is_spent(each, backlog)) {
        // If a new one was no use, neither will the next be.
        const bool is_new = state_->now().wall - pilot.started_at.value_or(WallTime{}) <
                            3 * settling_time(settings());
        if (is_new && !each.has_worked) {
            fail(each,
                 "it joined, but could take none of the jobs that wait; give the site more time");
        } else {
            retire(each, "it had too little time left");
        }
    }
}

void PilotGroup::steer(std::int64_t to_queue, std::span<const Backlog> backlog, bool closing) {
    to_queue_ = closing ? 0 : to_queue;
    // A site that only backs off keeps those that it has.
    std::int64_t kept = retry_at() && !backlog.empty() ? settings().max_queued : to_queue_;
    for (auto& [id, each] : pilots_) {
        if (closing || !is_configured()) {
            retire(each, closing ? "the broker was stopped" : "its site left the config, or moved");
            if (closing && each.cancel_at) each.cancel_at = now();
        }
        watch(each, backlog);
        if (each.pilot.is_coming() && !each.pilot.trial && kept-- <= 0)
            retire(each, health_.paused ? "its site was paused" : "it was no longer needed");
        if (each.pilot.state > running && each.node) release_node(each);
        if (each.pilot.state > running && !each.pilot.token) end(each);
    }
}

std::optional<Duration> PilotGroup::next_look() const {
    const Now time = state_->cluster().now();
    std::optional<Duration> next;
    const auto by = [&](WallTime date) {
        next = sooner(next, std::optional{time.steady_at(date) + 1ms});
    };
    if (const auto retry = retry_at()) by(*retry);
    for (const auto& [id, each] : pilots_) {
        if (each.pilot.state != running || !is_idle(each)) continue;
        next = sooner(next, std::optional{std::min(each.busy_at + settings().idle_timeout,
                                                   time.steady + ageing_step(settings().time))});
    }
    return next;
}

void PilotGroup::count_success() {
    health_.paused = health_.paused_by_user;
    health_.failures = 0;
    health_.error.reset();
}

void PilotGroup::count_failure(const std::string& why) {
    health_.error = why;
    health_.failed_at = state_->now().wall;
    if (++health_.failures < settings().pause_after || settings().pause_after == 0 ||
        health_.paused)
        return;
    health_.paused = true;
    announce(EventKind::site_paused,
             fmt::format("{}, after {}", health_.site, counted(health_.failures, "failure")));
}

// Those that were sent together count once.
void PilotGroup::fail(Tracked& each, const std::string& why) {
    retire(each, why);
    each.pilot.state = failed;
    each.pilot.detail = why;
    // Anybody can read the events of a shared instance.
    announce(EventKind::pilot_failed, each.pilot.node_name());
    if (health_.failures == 0 || health_.failed_at <= each.pilot.submitted_at) count_failure(why);
}

void PilotGroup::end(Tracked& each) {
    if (each.pilot.state != failed) each.pilot.state = ended;
    each.pilot.ended_at = state_->now().wall;
    if (const auto token = std::exchange(each.pilot.token, std::nullopt)) {
        state_->storage().members().remove_token(*token);
    }
}

message::SiteControlled PilotGroup::obey(message::SiteAction action) {
    using message::SiteAction;
    not_before_ = poll_gap_ = {};
    if (action == SiteAction::pause || action == SiteAction::resume) {
        health_.paused_by_user = action == SiteAction::pause;
        count_success();
        seen_.reset();
        announce(health_.paused ? EventKind::site_paused : EventKind::site_resumed, health_.site);
        return {};
    }
    for (auto& [id, each] : pilots_) {
        if (!each.pilot.trial || !each.pilot.is_coming()) continue;
        if (action == SiteAction::end_test) retire(each, "the test was given up");
        return {id};
    }
    return {action == SiteAction::test ? std::optional{add(true).pilot.id} : std::nullopt};
}

}  // namespace rmgr::control
