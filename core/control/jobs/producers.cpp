#include "core/control/jobs/producers.hpp"

#include "core/base/location.hpp"
#include "core/base/text.hpp"

namespace rmgr::control {
namespace {

// A job may depend on thousands of others, and examining them all would stall the broker.
constexpr std::size_t max_parents_examined = 16;

}  // namespace

std::optional<JobId> producer_of(const ScriptCopy& script, const JobSpec& spec, State& state,
                                 const std::string& user) {
    if (!script.path || spec.dialect) return std::nullopt;
    const std::string_view name = last_name_of(*script.path);
    std::size_t examined = 0;
    for (const Dependency& dependency : spec.rules.dependencies) {
        if (state.cluster().find(dependency.job) == nullptr) continue;
        if (++examined > max_parents_examined) break;
        const StoredJob parent = state.storage().job(dependency.job);
        const Submission& other = parent.submission;
        if (other.user != user || last_name_of(other.script_path.value_or("")) == name) continue;
        const std::string text =
            parent.script ? state.storage().scripts().text(*parent.script) : "";
        if (may_write_script(other.spec, text, name)) return dependency.job;
    }
    return std::nullopt;
}

}  // namespace rmgr::control
