// Messages about pilots, which the broker exchanges with pilot submitters and with users.
#pragma once

#include "core/config/node_settings.hpp"
#include "core/messages/instance.hpp"
#include "core/sites/pilot.hpp"
#include "core/sites/site.hpp"

namespace rmgr {

// This is all that a pilot's worker needs to join the pool. It holds a secret, so it is passed on
// standard input or in `pilot_config_variable`, and never on a command line.
struct PilotConfig {
    std::string name;
    std::vector<std::string> addresses;  // The worker tries these in order.
    std::string public_key;
    std::string secret;
    NodeSettings settings;
    // If true, CUDA_VISIBLE_DEVICES names the pilot's GPUs when it is set.
    bool gpus_by_variable = false;
    std::optional<Duration> life;
    // The worker gives up if it cannot join within this time.
    Duration first_patience = std::chrono::minutes{1};
    // An idle worker waits this long for a broker that it has lost.
    Duration patience = std::chrono::minutes{1};

    static void fields(auto& self, auto& visit) {
        visit("name", self.name);
        visit("addresses", self.addresses);
        visit("public_key", self.public_key);
        visit("secret", self.secret);
        visit("settings", self.settings);
        visit("gpus_by_variable", self.gpus_by_variable);
        visit("life_s", self.life);
        visit("first_patience_s", self.first_patience);
        visit("patience_s", self.patience);
    }
};
constexpr const char* pilot_config_variable = "RM_GUEST_ORDER";

// This describes one run of a pilot submitter, which lists the site's queue, asks the broker what
// to do, and does it. It submits only after a listing, so a crash neither leaks nor duplicates a
// pilot.
struct SubmitterRun {
    std::string site;
    SiteSettings settings;
    std::string prefix;  // The names of this broker's pilots at the site start with this.
    Borrower borrower;   // This is used only for a site of kind `rmgr`.

    static void fields(auto& self, auto& visit) {
        visit("site", self.site);
        visit("settings", self.settings);
        visit("prefix", self.prefix);
        visit("borrower", self.borrower);
    }
};
constexpr const char* submitter_run_variable = "RM_ROUND";

namespace message {

struct PilotText {
    std::int64_t id = 0;
    std::string text;

    static void fields(auto& self, auto& visit) {
        visit("id", self.id);
        visit("text", self.text);
    }
};

struct SubmitterOrders {
    static constexpr std::string_view type = "factory_orders";
    std::vector<PilotText> submit;    // The text of each is its PilotConfig.
    std::vector<std::string> cancel;  // These are the site's own job ids.
    // These pilots are gone. The submitter reads their last output and removes their files.
    std::vector<std::int64_t> collect;

    static void fields(auto& self, auto& visit) {
        visit("submit", self.submit);
        visit("cancel", self.cancel);
        visit("collect", self.collect);
    }
};

struct ListedPilot {
    std::int64_t id = 0;
    std::string batch_id;
    bool stuck = false;  // The site will not run this pilot, but keeps it in its queue.
    std::optional<std::string> detail;

    static void fields(auto& self, auto& visit) {
        visit("id", self.id);
        visit("batch_id", self.batch_id);
        visit("stuck", self.stuck);
        visit("detail", self.detail);
    }
};

struct SiteListed {
    static constexpr std::string_view type = "site_listed";
    using Reply = SubmitterOrders;
    static constexpr bool changes_state = true;
    std::string site;
    std::vector<ListedPilot> pilots;
    // If this is set, the listing failed and `pilots` means nothing.
    std::optional<std::string> problem;

    static void fields(auto& self, auto& visit) {
        visit("site", self.site);
        visit("pilots", self.pilots);
        visit("problem", self.problem);
    }
};

struct SubmitterReport {
    static constexpr std::string_view type = "round_done";
    using Reply = Done;
    static constexpr bool changes_state = true;
    std::string site;
    std::vector<std::int64_t> submitted;
    std::optional<PilotText> refused;  // The site refused this pilot, and no later one was tried.
    std::vector<PilotText> collected;

    static void fields(auto& self, auto& visit) {
        visit("site", self.site);
        visit("submitted", self.submitted);
        visit("refused", self.refused);
        visit("collected", self.collected);
    }
};

enum class SiteState : std::uint8_t { open, backing_off, paused };
constexpr auto names(SiteState /*tag*/) {
    return name_list("open", "backing_off", "paused");
}

// These keys are part of the public JSON.
struct SiteReport {
    std::string name;
    SiteSettings settings;
    SiteState state = SiteState::open;
    std::int64_t queued = 0;
    std::int64_t running = 0;
    std::int64_t failures = 0;
    std::optional<std::string> error;
    std::optional<WallTime> retry_at;

    static void fields(auto& self, auto& visit) {
        visit("name", self.name);
        visit("kind", self.settings.kind);
        visit("state", self.state);
        visit("cpus", self.settings.cpus);
        visit("memory_bytes", self.settings.memory);
        visit("gpus", self.settings.gpus);
        visit("time_s", self.settings.time);
        visit("max_pilots", self.settings.max_pilots);
        visit("queued", self.queued);
        visit("running", self.running);
        visit("failures", self.failures);
        visit("error", self.error);
        visit("retry_at", self.retry_at);
    }
};

struct PilotReport {
    static constexpr std::string_view type = "pilot_report";
    // The state of each site is the one that applies to the caller.
    std::vector<SiteReport> sites;
    std::vector<Pilot> pilots;

    static void fields(auto& self, auto& visit) {
        visit("sites", self.sites);
        visit("pilots", self.pilots);
    }
};

struct ListPilots {
    static constexpr std::string_view type = "list_pilots";
    using Reply = PilotReport;
    static constexpr bool changes_state = false;

    static void fields(auto& /*self*/, auto& /*visit*/) {}
};

struct SiteControlled {
    static constexpr std::string_view type = "site_steered";
    std::optional<std::int64_t> trial;

    static void fields(auto& self, auto& visit) { visit("trial", self.trial); }
};

enum class SiteAction : std::uint8_t { pause, resume, test, end_test };
constexpr auto names(SiteAction /*tag*/) {
    return name_list("pause", "resume", "test", "end_test");
}

struct ControlSite {
    static constexpr std::string_view type = "steer_site";
    using Reply = SiteControlled;
    static constexpr bool changes_state = true;
    std::string site;
    SiteAction action = SiteAction::pause;

    static void fields(auto& self, auto& visit) {
        visit("site", self.site);
        visit("action", self.action);
    }
};

// A broker that uses this instance as a site sends this.
struct RegisterBorrower {
    static constexpr std::string_view type = "borrowing";
    using Reply = Done;
    static constexpr bool changes_state = true;
    Borrower borrower;

    static void fields(auto& self, auto& visit) { visit("borrower", self.borrower); }
};

}  // namespace message
}  // namespace rmgr
