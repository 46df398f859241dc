// The records of pilots, of their sites, and of the brokers that borrow from this one.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/base/names.hpp"
#include "core/base/units.hpp"

namespace rmgr {

enum class PilotState : std::uint8_t { submitting, queued, running, leaving, ended, failed };
constexpr auto names(PilotState /*tag*/) {
    return name_list("submitting", "queued", "running", "leaving", "ended", "failed");
}

struct Pilot {
    std::int64_t id = 0;
    std::string site;
    std::string user;
    PilotState state = PilotState::submitting;
    bool trial = false;                   // `pilot test` started it, so it runs no job.
    std::optional<std::string> batch_id;  // This is its job id at the site.
    std::optional<std::string> host;
    std::optional<std::string> detail;
    WallTime submitted_at;
    std::optional<WallTime> started_at;
    std::optional<WallTime> ends_by;
    std::optional<WallTime> ended_at;  // It is set once the site no longer lists it.
    std::optional<std::int64_t> token;

    [[nodiscard]] std::string node_name() const { return site + '-' + std::to_string(id); }
    [[nodiscard]] bool is_coming() const { return state <= PilotState::queued; }

    bool operator==(const Pilot&) const = default;
    static void fields(auto& self, auto& visit) {
        public_fields(self, visit);
        visit("token", self.token);
    }
    static void public_fields(auto& self, auto& visit) {
        visit("id", self.id);
        visit("site", self.site);
        visit("user", self.user);
        visit("state", self.state);
        visit("trial", self.trial);
        visit("batch_id", self.batch_id);
        visit("host", self.host);
        visit("detail", self.detail);
        visit("submitted_at", self.submitted_at);
        visit("started_at", self.started_at);
        visit("ends_by", self.ends_by);
        visit("ended_at", self.ended_at);
    }
};

// Records how one user's pilots at one site have fared.
struct SiteHealth {
    std::string site;
    std::string user;
    bool paused = false;
    bool paused_by_user = false;
    std::int64_t failures = 0;  // Only consecutive failures count.
    std::optional<std::string> error;
    std::optional<WallTime> failed_at;
    // This JSON copy allows pilots to be cancelled after the site is removed from the config.
    std::string settings;

    bool operator==(const SiteHealth&) const = default;
    static void fields(auto& self, auto& visit) {
        visit("site", self.site);
        visit("user", self.user);
        visit("paused", self.paused);
        visit("paused_by_user", self.paused_by_user);
        visit("failures", self.failures);
        visit("error", self.error);
        visit("failed_at", self.failed_at);
        visit("settings", self.settings);
    }
};

// A borrower is another broker that uses this one as a site. Its counts are of tasks, and its names
// are public JSON.
struct Borrower {
    std::string name;
    std::string user;
    std::int64_t waiting = 0;
    std::int64_t running = 0;
    std::int64_t pilots = 0;
    WallTime seen_at;

    bool operator==(const Borrower&) const = default;
    static void fields(auto& self, auto& visit) {
        visit("name", self.name);
        visit("user", self.user);
        visit("waiting", self.waiting);
        visit("running", self.running);
        visit("pilots", self.pilots);
        visit("seen_at", self.seen_at);
    }
};

}  // namespace rmgr
