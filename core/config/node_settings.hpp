// The part of the config that describes one machine. A worker sends it to the broker when it joins.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/config/declared_gpus.hpp"
#include "core/policy/settings.hpp"

namespace rmgr {

struct WorkerSettings {
    std::string site = "local";
    std::vector<std::string> labels;
    std::optional<std::string> accept;  // This is an expression over a job's attributes.
    std::vector<std::string> shared;    // These folders are the same on every machine.

    [[nodiscard]] std::optional<ConfigProblem> fault() const;

    static void fields(auto& self, auto& visit) {
        visit("site", self.site);
        visit("labels", self.labels);
        visit("accept", self.accept);
        visit("shared", self.shared);
    }
};

enum class WhenInUse : std::uint8_t { pause, run };
constexpr auto names(WhenInUse /*tag*/) {
    return name_list("pause", "run");
}

// The machine is offered only while each rule that is set holds.
struct OfferRules {
    std::optional<Duration> idle;
    std::optional<double> max_load;  // This counts the CPUs that are busy with other work.
    bool on_mains = false;
    // Each is a range such as `18:00-08:00`, or a day such as `sat`.
    std::vector<std::string> hours;
    WhenInUse otherwise = WhenInUse::pause;
    Duration move_after = std::chrono::minutes{10};
    std::vector<std::string> devices{"/dev/tty[0-9]*", "/dev/pts/[0-9]*", "/dev/input/event*"};

    [[nodiscard]] bool any() const { return idle || max_load || on_mains || !hours.empty(); }
    // Sunday is day 0.
    [[nodiscard]] bool within_hours(int day, int minute) const;
    [[nodiscard]] std::optional<ConfigProblem> fault() const;

    static void fields(auto& self, auto& visit) {
        visit("idle_s", self.idle);
        visit("max_load", self.max_load);
        visit("on_mains", self.on_mains);
        visit("hours", self.hours);
        visit("otherwise", self.otherwise);
        visit("move_after_s", self.move_after);
        visit("devices", self.devices);
    }
};

struct HookPrograms {
    std::optional<std::string> prolog;
    std::optional<std::string> epilog;
    Duration time = std::chrono::minutes{5};

    static void fields(auto& self, auto& visit) {
        visit("prolog", self.prolog);
        visit("epilog", self.epilog);
        visit("time_s", self.time);
    }
};

struct NodeSettings {
    std::optional<std::int64_t> cpus;
    std::optional<Bytes> memory;
    Counts counted;
    std::vector<DeclaredGpu> gpus;
    std::string tmp_dir;
    HookPrograms hooks;
    WorkerSettings worker;
    OfferRules offer;
    std::optional<std::vector<std::string>> only_gpus;

    static void fields(auto& self, auto& visit) {
        visit("cpus", self.cpus);
        visit("memory_bytes", self.memory);
        visit("counted", self.counted);
        visit("gpus", self.gpus);
        visit("tmp_dir", self.tmp_dir);
        visit("hooks", self.hooks);
        visit("worker", self.worker);
        visit("offer", self.offer);
        visit("only_gpus", self.only_gpus);
    }
};

// Throws a usage error unless the name is safe in a path and on a command line.
void check_node_name(std::string_view name);

}  // namespace rmgr
