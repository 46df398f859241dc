// Translates when a job runs again, is held or is removed. HTCondor evaluates these expressions at
// each event. We evaluate them once, for every exit code and for every run time.
#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "cmd/compat/htcondor/submit_file/description.hpp"
#include "cmd/compat/htcondor/values.hpp"
#include "core/base/text.hpp"
#include "core/launch/environment.hpp"
#include "exec/process/self.hpp"

namespace rmgr::compat::htcondor {
namespace {

using namespace std::chrono_literals;

constexpr auto shared_keys = name_list(
    "max_retries", "retry_until", "success_exit_code", "on_exit_remove", "on_exit_hold",
    "periodic_remove", "periodic_hold", "allowed_execute_duration", "allowed_job_duration",
    "max_runtime", "request_runtime", "hold", "getenv", "should_transfer_files",
    "when_to_transfer_output", "universe", "deferral_time", "leave_in_queue");
// These keys do not affect a job's result, so the first job's values are used for all.
constexpr auto minor_keys =
    name_list("priority", "batch_name", "accounting_group", "max_materialize");
// This code stands for a job that was killed by a signal.
constexpr std::int64_t signalled = 256;

// A policy is an expression about the job. Each query fills in the values that are known only
// later.
class Policy {
public:
    Policy(const std::string& text, Macros& macros)
        : expression_(Expression{text}.rewritten([&](const std::string& name) {
              const auto own = name == "currenttime" ? std::nullopt : macros.attribute(name);
              return own ? literal_of(*own) : name.substr(name.starts_with("my.") ? 3 : 0);
          })) {}

