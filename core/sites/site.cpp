#include "core/sites/site.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "core/pool/obstacle.hpp"

namespace rmgr {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t most_pilots = 1000;

bool is_unprintable(const std::string& word) {
    return printable(word) != word;
}

std::optional<ConfigProblem> check_words(const SiteSettings& site) {
    for (const auto& [key, words] : {std::pair{"options", site.options},
                                     {"login_options", site.login_options},
                                     {"program", {site.program.value_or("")}},
                                     {"directory", {site.directory.value_or("")}},
                                     {"instance", {site.instance}},
                                     {"parallel_environment", {site.parallel_environment}}}) {
        if (std::ranges::any_of(words, is_unprintable))
            return ConfigProblem{key, "has a line break or a control character",
                                 "remove that character"};
    }
    if (site.program == "" || site.instance.empty())
        return ConfigProblem{site.instance.empty() ? "instance" : "program", "is empty",
                             "leave it out"};
    if (site.directory && !site.directory->starts_with('/'))
        return ConfigProblem{"directory", "is not an absolute path", "start it with /"};
    if (std::ranges::any_of(site.shared, [](const auto& path) { return !path.starts_with('/'); }))
        return ConfigProblem{"shared", "has a path that is not absolute", "start each with /"};
    if (site.login && (site.login->empty() || site.login->find(' ') != std::string::npos))
        return ConfigProblem{"login", "is not a host name",
                             "give HOST or USER@HOST, and the rest as login_options"};
    return std::nullopt;
}

std::int64_t cpus_of(const Request& request) {
    return std::max({request.cpus, request.cores.value_or(1), request.bind_count.value_or(1)});
}

Attributes known_attributes(const Site& site) {
    const SiteSettings& settings = *site.settings;
    Attributes known =
        attributes_of(Machine{.cpus = settings.cpus,
                              .memory = settings.memory.value_or(0),
                              .traits = {.site = site.name, .labels = settings.labels}});
    known["gpus"] = static_cast<double>(settings.gpus);
    for (const char* name : {"name", "os", "distribution", "arch", "cpu_model", "features", "load"})
        known.erase(name);
    if (!settings.memory) known.erase("memory");
    return known;
}

std::optional<std::string> too_small(const Site& site, const Request& request) {
    const SiteSettings& settings = *site.settings;
    if (cpus_of(request) > settings.cpus) return "has pilots of " + counted(settings.cpus, "CPU");
    if (settings.memory && request.memory > settings.memory)
        return "has pilots of " + format_size(*settings.memory);
    if (request.gpus > settings.gpus) return "has pilots with " + counted(settings.gpus, "GPU");
    if (request.node_count > settings.max_pilots)
        return "may have only " + counted(settings.max_pilots, "pilot");
    // One of the two steps is the time that the pilot needs to start and join.
    const Duration life = settings.pilot_life();
    const Duration longest = life - 2 * ageing_step(life) - site.grace;
    if (request.time_limit > longest)
        return "can give a job at most " +
               format_duration(std::chrono::floor<std::chrono::seconds>(std::max(longest, {})));
    return std::nullopt;
}

}  // namespace

Duration SiteSettings::pilot_life() const {
    return time - std::min<Duration>(time / 10, 30s);
}

std::optional<ConfigProblem> SiteSettings::fault() const {
    if (!kind)
        return ConfigProblem{"kind", "is missing",
                             "choose from slurm, htcondor, gridengine, ssh, rmgr"};
    if (kind == SiteKind::ssh && !login)
        return ConfigProblem{"login", "is missing",
                             "name the machine on which the pilots should run"};
    if (kind == SiteKind::ssh && !options.empty())
        return ConfigProblem{"options", "is not used at a site of the kind ssh",
                             "put options for ssh in login_options"};
    if (kind == SiteKind::ssh && gpus > 0 && max_pilots > 1)
        return ConfigProblem{"max_pilots",
                             "is above 1, so several pilots would offer the same GPUs",
                             "use one larger pilot"};
    if (cpus == 0) return ConfigProblem{"cpus", "is zero", "for no pilots, set max_pilots = 0"};
    if (memory && memory < least_memory)
        return ConfigProblem{"memory", "is under 1M", "give at least 1M"};
    if (max_queued == 0)
        return ConfigProblem{"max_queued", "is zero", "for no pilots, set max_pilots = 0"};
    for (const auto& [key, count] : {std::pair{"max_pilots", max_pilots}, {"gpus", gpus}}) {
        if (count > most_pilots)
            return ConfigProblem{key, "is too high", fmt::format("give at most {}", most_pilots)};
    }
    for (const auto& [key, length] : {std::pair{"time", time},
                                      {"queue_timeout", queue_timeout},
                                      {"connect_timeout", connect_timeout},
                                      {"poll_interval", poll_interval}}) {
        if (length < 1s) return ConfigProblem{key, "is under 1s", "give at least 1s"};
    }
    return check_words(*this);
}

Duration ageing_step(Duration left) {
    return std::max<Duration>(left / 100, 1s);
}

std::optional<std::string> Site::objection(const Request& request,
                                           const QueueSettings& queue) const {
    if (request.site && !names_site(*request.site, name)) return "is not in the job's --site";
    if (!queue.nodes.empty()) return "has no node of the job's queue";
    if (auto reason = too_small(*this, request)) return reason;
    if (request.require) {
        const Expression wanted{*request.require};
        const Attributes known = known_attributes(*this);
        const Value verdict = wanted.evaluate(known);
        if (const bool* holds = std::get_if<bool>(&verdict); holds != nullptr && !*holds)
            return "does not satisfy " + wanted.objection(known);
    }
    if (seen == nullptr) return std::nullopt;
    Request one = request;
    one.node_count = 1;
    one.use.clear();
    const auto reason = rules_out(Pool{}, Node{*seen}, one, {});
    return reason ? std::optional{"last started a pilot that " + *reason} : std::nullopt;
}

std::int64_t Site::tasks_per_pilot(const Request& request) const {
    if (request.exclusive) return 1;
    std::int64_t count = settings->cpus / cpus_of(request);
    const auto memory = seen != nullptr ? std::optional{seen->capacity.memory} : settings->memory;
    if (memory && request.memory > 0) count = std::min(count, *memory / request.memory.value());
    if (request.gpus > 0 && !request.gpu_memory)
        count = std::min(count, settings->gpus / request.gpus);
    return std::max<std::int64_t>(count, 1);
}

std::optional<std::string> objection_to_use(const Request& request, const Counts& of_pool) {
    for (const auto& [name, count] : request.use) {
        if (!of_pool.contains(name)) return "has no " + in_quotes(name);
        if (of_pool.at(name) < count)
            return fmt::format("has only the pool's {} of {}", of_pool.at(name), in_quotes(name));
    }
    return std::nullopt;
}

}  // namespace rmgr
