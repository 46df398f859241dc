#include "core/pool/obstacle.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "core/base/bisect.hpp"
#include "core/base/text.hpp"
#include "core/pool/matching.hpp"

namespace rmgr {
namespace {

bool fits(const Pool& pool, const Request& request) {
    return pool.place_when_idle(request, false).has_value();
}

// Returns the highest value up to `most` with which the request fits, or 0.
std::int64_t largest(const Pool& pool, Request request, std::int64_t most, const auto& set) {
    return highest(most, [&](std::int64_t value) {
        set(request, value);
        return fits(pool, request);
    });
}

// Two different sizes must not be printed alike.
std::string distinct_size(Bytes size, Bytes other) {
    return format_size(size) == format_size(other) ? fmt::format("{}K", size / kib)
                                                   : format_size(size);
}

std::string units(std::int64_t count, Unit unit) {
    constexpr auto nouns =
        name_list("thread", "core", "L2 cache", "L3 cache", "die", "NUMA node", "socket");
    return counted(count, nouns.at(static_cast<std::size_t>(unit)));
}

std::string best_machine(const Pool& pool) {
    return pool.nodes().size() > 1 ? "the best machine" : "this machine";
}

std::string largest_domain(const Pool& pool, const Request& request) {
    if (!request.within) return best_machine(pool);
    return "the largest " + units(1, *request.within).substr(2);
}

std::optional<Obstacle> counted_obstacle(const Pool& pool, const Request& request) {
    for (const auto& [name, count] : request.use) {
        const auto most = largest(
            pool, {}, count, [&](Request& probe, std::int64_t value) { probe.use[name] = value; });
        if (most == count) continue;
        if (most > 0) {
            return Obstacle{fmt::format("the job needs {} of {}, and there are {}", count,
                                        in_quotes(name), most),
                            fmt::format("ask for at most --use {}={}", printable(name), most)};
        }
        std::vector<std::string_view> known;
        for (const auto& [other, total] : pool.counted()) known.emplace_back(other);
        for (const auto& [id, node] : pool.nodes()) {
            for (const auto& [other, total] : node.spec.counted) known.emplace_back(other);
        }
        const auto meant = nearest(name, known);
        return Obstacle{
            fmt::format("there is no counted resource {}", in_quotes(name)),
            meant && meant != name
                ? fmt::format("did you mean {}?", in_quotes(*meant))
                : fmt::format(
                      "'rmgr config set resources.counted.{} 2' creates it with a count of 2",
                      printable(name))};
    }
    return std::nullopt;
}

std::optional<Obstacle> gpu_obstacle(const Pool& pool, const Request& request) {
    Request probe{
        .gpus = request.gpus, .gpu_model = request.gpu_model, .gpu_memory = request.gpu_memory};
    if (fits(pool, probe)) return std::nullopt;
    const auto count = [](Request& changed, std::int64_t value) { changed.gpus = value; };
    if (const auto most = largest(pool, probe, request.gpus, count); most > 0) {
        return Obstacle{
            fmt::format("the job needs {}, and {} has {}{}", counted(request.gpus, "GPU"),
                        best_machine(pool), most,
                        request.gpu_model || request.gpu_memory ? " of that kind" : ""),
            fmt::format("ask for at most --gpus {}{}",
                        request.gpu_model ? printable(*request.gpu_model) + ':' : "", most)};
    }
    probe.gpus = 1;
    const Bytes wanted = request.gpu_memory.value_or(0);
    const auto size = [](Request& changed, Bytes value) { changed.gpu_memory = value; };
    if (const Bytes most = largest(pool, probe, wanted, size); most > 0) {
        return Obstacle{fmt::format("the job needs {} on a GPU, and the largest has {}",
                                    distinct_size(wanted, most), distinct_size(most, wanted)),
                        "ask for at most --gpu-mem " + distinct_size(most, wanted)};
    }
    std::vector<std::string> models;
    for (const auto& [id, node] : pool.nodes()) {
        for (const Gpu& gpu : node.spec.graph->topology().gpus) {
            if (std::ranges::count(models, in_quotes(gpu.model)) == 0)
                models.push_back(in_quotes(gpu.model));
        }
    }
    if (models.empty()) {
        return Obstacle{"the job needs a GPU, and " + best_machine(pool) + " has none",
                        "if CUDA_VISIBLE_DEVICES hides a GPU, restart rmgr without it; declare "
                        "a GPU that rmgr does not detect under [[resources.gpus]]"};
    }
    if (fits(pool, {.gpus = 1, .gpu_model = request.gpu_model})) {
        return Obstacle{"--gpu-mem cannot be used, because the GPU's memory size is not known",
                        "ask for a whole card with --gpus, or declare the card with its memory "
                        "under [[resources.gpus]]"};
    }
    return Obstacle{
        fmt::format("there is no GPU of the model {}", in_quotes(request.gpu_model.value_or(""))),
        "give a part of the name " + join(models, " or ")};
}

std::optional<Obstacle> unit_obstacle(const Pool& pool, const Request& request) {
    if (!request.pins() || request.exclusive) return std::nullopt;
    if (!fits(pool, {.bind = Unit::thread})) {
        return Obstacle{"no CPU can be pinned, because the config offers more CPUs than there are",
                        "use --cpus, or lower cpus under [resources]"};
    }
    for (const auto& unit : {request.bind, request.within}) {
        if (unit && !fits(pool, {.within = unit})) {
            return Obstacle{best_machine(pool) + " has no " + units(1, *unit).substr(2),
                            "'rmgr resource tree' shows its units"};
        }
    }
    if (!request.cores && !request.bind) return std::nullopt;
    const Unit unit = request.bind.value_or(Unit::core);
    const std::int64_t wanted = request.cores.value_or(request.bind_count.value_or(1));
    const auto most = largest(pool, {.bind = unit, .within = request.within}, wanted,
                              [](Request& probe, std::int64_t value) { probe.bind_count = value; });
    if (most == wanted) return std::nullopt;
    const std::string option =
        request.cores ? "--cores " : fmt::format("--bind {}:", name_of(unit));
    const char* smaller = request.within
                              ? "bind a smaller unit, or give a larger one to --within"
                              : "ask for a smaller unit; 'rmgr resource tree' shows them";
    return Obstacle{fmt::format("the job needs {}, and {} has {}", units(wanted, unit),
                                largest_domain(pool, request), most),
                    most > 0 ? fmt::format("ask for at most {}{}", option, most) : smaller};
}

std::optional<Obstacle> cpu_obstacle(const Pool& pool, const Request& request) {
    const Request probe{.cores = request.cores,
                        .bind = request.bind,
                        .bind_count = request.bind_count,
                        .within = request.within};
    const auto most = largest(pool, probe, request.cpus,
                              [](Request& changed, std::int64_t value) { changed.cpus = value; });
    if (most == request.cpus) return std::nullopt;
    const bool counts_units = request.cores || request.bind_count;
    return Obstacle{fmt::format("the job needs {} CPUs, and {} {}", request.cpus,
                                counts_units ? "the units that it names have"
                                             : largest_domain(pool, request) + " has",
                                most),
                    fmt::format("ask for at most --cpus {}", most)};
}

}  // namespace

Bytes most_memory_for(const Pool& pool, Request request) {
    Bytes most = 0;
    for (const auto& [id, node] : pool.nodes()) most = std::max(most, node.spec.capacity.memory);
    request.memory = most;
    if (fits(pool, request)) return most;
    return largest(pool, request, most, [](Request& probe, Bytes value) { probe.memory = value; });
}

Request for_any_machine(Request request) {
    request.node_count = 1;
    request.require = request.site = std::nullopt;
    return request;
}

namespace {

Obstacle too_large(const Pool& pool, const Request& request) {
    if (!fits(pool, {})) {
        return Obstacle{"this instance has no CPUs",
                        "give it some with 'rmgr config set resources.cpus N', or join a machine"};
    }
    for (const auto find : {counted_obstacle, gpu_obstacle, unit_obstacle, cpu_obstacle}) {
        if (auto obstacle = find(pool, request)) return *obstacle;
    }
    const Bytes wanted = request.memory.value_or(0);
    if (const Bytes most = most_memory_for(pool, request); most > 0) {
        return Obstacle{
            fmt::format("the job needs {} of memory, and {} has {}", distinct_size(wanted, most),
                        largest_domain(pool, request), distinct_size(most, wanted)),
            "ask for at most --mem " + distinct_size(most, wanted)};
    }
    return Obstacle{"no single machine has everything that the job needs",
                    "'rmgr resource list' shows what each machine has"};
}

Obstacle site_obstacle(const Pool& pool, const Request& request) {
    const std::string sites = request.site.value_or("");
    const Node* best = nullptr;
    for (const auto& [id, node] : pool.nodes()) {
        if (names_site(sites, node.spec.constraints->site()) &&
            (best == nullptr || node.spec.capacity.cpus > best->spec.capacity.cpus))
            best = &node;
    }
    if (best == nullptr) {
        return {fmt::format("no machine in the pool is at the site {}", in_quotes(sites)),
                "check the name after --site, or leave that option out"};
    }
    return {
        fmt::format(
            "{}, the largest machine at the site {}, {}", printable(best->spec.name),
            in_quotes(sites),
            rules_out(pool, *best, request, {}).value_or("lacks a counted resource of the job")),
        "ask for less, or choose another --site"};
}

// Returns true if the node could run the request when it is idle, present and not drained.
bool suits(const Pool& pool, const Node& node, const Request& request, NodeFilter node_filter) {
    return !pool.objection(node, request, node_filter) && match(emptied(node, false), request);
}

std::string gpu_shortage(const Pool& pool, const Request& request) {
    std::int64_t held_by_jobs = 0;
    std::int64_t used_outside = 0;
    for (const auto& node : pool.nodes()) {
        held_by_jobs += std::ssize(node.second.load.gpus);
        used_outside += std::ranges::count_if(node.second.readings, [&](const GpuReading& card) {
            // If a job holds the card, it would be unavailable even without the outside processes.
            const auto held = node.second.load.gpus.find(card.id);
            const bool is_used =
                !card.outsiders.empty() || (request.gpu_memory && card.outside_memory >= gib);
            return is_used && (held == node.second.load.gpus.end() ||
                               (request.gpu_memory && !held->second.whole));
        });
    }
    const std::string jobs =
        held_by_jobs > 0 ? counted(held_by_jobs, "GPU") + " held by jobs, " : "";
    return fmt::format("waits for {}{}",
                       request.gpu_memory ? format_size(*request.gpu_memory) + " on a GPU"
                                          : counted(request.gpus, "GPU"),
                       used_outside > 0 ? fmt::format(" ({}{} in use outside the queue)", jobs,
                                                      counted(used_outside, "GPU"))
                                        : "");
}

}  // namespace

std::optional<Obstacle> never_fits(const Pool& pool, const Request& request) {
    if (fits(pool, request)) return std::nullopt;
    if (const Request plain = for_any_machine(request); !fits(pool, plain))
        return too_large(pool, plain);
    if (const auto count = lacking_count(pool.counted(), {}, request, request.node_count))
        return Obstacle{
            fmt::format("the job needs {} on each of its nodes, and the pool has too few",
                        in_quotes(*count)),
            "ask for fewer with --use or --nodes"};
    if (const std::int64_t count = pool.nodes_when_idle(request, false); count > 0) {
        return Obstacle{fmt::format("the job needs {} nodes, and only {} could run it",
                                    request.node_count, count),
                        fmt::format("ask for at most --nodes {}", count)};
    }
    Request by_site = for_any_machine(request);
    by_site.site = request.site;
    if (!fits(pool, by_site)) return site_obstacle(pool, by_site);
    return Obstacle{"no machine that is large enough satisfies the job's --require",
                    "'rmgr why' shows what rules out each machine"};
}

std::optional<std::string> rules_out(const Pool& pool, const Node& node, const Request& request,
                                     NodeFilter node_filter) {
    if (auto objection = pool.objection(node, request, node_filter)) return objection;
    if (!match(emptied(node, false), request)) {
        Pool alone;
        alone.describe(local_node, node.spec);
        alone.set_counted(pool.counted());
        return "is too small: " + too_large(alone, for_any_machine(request)).problem;
    }
    if (node.absence) return node.absence;
    if (match(emptied(node, true), request)) return std::nullopt;
    return node.drain.reason.empty() ? "is drained" : "is drained: " + node.drain.reason;
}

std::optional<std::string> absence_in_the_way(const Pool& pool, const Request& request,
                                              NodeFilter node_filter) {
    for (const auto& [id, node] : pool.nodes()) {
        if (node.absence && suits(pool, node, request, node_filter))
            return fmt::format("waits for {}, which {}", printable(node.spec.name),
                               printable(*node.absence));
    }
    return std::nullopt;
}

const Node& drained_in_the_way(const Pool& pool, const Request& request, NodeFilter node_filter) {
    const auto is_drained_for_it = [&](const auto& entry) {
        const Node& node = entry.second;
        return !node.absence && suits(pool, node, request, node_filter) &&
               !match(emptied(node, true), request);
    };
    const auto found = std::ranges::find_if(pool.nodes(), is_drained_for_it);
    return (found == pool.nodes().end() ? pool.nodes().begin() : found)->second;
}

std::string drain_in_the_way(const Pool& pool, const Request& request, NodeFilter node_filter) {
    const Node& node = drained_in_the_way(pool, request, node_filter);
    return fmt::format("waits for resources that are drained on {}{}", printable(node.spec.name),
                       node.drain.reason.empty() ? "" : " (" + printable(node.drain.reason) + ')');
}

std::string shortage(const Pool& pool, const Request& request, NodeFilter node_filter) {
    if (const auto extra = pool.lacking_extra(request)) {
        if (*extra != any_gpu) return "waits for " + printable(*extra);
        return gpu_shortage(pool, request);
    }
    if (request.node_count > 1)
        return fmt::format("waits for room on {} nodes at once", request.node_count);
    for (const auto& [id, node] : pool.nodes()) {
        if (!pool.may_use(node, request, node_filter) || !match(emptied(node, true), request))
            continue;
        const Bytes free_memory =
            std::max<Bytes>(node.spec.capacity.memory - node.load.amounts.memory, 0);
        if (match(node, request)) return "is about to start";
        if (request.exclusive && node.load.amounts.cpus > 0) return "waits for the whole machine";
        if (node.free_cpus() < request.cpus && !request.pins()) {
            return fmt::format("waits for {} ({} free)", counted(request.cpus, "CPU"),
                               node.free_cpus());
        }
        if (free_memory < request.memory.value_or(0)) {
            return fmt::format("waits for {} of memory ({} free)",
                               format_size(request.memory.value_or(0)), format_size(free_memory));
        }
        if (node.load.amounts.attempts >= node.spec.capacity.attempts) {
            return fmt::format("waits because the limit on open files allows {} at a time",
                               counted(node.spec.capacity.attempts, "job"));
        }
        const std::string place =
            request.within ? " in one " + units(1, *request.within).substr(2) : "";
        if (!request.cores && !request.bind)
            return "waits for " + counted(request.cpus, "CPU") + place;
        return "waits for " +
               units(request.cores.value_or(request.bind_count.value_or(1)),
                     request.bind.value_or(Unit::core)) +
               place;
    }
    return "waits for the worker to start";
}

}  // namespace rmgr