    [[nodiscard]] Value after(std::int64_t code, std::int64_t runs) const {
        Attributes facts{{"exitbysignal", code == signalled},
                         {code == signalled ? "exitsignal" : "exitcode",
                          static_cast<double>(code == signalled ? 9 : code)}};
        for (const char* name :
             {"numjobstarts", "numjobcompletions", "jobruncount", "numshadowstarts"})
            facts.emplace(name, static_cast<double>(runs));
        return expression_.evaluate(facts);
    }
    // Returns the exit codes for which the expression equals `wanted` after the first run.
    [[nodiscard]] RangeSet codes(bool wanted) const {
        RangeSet found;
        for (std::int64_t code = 0; code <= signalled; ++code) {
            if (after(code, 1) == Value{wanted}) found.add(code);
        }
        return found;
    }
    // Returns how long a job runs before the expression becomes true.
    [[nodiscard]] std::optional<Duration> run_time() const {
        const auto is_early = [&](std::int64_t seconds) {
            Attributes facts{{"jobstatus", 2.0}, {"numjobstarts", 1.0}};
            for (const char* name :
                 {"jobstartdate", "jobcurrentstartdate", "jobcurrentstartexecutingdate",
                  "enteredcurrentstatus", "cumulativesuspensiontime"})
                facts.emplace(name, 0.0);
            for (const char* name : {"currenttime", "remotewallclocktime"})
                facts.emplace(name, static_cast<double>(seconds));
            return !expression_.holds(facts);
        };
        const auto times = std::views::iota(0, 1 << 30);
        const auto first = std::ranges::partition_point(times, is_early);
        return first == times.begin() || first == times.end()
                   ? std::nullopt
                   : std::optional<Duration>{1s * *first};
    }

private:
    Expression expression_;
};

void add_endings(Words& endings, RangeSet codes) {
    if (codes.remove(RangeSet{signalled}) > 0) endings.emplace_back("signal");
    if (!codes.empty()) endings.push_back(codes.text());
}

void take_retries(const Description& description, Rules& rules) {
    Macros& macros = description.macros();
    const auto success = description.integer({"success_exit_code"});
    auto most = description.integer({"max_retries"});
    if (!most && (success || !description.text({"retry_until"}).empty())) most = 2;
    RangeSet again;
    if (most) again = {0, signalled};
    again.remove(RangeSet{success.value_or(0)});
    description.with({"retry_until"}, [&](const std::string& value) {
        const auto code = parse_integer(value);
        again.remove(code ? RangeSet{*code} : Policy{value, macros}.codes(true));
    });
    description.with({"on_exit_remove"}, [&](const std::string& value) {
        const Policy leaves{value, macros};
        if (most) {
            again.remove(leaves.codes(true));
            return;
        }
        again = leaves.codes(false);
        if (!again.empty()) {
            for (most = 1;
                 most < most_retries && leaves.after(again.front(), *most + 1) == Value{false};)
                ++*most;
        }
    });
    description.with({"on_exit_hold"}, [&](const std::string& value) {
        add_endings(rules.hold_on, Policy{value, macros}.codes(true));
    });
    const bool repeats = most > 0 && !again.empty();
    rules.retries = repeats ? std::min(most.value_or(0), most_retries) : most_retries;
    rules.retry_delay = Duration{};
    rules.retry_on = {"lost"};
    if (repeats) add_endings(rules.retry_on, again);
}

void take_time_limits(const Description& description, Translation& job) {
    bool holds = false;
    const auto limit = [&](Duration time, std::string_view key) {
        auto& shortest = job.request().time_limit;
        if (time <= 0s || (shortest && shortest <= time)) return;
        shortest = time;
        holds = key == "periodic_hold" || key.starts_with("allowed");
    };
    for (const char* key :
         {"allowed_execute_duration", "allowed_job_duration", "max_runtime", "request_runtime"})
        limit(1s * std::clamp<std::int64_t>(description.integer({key}).value_or(0), 0,
                                            seconds_of(longest_duration)),
              key);
    for (const char* key : {"periodic_remove", "periodic_hold"}) {
        description.with({key}, [&](const std::string& value) {
            const auto time = Policy{value, description.macros()}.run_time();
            if (time) limit(*time, key);
            if (!time && lower_case(value) != "false")
                job.ignore(fmt::format("{} = {}", key, value),
                           "it cannot be translated into a time limit");
        });
    }
    if (holds) job.spec().rules.hold_on.emplace_back("timeout");
}

// `getenv` is true, false, or a list of name patterns in which `!` excludes.
Words inherited_by(const std::string& setting) {
    Words patterns = loose_items(setting);
    if (allows({"true", "yes", "t", "1"}, lower_case(setting))) patterns = {"*"};
    if (!patterns.empty() &&
        std::ranges::all_of(patterns, [](const std::string& one) { return one.starts_with('!'); }))
        patterns.emplace_back("*");
    Words inherited = login_environment();
    for (const std::string& entry : own_environment()) {
        const std::string name = entry.substr(0, entry.find('='));
        const auto matches = [&](bool excludes) {
            return std::ranges::any_of(patterns, [&](const std::string& one) {
                return one.starts_with('!') == excludes &&
                       matches_pattern(lower_case(one.substr(excludes ? 1 : 0)), lower_case(name));
            });
        };
        if (matches(false) && !matches(true) && name != entry)
            set_variable(inherited, name, entry.substr(name.size() + 1));
    }
    return inherited;
}

}  // namespace

Words shared_settings(const Description& description) {
    Words values;
    const auto value_of = [&](std::string_view key) { return description.text({key}); };
    std::ranges::transform(shared_keys, std::back_inserter(values), value_of);
    std::ranges::transform(minor_keys, std::back_inserter(values), value_of);
    return values;
}

void require_shared(const Description& description, const Words& first, Translation& job) {
    const Words own = shared_settings(description);
    const auto index =
        static_cast<std::size_t>(std::ranges::mismatch(own, first).in1 - own.begin());
    for (std::size_t place = shared_keys.size(); place < own.size(); ++place) {
        if (own[place] != first[place])
            job.ignore(minor_keys.at(place - shared_keys.size()),
                       "all jobs of a file get the first job's value");
    }
    if (index >= shared_keys.size()) return;
    const std::string problem = "it differs from one job of the file to another";
    const std::string remedy = "submit those jobs from separate files";
    description.with({shared_keys.at(index)}, [&](const std::string& /*value*/) {
        throw Error{ErrorKind::usage, problem, remedy};
    });
    throw Error{ErrorKind::usage, fmt::format("{}: {}", shared_keys.at(index), problem), remedy};
}

void translate_shared(const Description& description, Translation& job) {
    JobSpec& spec = job.spec();
    spec.own_retries = true;
    spec.rules.hold_on = {"transfer", "out_of_memory"};
    take_retries(description, spec.rules);
    take_time_limits(description, job);
    job.tag("returns", lower_case(description.text({"when_to_transfer_output"})));
    job.options.hold = description.is_on("hold");
    job.options.inherited = inherited_by(description.text({"getenv"}));
    description.with({"batch_name", "job_batch_name"}, [&](const std::string& value) {
        spec.name = unquoted(value).substr(0, longest_name);
        job.tag("batch", spec.name);
    });
    description.with({"accounting_group", "project_name"}, [&](const std::string& value) {
        job.choose_account(value, "the accounting group " + value);
    });
    if (const auto priority = description.integer({"priority", "prio", "job_prio"})) {
        // In HTCondor a priority orders only one user's jobs, so it must not put them ahead of
        // others' jobs.
        spec.rules.priority = std::clamp<std::int64_t>(*priority, -highest_priority, 0);
        if (priority > 0)
            job.ignore(fmt::format("priority = {}", *priority),
                       "only a priority below 0 is supported");
    }
    if (const auto begin = description.integer({"deferral_time"}))
        spec.rules.begin =
            WallTime{1s * std::clamp<std::int64_t>(*begin, 0, seconds_of(longest_duration))};
    if (const auto most = description.integer({"max_materialize"}); most > 0)
        spec.rules.max_running = most;
    description.with({"leave_in_queue"}, [&](const std::string& value) {
        if (Policy{value, description.macros()}.after(0, 1) == Value{true}) job.tag("stays", "yes");
    });
}

}  // namespace rmgr::compat::htcondor
