// The part of PilotGroup that deals with the pilot submitter: when it runs, what it is told to do,
// and what follows from its reports.
#include <algorithm>
#include <tuple>

#include "core/control/pilots/pilot_group.hpp"

namespace rmgr::control {
namespace {

using namespace std::chrono_literals;
using enum PilotState;

constexpr Duration first_poll_interval = 500ms;
constexpr Duration report_interval = 2s;
constexpr std::int64_t max_pilots_per_run = 20;
constexpr std::size_t max_text_size = 2000;

std::string shortened(const std::string& text) {
    return text.substr(0, max_text_size);
}

}  // namespace

// Such a pilot left the queue before it joined. Whether it failed is known only once its output is
// collected.
bool PilotGroup::has_vanished_pilot() const {
    return std::ranges::any_of(pilots_, [](const auto& pair) {
        return pair.second.gone && pair.second.pilot.is_coming();
    });
}

// After a failure only one pilot is submitted, to find out whether the site works again.
std::int64_t PilotGroup::to_submit() const {
    if (health_.paused || retry_at()) return 0;
    const std::int64_t target = std::min(to_queue_, health_.failures > 0 ? 1 : to_queue_);
    return std::clamp<std::int64_t>(std::min(target - count(submitting, queued),
                                             settings().max_pilots - count(submitting, leaving)),
                                    0, max_pilots_per_run);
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

std::optional<Duration> PilotGroup::next_run() const {
    std::optional<Duration> next;
    const auto by = [&](Duration time) { next = sooner(next, std::optional{time}); };
    if (to_submit() > 0) by({});
    if (settings().kind == SiteKind::rmgr && counts_ != reported_counts_)
        by(counts_ == Borrower{} ? Duration{} : last_run_ + report_interval);
    for (const auto& [id, entry] : pilots_) {
        if (!entry.pilot.token) by({});
        if (entry.cancel_at && !entry.node) by(*entry.cancel_at);
        // The site need not be polled about a pilot that is connected.
        if (!is_connected(entry) || !entry.pilot.batch_id)
            by(last_run_ + std::max(poll_interval_, first_poll_interval));
    }
    return next ? std::optional{std::max(*next, not_before_)} : std::nullopt;
}

SubmitterRun PilotGroup::begin_run() {
    last_run_ = now();
    poll_interval_ =
        std::min(std::max(2 * poll_interval_, first_poll_interval), settings().poll_interval);
    not_before_ = now() + poll_interval_;
    run_settings_ = state_->codec().encode(settings());
    SubmitterRun run{health_.site, settings(), join_auth_->pilot_prefix() + health_.site + '-',
                     counts_in_run_ = counts_};
    run.borrower.name = state_->instance().host + ':' + state_->instance().state_folder;
    return run;
}

std::string PilotGroup::config_for(Entry& entry) {
    const SiteSettings& site = settings();
    const JoinAuth::PilotToken token = join_auth_->make_pilot_token(
        health_.user,
        std::chrono::ceil<WallTime::duration>(site.queue_timeout + site.connect_timeout));
    entry.pilot.token = token.id;
    PilotConfig order{
        .name = entry.pilot.node_name(),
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
    for (std::int64_t gpu = 0; gpu < site.gpus; ++gpu)
        offered.only_gpus->push_back(std::to_string(gpu));
    offered.worker.site = health_.site;
    offered.worker.labels = site.labels;
    offered.worker.shared = site.shared;
    if (entry.pilot.trial) offered.worker.accept = "false";
    return state_->codec().encode(order);
}

void PilotGroup::reconcile(Entry& entry, const message::ListedPilot* listed,
                           message::SubmitterOrders& orders) {
    Pilot& pilot = entry.pilot;
    if (listed == nullptr) {
        if (is_connected(entry)) return;
        entry.gone = true;
        if (pilot.state != queued)
            retire(entry, pilot.state == running ? "it was killed" : "it was never submitted");
        if (!entry.node || pilot.state == queued) orders.collect.push_back(pilot.id);
        entry.cancel_at.reset();
        return;
    }
    pilot.batch_id = shortened(listed->batch_id);
    if (pilot.is_coming()) {
        entry.gone = false;
        pilot.state = queued;
        pilot.detail = listed->detail ? std::optional{shortened(*listed->detail)} : std::nullopt;
        if (listed->stuck) fail(entry, pilot.detail.value_or("the site has held it"));
    } else if (listed->stuck && !is_connected(entry)) {
        retire(entry, "the site has held it: " + shortened(listed->detail.value_or("")));
        entry.gone = true;
    }
    if (pilot.state > running && !entry.node && entry.cancel_at.value_or(Duration{}) <= now()) {
        entry.cancel_at.reset();
        orders.cancel.push_back(listed->batch_id);
    }
}

void PilotGroup::handle_unreachable_site(const std::string& why) {
    if (to_submit() > 0) count_failure(why);
    for (auto& [id, entry] : pilots_) {
        if (!entry.pilot.token) fail(entry, why);
        // After this time the pilot has ended, whatever became of the site. Pilots at a site's
        // old place are given up at once, so that the new place can be used.
        const Duration longest = settings().queue_timeout + settings().time;
        if (entry.pilot.state > running && !entry.node &&
            (state_->now().wall - entry.pilot.submitted_at > longest || has_moved()))
            end(entry);
    }
    health_.error = why;
    // A site that has left the config may never answer again, so it gets only one last report.
    if (!is_configured()) reported_counts_ = counts_in_run_;
}

message::SubmitterOrders PilotGroup::handle(const message::SiteListed& listing) {
    message::SubmitterOrders orders;
    // The config was reloaded meanwhile, so the next run must act on the new settings.
    if (state_->codec().encode(settings()) != run_settings_) return orders;
    if (listing.problem) {
        handle_unreachable_site(shortened(*listing.problem));
        return orders;
    }
    if (health_.failures == 0) health_.error.reset();
    reported_counts_ = counts_in_run_;
    for (const message::ListedPilot& listed : listing.pilots) {
        if (!pilots_.contains(listed.id)) orders.cancel.push_back(listed.batch_id);
    }
    for (auto& [id, entry] : pilots_) {
        const auto listed = std::ranges::find(listing.pilots, id, &message::ListedPilot::id);
        if (entry.pilot.token)
            reconcile(entry, listed == listing.pilots.end() ? nullptr : &*listed, orders);
    }
    const std::int64_t wanted = has_vanished_pilot() ? 0 : to_submit();
    for (std::int64_t added = 0; added < wanted; ++added) add(false);
    for (auto& [id, entry] : pilots_) {
        if (!entry.pilot.token && entry.pilot.is_coming())
            orders.submit.push_back({id, config_for(entry)});
    }
    return orders;
}

void PilotGroup::handle(const message::SubmitterReport& report) {
    const auto with = [&](std::int64_t id, const auto& action) {
        if (const auto found = pilots_.find(id); found != pilots_.end()) action(found->second);
    };
    for (const std::int64_t id : report.submitted) {
        poll_interval_ = {};
        with(id, [](Entry& entry) { entry.pilot.state = std::max(entry.pilot.state, queued); });
    }
    if (const auto& refused = report.refused) {
        with(refused->id, [&](Entry& entry) {
            if (entry.pilot.state != failed) fail(entry, shortened(refused->text));
        });
        for (auto& [id, entry] : pilots_) {
            if (entry.pilot.state == submitting && entry.pilot.token)
                retire(entry, "it was never submitted");
        }
    }
    for (const message::PilotText& last : report.collected) {
        with(last.id, [&](Entry& entry) {
            if (!entry.gone) return;
            if (entry.pilot.is_coming())
                fail(entry, "it ended before it joined" + (last.text.empty()
                                                               ? ", and printed nothing"
                                                               : ": " + shortened(last.text)));
            if (!entry.node) end(entry);
        });
    }
    if (!has_vanished_pilot()) not_before_ = {};
}

}  // namespace rmgr::control
