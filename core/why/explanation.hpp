// The answer of `why`. The names here are public JSON.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/job/job.hpp"
#include "core/job/wait_reason.hpp"

namespace rmgr {

struct Blocker {
    JobId job = 0;
    JobState state = JobState::running;
    std::string user;
    std::int64_t cpus = 0;  // The amounts are sums over its tasks that are in the way.
    Bytes memory = 0;
    std::int64_t gpus = 0;
    std::optional<WallTime> ends_by;
    bool preemptible = false;

    static void fields(auto& self, auto& visit) {
        visit("id", self.job);
        visit("state", self.state);
        visit("user", self.user);
        visit("cpus", self.cpus);
        visit("memory_bytes", self.memory);
        visit("gpus", self.gpus);
        visit("ends_by", self.ends_by);
        visit("preemptible", self.preemptible);
    }
};

struct Remedy {
    enum class Kind : std::uint8_t { other, raise_priority, release_or_resume, undrain };

    std::string command;
    std::string effect;
    bool starts_now = false;
    Kind kind = Kind::other;  // The broker derives the permission that is needed from this.

    static void fields(auto& self, auto& visit) {
        visit("command", self.command);
        visit("effect", self.effect);
        visit("starts_now", self.starts_now);
    }
};

struct RuledOut {
    std::string node;
    std::string reason;

    static void fields(auto& self, auto& visit) {
        visit("node", self.node);
        visit("reason", self.reason);
    }
};

struct SiteProspect {
    std::string site;
    bool fits = false;
    std::int64_t queued = 0;  // This many pilots have been submitted and have not joined.
    std::string detail;

    static void fields(auto& self, auto& visit) {
        visit("site", self.site);
        visit("fits", self.fits);
        visit("queued", self.queued);
        visit("detail", self.detail);
    }
};

struct Explanation {
    JobId id = 0;
    JobState state = JobState::pending;
    std::optional<Cause> cause;  // It is not set if the job waits for nothing.
    std::optional<std::string> detail;
    std::optional<std::int64_t> place;  // The first job in the queue has place 1.
    std::optional<WallTime> estimated_start;
    std::optional<WallTime> promised_start;
    std::vector<Blocker> blockers;
    std::vector<Remedy> remedies;
    std::optional<TaskId> task;
    std::vector<RuledOut> ruled_out;
    std::vector<SiteProspect> sites;

    static void fields(auto& self, auto& visit) {
        visit("id", self.id);
        visit("task", self.task);
        visit("state", self.state);
        visit("cause", self.cause);
        visit("detail", self.detail);
        visit("place", self.place);
        visit("estimated_start", self.estimated_start);
        visit("promised_start", self.promised_start);
        visit("blockers", self.blockers);
        visit("remedies", self.remedies);
        visit("ruled_out", self.ruled_out);
        visit("sites", self.sites);
    }
};

}  // namespace rmgr
