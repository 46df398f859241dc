#include "core/control/jobs/producers.hpp"

#include <algorithm>
#include <cctype>

#include "core/base/location.hpp"
#include "core/base/text.hpp"

namespace rmgr::control {
namespace {

// A job that gathers the results of thousands is not made by the later ones of them.
constexpr std::size_t most_parents_examined = 16;

bool has_name(std::string_view text, std::string_view name) {
    const auto continues_name = [&](std::size_t index) {
        return index < text.size() &&
               (std::isalnum(static_cast<unsigned char>(text[index])) != 0 || text[index] == '_' ||
                text[index] == '-' || text[index] == '.');
    };
    for (std::size_t at = text.find(name); at != std::string_view::npos;
         at = text.find(name, at + 1)) {
        if (!continues_name(at - 1) && !continues_name(at + name.size())) return true;
    }
    return false;
}

bool names_file(const StoredJob& job, std::string_view name, Storage& storage) {
    const JobSpec& spec = job.submission.spec;
    const auto in = [&](std::string_view text) { return has_name(text, name); };
    if (std::ranges::any_of(spec.command, in) || std::ranges::any_of(spec.fetch, in) ||
        in(spec.output.value_or("")))
        return true;
    const std::string text = job.script ? storage.scripts().text(*job.script) : "";
    return std::ranges::any_of(split(text, '\n'), [&](std::string_view line) {
        return !trim(line).starts_with('#') && in(line);
    });
}

}  // namespace

std::optional<JobId> producer_of(const ScriptCopy& script, const JobSpec& spec, State& state,
                                 const std::string& user) {
    if (!script.path || spec.dialect) return std::nullopt;
    const std::string_view name = last_name_of(*script.path);
    std::size_t examined = 0;
    for (const Dependency& dependency : spec.rules.dependencies) {
        if (state.cluster().find(dependency.job) == nullptr) continue;
        if (++examined > most_parents_examined) break;
        const StoredJob parent = state.storage().job(dependency.job);
        const Submission& other = parent.submission;
        if (other.user == user && last_name_of(other.script_path.value_or("")) != name &&
            names_file(parent, name, state.storage()))
            return dependency.job;
    }
    return std::nullopt;
}

}  // namespace rmgr::control
