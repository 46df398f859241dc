// Translates the resources of a Slurm job. Our jobs get the same on each node, so a remainder is
// rounded up.
#include <fmt/core.h>

#include <algorithm>

#include "cmd/api/options/option_values.hpp"
#include "cmd/compat/slurm/job.hpp"
#include "cmd/compat/slurm/values.hpp"
#include "cmd/io/json.hpp"
#include "core/base/text.hpp"

namespace rmgr::compat::slurm {
namespace {

std::int64_t share_of(std::int64_t total, std::int64_t parts) {
    return (total + parts - 1) / parts;
}

// Parses `[model:]count`, or only a model.
std::int64_t take_gpus(Translation& job, const GivenOption& given, std::string_view text) {
    const std::string_view last = text.substr(text.rfind(':') + 1);
    const bool has_count = parse_integer(last).has_value() || given.name != "gres";
    const std::string_view model =
        has_count ? text.substr(0, std::max<std::size_t>(text.size() - last.size(), 1) - 1) : text;
    if (!model.empty()) job.choose_gpu_model(model, given.text());
    return has_count ? parse_number(last, 0, most_cpus) : 1;
}

void take_counted(Translation& job, const GivenOption& given) {
    for (std::string_view item : split(given.value(), ',')) {
        if (item.starts_with("gres:") || item.starts_with("gres/")) item.remove_prefix(5);
        const std::string_view name = item.substr(0, item.find(':'));
        if (given.name == "gres" && name == "gpu") {
            job.request().gpus +=
                take_gpus(job, given, item.substr(std::min(name.size() + 1, item.size())));
        } else if (lower_case(name) != "none") {
            job.use(name.substr(0, name.find('@')),
                    parse_integer(item.substr(item.rfind(':') + 1)).value_or(1),
                    fmt::format("--{}={}", given.name, item));
        }
    }
}

void take_memory(Translation& job, const GivenOption& given) {
    Request& request = job.request();
    const Bytes size = parse_memory(given.value());
    std::int64_t times = 1;
    if (given.name == "mem-per-cpu") times = request.cpus;
    if (given.name == "mem-per-gpu") times = request.gpus;
    if (times == 0)
        throw Error{ErrorKind::usage, "the job has no GPU", "request a GPU, or use --mem"};
    request.memory =
        size == 0 ? job.target->offer().most_memory : std::min(size, largest_size / times) * times;
    if (request.memory == 0) request.memory.reset();
    job.set(variable_for(given.name == "mem" ? "mem-per-node" : given.name),
            std::to_string(size / mib));
}

// Translates `a&b`, `a|b` and brackets. A feature that no machine has was meant for another site,
// so the constraint is then ignored.
void take_constraint(Translation& job, const GivenOption& given) {
    std::string expression;
    for (std::string_view rest = given.value(); !rest.empty();) {
        const std::string_view word =
            rest.substr(0, std::max<std::size_t>(rest.find_first_of("&|,()[]"), 1));
        rest.remove_prefix(word.size());
        if (const std::size_t sign = std::string_view{"&,|([)]"}.find(word.front());
            sign != std::string_view::npos) {
            expression += name_list("&&", "&&", "||", "(", "(", ")", ")").at(sign);
        } else if (job.target->has_label(word)) {
            expression += fmt::format("({0} in labels || {0} in features)", to_json(word));
        } else {
            job.ignore(given.text(), "no machine has the label " + in_quotes(word));
            return;
        }
    }
    if (!expression.empty()) job.require(expression);
}

void take_hosts(Translation& job, const GivenOption& given) {
    Words hosts = expand_hosts(given.value());
    const auto is_unknown = [&](const std::string& host) {
        return std::ranges::count(job.target->offer().nodes, host) == 0;
    };
    if (std::erase_if(hosts, is_unknown) > 0)
        job.ignore(given.text(),
                   hosts.empty() ? "there is no such machine" : "some of them are not in the pool");
    job.require_hosts(hosts, given.name == "exclude");
    if (given.name == "nodelist" && !hosts.empty()) job.request().node_count = std::ssize(hosts);
}

}  // namespace

void translate_size(Translation& job, const Options& options) {
    Request& request = job.request();
    for (const char* name : {"nodelist", "exclude"})
        options.with({name}, [&](const GivenOption& given) { take_hosts(job, given); });
    options.with({"constraint"}, [&](const GivenOption& given) { take_constraint(job, given); });
    for (const char* name : {"gres", "licenses"})
        options.with({name}, [&](const GivenOption& given) { take_counted(job, given); });

    const std::int64_t cpus_each = options.count("cpus-per-task").value_or(1);
    const auto on_a_node = options.count("ntasks-per-node");
    auto tasks = options.count("ntasks");
    std::int64_t nodes = options.count("nodes").value_or(request.node_count);
    if (tasks && !options.has("nodes") && nodes == 1)
        nodes = on_a_node ? share_of(*tasks, *on_a_node) : job.nodes_for(*tasks, cpus_each);
    nodes = request.node_count = std::min(nodes, tasks.value_or(nodes));
    if (!tasks && on_a_node) tasks = nodes * *on_a_node;

    options.with({"gpus", "gpus-per-node", "gpus-per-task"}, [&](const GivenOption& given) {
        request.gpus = take_gpus(job, given, given.value());
        if (given.name == "gpus") request.gpus = share_of(request.gpus, nodes);
        if (given.name == "gpus-per-task") request.gpus *= share_of(tasks.value_or(nodes), nodes);
    });
    if (const auto each = options.count("ntasks-per-gpu"); each && !tasks && request.gpus > 0)
        tasks = std::min(request.gpus * nodes, most_cpus) * *each;
    request.cpus =
        options.has("overcommit")
            ? cpus_each
            : std::min(share_of(tasks.value_or(nodes), nodes), most_cpus + 1) * cpus_each;
    request.cpus =
        std::max({request.cpus, options.count("mincpus").value_or(1),
                  options.count("cpus-per-gpu").value_or(0) * std::min(request.gpus, most_cpus)});
    complete(request);
    options.with({"mem", "mem-per-cpu", "mem-per-gpu"},
                 [&](const GivenOption& given) { take_memory(job, given); });
    options.with({"exclusive", "oversubscribe"}, [&](const GivenOption& given) {
        request.exclusive = given.name == "exclusive" && given.value().empty();
        if (!request.exclusive)
            job.ignore(given.text(), "a job gets either a whole machine or only what it requests");
    });

    job.tag("layout", fmt::format("NumTasks={} CPUs/Task={}", tasks.value_or(nodes), cpus_each));
    if (options.has("overcommit")) job.set("SLURM_OVERCOMMIT", "1");
    job.set("SLURM_TASKS_PER_NODE", counts_text(tasks_by_node(tasks.value_or(nodes), nodes)));
    for (const char* name : {"SLURM_NTASKS", "SLURM_NPROCS"}) {
        if (tasks) job.set(name, std::to_string(*tasks));
    }
}

}  // namespace rmgr::compat::slurm
