// When a factory is run for a fleet, what it is told to do, and what follows from its reports.
#include <fmt/core.h>

#include <algorithm>

#include "core/control/pilots/pilot_group.hpp"

namespace rmgr::control {
namespace {

using namespace std::chrono_literals;
using enum PilotState;

constexpr Duration first_poll_gap = 500ms;
constexpr Duration reporting_gap = 2s;
constexpr std::int64_t most_in_a_round = 20;
constexpr std::size_t longest_text = 2000;

std::string shortened(const std::string& text) {
    return text.substr(0, longest_text);
}

}  // namespace

// Whether it has failed is known only once it is collected.
bool PilotGroup::misses_one() const {
    return std::ranges::any_of(pilots_, [](const auto& entry) {
        return entry.second.gone && entry.second.pilot.is_coming();
    });
}

// After a failure, one goes ahead to see whether it was mended.
std::int64_t PilotGroup::to_submit() const {
    if (health_.paused || retry_at()) return 0;
    const std::int64_t target = std::min(to_queue_, health_.failures > 0 ? 1 : to_queue_);
    return std::clamp<std::int64_t>(std::min(target - count(submitting, queued),
                                             settings().max_pilots - count(submitting, leaving)),
                                    0, most_in_a_round);
}

std::int64_t PilotGroup::pilots_running_at(const SiteSettings& central) const {
    const auto broker = [](const SiteSettings& site) {
        return std::tie(site.kind, site.login, site.instance);
    };
    return broker(settings()) == broker(central) ? count(running, running) : 0;
}

void PilotGroup::set_counts(const TaskCounts& tasks, std::int64_t pilots) {
    counts_.waiting = is_configured() ? tasks.pending : 0;
    counts_.running = is_configured() ? tasks.running : 0;
    counts_.pilots = pilots;
}

std::optional<Duration> PilotGroup::next_round() const {
    std::optional<Duration> next;
    const auto by = [&](Duration time) { next = sooner(next, std::optional{time}); };
    if (to_submit() > 0) by({});
    if (settings().kind == SiteKind::rmgr && counts_ != reported_)
        by(counts_ == Borrower{} ? Duration{} : last_round_ + reporting_gap);
    for (const auto& [id, each] : pilots_) {
        if (!each.pilot.token) by({});
        if (each.cancel_at && !each.node) by(*each.cancel_at);
        // While it is in touch, the site has nothing to add.
        if (!is_connected(each) || !each.pilot.batch_id)
            by(last_round_ + std::max(poll_gap_, first_poll_gap));
    }
    return next ? std::optional{std::max(*next, not_before_)} : std::nullopt;
}

SubmitterRun PilotGroup::begin_round() {
    last_round_ = now();
    poll_gap_ = std::min(std::max(2 * poll_gap_, first_poll_gap), settings().poll_interval);
    not_before_ = now() + poll_gap_;
    round_settings_ = state_->codec().encode(settings());
    SubmitterRun round{health_.site, settings(), join_auth_->pilot_prefix() + health_.site + '-',
                       asked_to_report_ = counts_};
    round.borrower.name = state_->instance().host + ':' + state_->instance().state_folder;
    return round;
}

std::string PilotGroup::order_for(Tracked& each) {
    const SiteSettings& site = settings();
    const JoinAuth::PilotToken token = join_auth_->make_pilot_token(
        health_.user,
        std::chrono::ceil<WallTime::duration>(site.queue_timeout + site.connect_timeout));
    each.pilot.token = token.id;
    PilotConfig order{
        .name = each.pilot.node_name(),
        .addresses = site.broker ? std::vector{*site.broker} : state_->host().addresses(),
        .public_key = token.public_key,
        .secret = token.secret,
        .gpus_by_variable = site.gpus > 0,
        .life = site.pilot_life(),
        .first_patience = site.connect_timeout,
        .patience = std::max(site.idle_timeout, site.connect_timeout)};
    NodeSettings& offered = order.settings;
    offered.cpus = site.cpus;
    offered.memory = site.memory;
    offered.only_gpus.emplace();
    for (std::int64_t card = 0; card < site.gpus; ++card)
        offered.only_gpus->push_back(std::to_string(card));
    offered.worker.site = health_.site;
    offered.worker.labels = site.labels;
    offered.worker.shared = site.shared;
    if (each.pilot.trial) offered.worker.accept = "false";
    return state_->codec().encode(order);
}

void PilotGroup::reconcile(Tracked& each, const message::ListedPilot* listed,
                           message::SubmitterOrders& orders) {
    Pilot& pilot = each.pilot;
    if (listed == nullptr) {
        if (is_connected(each)) return;
        each.gone = true;
        if (pilot.state != queued)
            retire(each, pilot.state == running ? "it was killed" : "it was never submitted");
        if (!each.node || pilot.state == queued) orders.collect.push_back(pilot.id);
        each.cancel_at.reset();
        return;
    }
    pilot.batch_id = shortened(listed->batch_id);
    if (pilot.is_coming()) {
        each.gone = false;
        pilot.state = queued;
        pilot.detail = listed->detail ? std::optional{shortened(*listed->detail)} : std::nullopt;
        if (listed->stuck) fail(each, pilot.detail.value_or("the site has held it"));
    } else if (listed->stuck && !is_connected(each)) {
        retire(each, "the site has held it: " + shortened(listed->detail.value_or("")));
        each.gone = true;
    }
    if (pilot.state > running && !each.node && each.cancel_at.value_or(Duration{}) <= now()) {
        each.cancel_at.reset();
        orders.cancel.push_back(listed->batch_id);
    }
}

message::SubmitterOrders PilotGroup::take(const message::SiteListed& listing) {
    message::SubmitterOrders orders;
    // The config was reloaded meanwhile. The next round acts on what it says now.
    if (state_->codec().encode(settings()) != round_settings_) return orders;
    if (listing.problem) {
        const std::string why = shortened(*listing.problem);
        if (to_submit() > 0) count_failure(why);
        for (auto& [id, each] : pilots_) {
            if (!each.pilot.token) fail(each, why);
            // By then it has ended, whatever became of the site. Nor may a place that is no more
            // keep the new one waiting.
            const Duration longest = settings().queue_timeout + settings().time;
            if (each.pilot.state > running && !each.node &&
                (state_->now().wall - each.pilot.submitted_at > longest || has_moved()))
                end(each);
        }
        health_.error = why;
        return orders;
    }
    if (health_.failures == 0) health_.error.reset();
    reported_ = asked_to_report_;
    for (const message::ListedPilot& listed : listing.pilots) {
        if (!pilots_.contains(listed.id)) orders.cancel.push_back(listed.batch_id);
    }
    for (auto& [id, each] : pilots_) {
        const auto listed = std::ranges::find(listing.pilots, id, &message::ListedPilot::id);
        if (each.pilot.token)
            reconcile(each, listed == listing.pilots.end() ? nullptr : &*listed, orders);
    }
    const std::int64_t wanted = misses_one() ? 0 : to_submit();
    for (std::int64_t added = 0; added < wanted; ++added) add(false);
    for (auto& [id, each] : pilots_) {
        if (!each.pilot.token && each.pilot.is_coming())
            orders.submit.push_back({id, order_for(each)});
    }
    return orders;
}

void PilotGroup::take(const message::SubmitterReport& report) {
    const auto with = [&](std::int64_t id, const auto& action) {
        if (const auto found = pilots_.find(id); found != pilots_.end()) action(found->second);
    };
    for (const std::int64_t id : report.submitted) {
        poll_gap_ = {};
        with(id, [](Tracked& each) { each.pilot.state = std::max(each.pilot.state, queued); });
    }
    if (const auto& refused = report.refused) {
        with(refused->id, [&](Tracked& each) {
            if (each.pilot.state != failed) fail(each, shortened(refused->text));
        });
        for (auto& [id, each] : pilots_) {
            if (each.pilot.state == submitting && each.pilot.token)
                retire(each, "it was never submitted");
        }
    }
    for (const message::PilotText& last : report.collected) {
        with(last.id, [&](Tracked& each) {
            if (!each.gone) return;
            if (each.pilot.is_coming())
                fail(each,
                     "it ended before it joined" +
                         (last.text.empty() ? ", and said nothing" : ": " + shortened(last.text)));
            if (!each.node) end(each);
        });
    }
    if (!misses_one()) not_before_ = {};
}

}  // namespace rmgr::control
