#include "core/control/pilots/pilot_group.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <tuple>

#include "core/base/text.hpp"

namespace rmgr::control {
namespace {

using namespace std::chrono_literals;
using enum PilotState;

// A removed pilot exits by itself within this time, which looks better in the site's accounting
// than a cancel.
constexpr Duration exit_timeout = 2s;
constexpr Duration end_margin = 1min;
constexpr Duration max_retry_delay = 1h;
constexpr std::int64_t max_doublings = 20;

Duration startup_time(const SiteSettings& site) {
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
    Entry& entry = pilots_[pilot.id] = {.pilot = pilot, .saved = pilot, .busy_at = now()};
    if (pilot.state > running) entry.cancel_at = now();
    entry.node = node_of(pilot);
    entry.has_worked = pilot.started_at.has_value();
}

std::optional<NodeId> PilotGroup::node_of(const Pilot& pilot) const {
    const auto member = state_->storage().members().named(pilot.node_name());
    return member && member->token == pilot.token ? std::optional{member->node} : std::nullopt;
}

void PilotGroup::save() {
    Storage& storage = state_->storage();
    for (auto& [id, entry] : pilots_) {
        if (entry.saved == entry.pilot) continue;
        storage.pilots().save(entry.saved.emplace(entry.pilot));
    }
    std::erase_if(pilots_, [](const auto& pair) { return pair.second.pilot.ended_at.has_value(); });
    if (health_ == saved_health_) return;
    storage.pilots().save(saved_health_ = health_);
}

// Tells whether the config now names another place, while the pilots can be found only at the old
// one.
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
    return {health_.site, &settings(), state_->config().limits.grace,
            last_node_spec_ ? &*last_node_spec_ : nullptr};
}

std::optional<WallTime> PilotGroup::retry_at() const {
    if (health_.failures == 0 || !health_.failed_at || health_.paused) return std::nullopt;
    const Duration first = std::min(settings().retry_delay, max_retry_delay);
    const Duration delay =
        first * (std::int64_t{1} << std::min(health_.failures - 1, max_doublings));
    const WallTime time = *health_.failed_at +
                          std::chrono::ceil<WallTime::duration>(std::min(delay, max_retry_delay));
    return time > state_->now().wall ? std::optional{time} : std::nullopt;
}

std::int64_t PilotGroup::count(PilotState first, PilotState last) const {
    return std::ranges::count_if(pilots_, [&](const auto& pair) {
        const Pilot& pilot = pair.second.pilot;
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
    for (const auto& [id, entry] : pilots_) {
        if (entry.pilot.state == queued) return entry.pilot.detail;
    }
    return std::nullopt;
}

void PilotGroup::add_event(EventKind kind, const std::string& what) const {
    state_->add_event({.kind = kind, .detail = what});
}

PilotGroup::Entry& PilotGroup::add(bool trial) {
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

void PilotGroup::node_came_online(NodeId node) {
    const NodeInfo& info = nodes_->at(node);
    const auto found = std::ranges::find(pilots_, std::optional{info.token},
                                         [](const auto& pair) { return pair.second.pilot.token; });
    if (found == pilots_.end()) return;
    Entry& entry = found->second;
    Pilot& pilot = entry.pilot;
    entry.node = node;
    last_node_spec_ = state_->cluster().pool().nodes().at(node).spec;
    last_node_spec_->constraints = std::make_shared<const NodeConstraints>(
        NodeConstraints{last_node_spec_->constraints->attributes});
    if (!pilot.is_coming()) return;
    entry.busy_at = now();
    pilot.state = running;
    // Otherwise a submitter run before the next `adjust` would submit another pilot in its place.
    if (!pilot.trial && to_queue_ > 0) --to_queue_;
    pilot.detail.reset();
    pilot.host = info.facts.introduction.host;
    pilot.started_at = state_->now().wall;
    pilot.ends_by = state_->now().wall + std::chrono::ceil<WallTime::duration>(settings().time);
    if (!pilot.trial) return;
    count_success();
    const Machine& machine = info.machine;
    retire(entry, fmt::format("it offered {}, {} and {}, with confinement {}",
                              counted(machine.cpus, "CPU"), format_size(machine.memory),
                              counted(std::ssize(machine.topology.gpus), "GPU"),
                              name_of(machine.confinement)));
}

bool PilotGroup::is_connected(const Entry& entry) const {
    return entry.node && nodes_->contains(*entry.node) && nodes_->at(*entry.node).pid;
}

bool PilotGroup::is_idle(const Entry& entry) const {
    const auto& nodes = state_->cluster().pool().nodes();
    const auto node = entry.node ? nodes.find(*entry.node) : nodes.end();
    return node == nodes.end() || node->second.load.amounts.attempts == 0;
}

bool PilotGroup::could_serve(const Entry& entry, std::span<const Backlog> backlog) const {
    if (!is_connected(entry)) return false;
    const Pool& pool = state_->cluster().pool();
    return std::ranges::any_of(backlog, [&](const Backlog& tasks) {
        return pool.place_on(entry.node.value(), tasks.request, tasks.subqueue->node_filter())
            .has_value();
    });
}

// Such a pilot most likely has too little time left for the waiting jobs, and should make room for
// a new one.
bool PilotGroup::is_exhausted(const Entry& entry, std::span<const Backlog> backlog) const {
    return entry.pilot.state == running && is_connected(entry) && is_idle(entry) &&
           state_->now().wall - entry.pilot.started_at.value_or(WallTime{}) >
               startup_time(settings()) &&
           !could_serve(entry, backlog);
}

bool PilotGroup::has_new_activity() const {
    return std::ranges::any_of(
        pilots_, [&](const auto& pilot) { return pilot.second.was_busy == is_idle(pilot.second); });
}

void PilotGroup::note_activity() {
    for (auto& [id, entry] : pilots_) {
        const bool is_busy = !is_idle(entry);
        if (std::exchange(entry.was_busy, is_busy) || is_busy) entry.busy_at = now();
        if (is_busy && !std::exchange(entry.has_worked, true)) count_success();
    }
}

Supply PilotGroup::supply(std::span<const Backlog> backlog) const {
    Supply supply{site(), is_configured() && !health_.paused && !retry_at()};
    for (const auto& [id, entry] : pilots_) {
        if (entry.pilot.state != running || is_exhausted(entry, backlog)) continue;
        ++supply.running;
        if (is_idle(entry) && could_serve(entry, backlog)) ++supply.idle;
    }
    return supply;
}

void PilotGroup::retire(Entry& entry, const std::string& why) {
    if (entry.pilot.state > running) return;
    entry.pilot.state = leaving;
    entry.pilot.detail = why;
    // The pilot may have joined, and not yet have said hello.
    if (!entry.node) entry.node = node_of(entry.pilot);
    entry.cancel_at = now() + (is_connected(entry) ? exit_timeout : Duration{});
    poll_interval_ = {};
    // If the cancel comes too late, a pilot that is still queued must not be able to join.
    if (entry.pilot.token && !entry.node) join_auth_->revoke(*entry.pilot.token);
}

// The node stays until its jobs have finished, or their leases have run out.
void PilotGroup::release_node(Entry& entry) {
    const NodeId node = entry.node.value();
    if (nodes_->contains(node)) {
        if (nodes_->at(node).presence.absence != "is leaving") {
            nodes_->edit(node).presence.absence = "is leaving";
            nodes_->describe_absence(node);
        }
        if (entry.gone && !nodes_->at(node).online) state_->engine().give_up(node);
        if (!state_->cluster().attempts_on(node).empty()) return;
    }
    membership_->remove(node);
    entry.node.reset();
    if (entry.pilot.token) join_auth_->revoke(*entry.pilot.token);
}

void PilotGroup::check(Entry& entry, std::span<const Backlog> backlog) {
    const Pilot& pilot = entry.pilot;
    const bool connected = is_connected(entry);
    if (std::exchange(entry.was_connected, connected) && !connected) poll_interval_ = {};
    if (pilot.is_coming() && state_->now().wall - pilot.submitted_at > settings().queue_timeout)
        fail(entry,
             fmt::format("it did not start within {}{}", format_duration(settings().queue_timeout),
                         pilot.detail ? ": " + *pilot.detail : ""));
    if (!connected && pilot.ends_by && state_->now().wall > *pilot.ends_by + end_margin) {
        retire(entry, "its time ran out");
        entry.gone = true;
    }
    if (pilot.state != running) return;
    if (!entry.node || !nodes_->contains(*entry.node)) {
        retire(entry, "its node was removed");
    } else if (nodes_->at(*entry.node).presence.absence) {
        retire(entry, "its time ran out, or the site ended it");
    } else if (!is_idle(entry) || (count(submitting, queued) > 0 && could_serve(entry, backlog))) {
        entry.busy_at = now();  // An idle pilot may be waiting for the other nodes of a job.
    } else if (now() - entry.busy_at >= settings().idle_timeout) {
        if (is_connected(entry) && health_.failed_at < pilot.submitted_at) count_success();
        retire(entry, "it was idle");
    } else if (to_submit() == 0 && to_queue_ > count(submitting, queued) &&
               is_exhausted(entry, backlog)) {
        // If a new pilot was of no use, the next one will not be either.
        const bool is_new = state_->now().wall - pilot.started_at.value_or(WallTime{}) <
                            3 * startup_time(settings());
        if (is_new && !entry.has_worked) {
            fail(entry,
                 "it joined, but could take none of the jobs that wait; give the site more time");
        } else {
            retire(entry, "it had too little time left");
        }
    }
}

void PilotGroup::adjust(std::int64_t to_queue, std::span<const Backlog> backlog, bool closing) {
    to_queue_ = closing ? 0 : to_queue;
    // A site that is only backing off keeps the pilots that it has queued.
    std::int64_t kept = retry_at() && !backlog.empty() ? settings().max_queued : to_queue_;
    for (auto& [id, entry] : pilots_) {
        if (closing || !is_configured()) {
            retire(entry, closing ? "the broker was stopped"
                                  : "its site was removed from the config, or moved");
            if (closing && entry.cancel_at) entry.cancel_at = now();
        }
        check(entry, backlog);
        if (entry.pilot.is_coming() && !entry.pilot.trial && kept-- <= 0)
            retire(entry, health_.paused ? "its site was paused" : "it was no longer needed");
        if (entry.pilot.state > running && entry.node) release_node(entry);
        if (entry.pilot.state > running && !entry.pilot.token) end(entry);
    }
}

std::optional<Duration> PilotGroup::next_deadline() const {
    const Now time = state_->now();
    std::optional<Duration> next;
    const auto by = [&](WallTime date) {
        next = sooner(next, std::optional{time.steady_at(date) + 1ms});
    };
    if (const auto retry = retry_at()) by(*retry);
    for (const auto& [id, entry] : pilots_) {
        if (entry.pilot.state != running || !is_idle(entry)) continue;
        next = sooner(next, std::optional{std::min(entry.busy_at + settings().idle_timeout,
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
    add_event(EventKind::site_paused,
              fmt::format("{}, after {}", health_.site, counted(health_.failures, "failure")));
}

// Pilots that were submitted together count as one failure of the site.
void PilotGroup::fail(Entry& entry, const std::string& why) {
    retire(entry, why);
    entry.pilot.state = failed;
    entry.pilot.detail = why;
    // The reason is left out, because anybody can read the events of a shared instance.
    add_event(EventKind::pilot_failed, entry.pilot.node_name());
    if (health_.failures == 0 || health_.failed_at <= entry.pilot.submitted_at) count_failure(why);
}

void PilotGroup::end(Entry& entry) {
    if (entry.pilot.state != failed) entry.pilot.state = ended;
    entry.pilot.ended_at = state_->now().wall;
    if (const auto token = std::exchange(entry.pilot.token, std::nullopt)) {
        state_->storage().members().remove_token(*token);
    }
}

message::SiteControlled PilotGroup::apply_action(message::SiteAction action) {
    using message::SiteAction;
    not_before_ = poll_interval_ = {};
    if (action == SiteAction::pause || action == SiteAction::resume) {
        health_.paused_by_user = action == SiteAction::pause;
        count_success();
        last_node_spec_.reset();
        add_event(health_.paused ? EventKind::site_paused : EventKind::site_resumed, health_.site);
        return {};
    }
    for (auto& [id, entry] : pilots_) {
        if (!entry.pilot.trial || !entry.pilot.is_coming()) continue;
        if (action == SiteAction::end_test) retire(entry, "the test was cancelled");
        return {id};
    }
    return {action == SiteAction::test ? std::optional{add(true).pilot.id} : std::nullopt};
}

}  // namespace rmgr::control
