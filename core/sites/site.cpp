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

std::optional<ConfigProblem> fault_in_words(const SiteSettings& site) {
    for (const auto& [key, words] : {std::pair{"options", site.options},
                                     {"login_options", site.login_options},
                                     {"program", {site.program.value_or("")}},
                                     {"directory", {site.directory.value_or("")}},
                                     {"instance", {site.instance}},
                                     {"parallel_environment", {site.parallel_environment}}}) {
        if (std::ranges::any_of(words, is_unprintable))
            return ConfigProblem{key, "has a line break or a control character", "take it out"};
    }
    if (site.program == "" || site.instance.empty())
        return ConfigProblem{site.instance.empty() ? "instance" : "program", "is empty",
                             "leave it out"};
    if (site.directory && !site.directory->starts_with('/'))
        return ConfigProblem{"directory", "is no full path", "start it with /"};
    if (std::ranges::any_of(site.shared, [](const auto& path) { return !path.starts_with('/'); }))
        return ConfigProblem{"shared", "has a path that is not full", "start each with /"};
    if (site.login && (site.login->empty() || site.login->find(' ') != std::string::npos))
        return ConfigProblem{"login", "is no host",
                             "give HOST or USER@HOST, and the rest as login_options"};
    return std::nullopt;
}

std::int64_t cpus_of(const Request& request) {
    return std::max({request.cpus, request.cores.value_or(1), request.bind_count.value_or(1)});
}

Attributes promised_attributes(const Site& site) {
    const SiteSettings& shape = *site.settings;
    Attributes known =
        attributes_of(Machine{.cpus = shape.cpus,
                              .memory = shape.memory.value_or(0),
                              .traits = {.site = site.name, .labels = shape.labels}});
    known["gpus"] = static_cast<double>(shape.gpus);
    for (const char* name : {"name", "os", "distribution", "arch", "cpu_model", "features", "load"})
        known.erase(name);
    if (!shape.memory) known.erase("memory");
    return known;
}

std::optional<std::string> too_small(const Site& site, const Request& request) {
    const SiteSettings& shape = *site.settings;
    if (cpus_of(request) > shape.cpus) return "has pilots of " + counted(shape.cpus, "CPU");
    if (shape.memory && request.memory > shape.memory)
        return "has pilots of " + format_size(*shape.memory);
    if (request.gpus > shape.gpus) return "has pilots with " + counted(shape.gpus, "GPU");
    if (request.node_count > shape.max_pilots)
        return "may have only " + counted(shape.max_pilots, "pilot");
    // One step is for the pilot to start and join.
    const Duration life = shape.pilot_life();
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
                             "name the machine that the pilots are to run on"};
    if (kind == SiteKind::ssh && !options.empty())
        return ConfigProblem{"options", "has no use at a site of kind ssh",
                             "give ssh's as login_options"};
    if (kind == SiteKind::ssh && gpus > 0 && max_pilots > 1)
        return ConfigProblem{"max_pilots", "would have several pilots offer the same GPUs",
                             "have one larger pilot"};
    if (cpus == 0) return ConfigProblem{"cpus", "is zero", "for no pilots, set max_pilots = 0"};
    if (memory && memory < least_memory) return ConfigProblem{"memory", "is under 1M", "give more"};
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
        if (length < 1s) return ConfigProblem{key, "is under 1s", "give more"};
    }
    return fault_in_words(*this);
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
        const Attributes known = promised_attributes(*this);
        const Value verdict = wanted.evaluate(known);
        if (const bool* holds = std::get_if<bool>(&verdict); holds != nullptr && !*holds)
            return "fails " + wanted.objection(known);
    }
    if (seen == nullptr) return std::nullopt;
    Request one = request;
    one.node_count = 1;
    one.use.clear();
    const auto reason = rules_out(Pool{}, Node{*seen}, one, {});
    return reason ? std::optional{"last gave a pilot that " + *reason} : std::nullopt;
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
