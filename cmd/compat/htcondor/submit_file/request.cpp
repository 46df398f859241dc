// Translates what an HTCondor job requires of a machine.
#include <fmt/core.h>

#include <algorithm>

#include "cmd/compat/htcondor/submit_file/description.hpp"
#include "cmd/compat/htcondor/values.hpp"
#include "core/base/text.hpp"

namespace rmgr::compat::htcondor {
namespace {

constexpr auto machine_attributes = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"memory", "(memory / 1M)"},
     {"totalmemory", "(memory / 1M)"},
     {"detectedmemory", "(memory / 1M)"},
     {"cpus", "cpus"},
     {"totalcpus", "cpus"},
     {"detectedcpus", "cpus"},
     {"gpus", "gpus"},
     {"totalgpus", "gpus"},
     {"machine", "name"},
     {"name", "name"},
     {"arch", R"((arch == "x86_64" ? "X86_64" : arch))"},
     {"opsys", R"((os == "linux" ? "LINUX" : os))"},
     {"loadavg", "load"},
     {"totalloadavg", "load"},
     {"hasfiletransfer", "true"},
     {"cudadevicename", "gpu_model"},
     {"gpus_devicename", "gpu_model"},
     {"cudaglobalmemorymb", "(gpu_memory / 1M)"},
     {"gpus_globalmemorymb", "(gpu_memory / 1M)"}});

// Translates an attribute into our own. Returns nothing if no machine here could have it.
std::optional<std::string> meaning_of(std::string_view name, Macros& macros,
                                      TargetInstance& target) {
    const bool is_machines = name.starts_with("target.");
    if (const auto own = is_machines ? std::nullopt : macros.attribute(name))
        return literal_of(*own);
    if (name.starts_with("my.")) return "undefined";
    name.remove_prefix(is_machines ? 7 : 0);
    const auto* const known = std::ranges::find(machine_attributes, name,
                                                &decltype(machine_attributes)::value_type::first);
    if (known != machine_attributes.end()) return std::string{known->second};
    if (target.has_label(name))
        return fmt::format("(defined({0}) ? {0} : \"{0}\" in labels)", name);
    if (name.starts_with("has_") && target.has_label(name.substr(4)))
        return fmt::format("(\"{}\" in features)", name.substr(4));
    return std::nullopt;
}

std::optional<std::string> translate_expression(const std::string& text, Macros& macros,
                                                Translation& job, std::string_view key) {
    std::optional<std::string> unknown;
    std::string ours = Expression{text}.rewritten([&](const std::string& name) {
        const auto meaning = meaning_of(name, macros, *job.target);
        if (!meaning) unknown = name;
        return meaning.value_or("");
    });
    if (unknown)
        job.ignore(fmt::format("{} {}", key, text),
                   "no machine here has the attribute " + *unknown);
    return unknown ? std::nullopt : std::optional{std::move(ours)};
}

// Returns true if the clause selects machines by name or Linux release, and matches none of ours.
bool is_for_another_site(const std::string& clause, TargetInstance& target) {
    const Expression expression{clause};
    const Words names = expression.names();
    if (names.empty() || !std::ranges::all_of(names, [](const std::string& name) {
            return name == "name" || name == "os";
        }))
        return false;
    if (std::ranges::any_of(name_list("windows", "osx", "macos"), [&](std::string_view other) {
            return lower_case(clause).find(other) != std::string::npos;
        }))
        return false;
    return std::ranges::none_of(target.offer().nodes, [&](const std::string& node) {
        return expression.holds({{"name", node}, {"os", std::string{"linux"}}});
    });
}

void take_requirements(const std::string& text, Macros& macros, Translation& job) {
    for (const std::string& clause : Expression{text}.clauses()) {
        const auto ours = translate_expression(clause, macros, job, "requirements");
        if (ours && is_for_another_site(*ours, *job.target)) {
            job.ignore("requirements " + clause, "it names the machines of another site");
        } else if (ours) {
            job.require(*ours);
        }
    }
}

std::optional<Bytes> size_of(const std::string& text, Macros& macros) {
    if (lower_case(text) == "undefined") return std::nullopt;
    const auto plain = size_in(text, mib);
    const double size = plain ? *plain : static_cast<double>(macros.integer(text));
    if (size < 0 || size * mib > static_cast<double>(largest_size))
        throw Error{ErrorKind::usage, in_quotes(text) + " is not a size", "write it like 2 GB"};
    return size < 1 ? std::nullopt : std::optional{static_cast<Bytes>(size) * mib};
}

void take_counted(const Description& description, Translation& job) {
    description.with({"concurrency_limits"}, [&](const std::string& value) {
        for (const std::string& item : loose_items(value))
            job.use(lower_case(item.substr(0, item.find(':'))),
                    parse_integer(item.substr(item.find(':') + 1)).value_or(1),
                    "concurrency_limits = " + item);
    });
    const Macros::Table& all = description.macros().all();
    for (auto entry = all.lower_bound("request_");
         entry != all.end() && entry->first.starts_with("request_"); ++entry) {
        const std::string name = entry->first.substr(8);
        if (!allows({"cpus", "memory", "gpus", "disk"}, name) &&
            std::ranges::count(job.target->offer().counted, name) > 0)
            job.use(name, description.integer({entry->first}).value_or(0), entry->first);
    }
}

}  // namespace

void translate_request(const Description& description, Translation& job) {
    Macros& macros = description.macros();
    Request& request = job.request();
    request.cpus = std::max<std::int64_t>(description.integer({"request_cpus"}).value_or(1), 1);
    request.gpus = description.integer({"request_gpus"}).value_or(0);
    description.with({"request_memory"},
                     [&](const std::string& value) { request.memory = size_of(value, macros); });
    description.with({"request_disk"}, [&](const std::string& /*value*/) {
        job.ignore("request_disk", "rmgr does not reserve disk space");
    });
    description.with({"requirements"},
                     [&](const std::string& value) { take_requirements(value, macros, job); });
    description.with({"rank"}, [&](const std::string& value) {
        request.prefer = translate_expression(value, macros, job, "rank");
    });
    description.with({"gpus_minimum_memory"}, [&](const std::string& value) {
        if (const auto least = size_of(value, macros); least && request.gpus > 0)
            job.require(fmt::format("gpu_memory >= {}", *least));
    });
    take_counted(description, job);
    complete(request);
}

}  // namespace rmgr::compat::htcondor
