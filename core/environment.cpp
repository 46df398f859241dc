#include "core/environment.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"

namespace rmgr {
namespace {

constexpr auto own_variables =
    name_list("RM_HOME", "RM_JOB_ID", "RM_TASK_ID", "RM_ATTEMPT", "RM_CPUS", "RM_MEMORY_BYTES",
              "RM_NODES", "RM_RANK", "RM_URI");

std::string_view name_in(std::string_view entry) {
    return entry.substr(0, entry.find('='));
}

// A name must not lead a log into another folder.
std::string as_file_name(std::string name) {
    std::ranges::replace(name, '/', '_');
    return name == "." || name == ".." ? "_" : name;
}

}  // namespace

std::optional<std::string_view> find_variable(const std::vector<std::string>& environment,
                                              std::string_view name) {
    for (const std::string_view entry : environment) {
        if (entry.size() > name.size() && name_in(entry) == name) {
            return entry.substr(name.size() + 1);
        }
    }
    return std::nullopt;
}

void set_variable(std::vector<std::string>& environment, std::string_view name,
                  std::string_view value) {
    std::erase_if(environment, [&](const std::string& entry) { return name_in(entry) == name; });
    environment.push_back(fmt::format("{}={}", name, value));
}

void drop_own_variables(std::vector<std::string>& environment) {
    std::erase_if(environment, [](const std::string& entry) {
        return entry.starts_with("RM_") &&
               std::ranges::find(own_variables, name_in(entry)) != own_variables.end();
    });
}

void add_own_variables(std::vector<std::string>& environment, const AttemptKey& key,
                       const JobSpec& spec, const std::vector<std::string>& nodes,
                       std::string_view socket) {
    const auto add = [&](std::string_view name, const auto& value) {
        environment.push_back(fmt::format("{}={}", name, value));
    };
    add("RM_JOB_ID", key.job);
    add("RM_TASK_ID", key.task);
    add("RM_ATTEMPT", key.number);
    add("RM_CPUS", spec.request.cpus);
    add("RM_MEMORY_BYTES", spec.request.memory.value_or(0));
    add("RM_NODES", join(nodes, ","));
    add("RM_RANK", 0);
    add("RM_URI", fmt::format("unix:{}", socket));
    set_variable(environment, "PWD", spec.cwd);
}

std::string expand_path(std::string_view pattern, const JobSpec& spec, const AttemptKey& key) {
    std::string path;
    const auto replace = [&](std::string_view placeholder, const std::string& value) {
        const std::string doubled = fmt::format("{{{}}}", placeholder);
        const bool literal = pattern.starts_with(doubled);
        if (!literal && !pattern.starts_with(placeholder)) return false;
        path += literal ? placeholder : value;
        pattern.remove_prefix(literal ? doubled.size() : placeholder.size());
        return true;
    };
    if (!pattern.starts_with('/')) path = spec.cwd.ends_with('/') ? spec.cwd : spec.cwd + '/';
    while (!pattern.empty()) {
        if (pattern.front() == '{' && (replace("{id}", std::to_string(key.job)) ||
                                       replace("{task}", std::to_string(key.task)) ||
                                       replace("{name}", as_file_name(spec.name)))) {
            continue;
        }
        path += pattern.front();
        pattern.remove_prefix(1);
    }
    return path;
}

std::string default_log(std::string_view log_directory, const AttemptKey& key) {
    return fmt::format("{}/{}/{}{}.log", log_directory, key.job / 1000, key.job,
                       key.number > 1 ? fmt::format("-{}", key.number) : "");
}

LogPaths log_paths(const JobSpec& spec, bool attached, const AttemptKey& key,
                   std::string_view log_directory) {
    LogPaths paths;
    if (spec.output) {
        paths.output = expand_path(*spec.output, spec, key);
    } else if (!attached) {
        paths.output = default_log(log_directory, key);
    }
    paths.error = spec.error ? expand_path(*spec.error, spec, key) : paths.output;
    return paths;
}

}  // namespace rmgr
