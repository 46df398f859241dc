#include "core/launch/job_environment.hpp"

#include <algorithm>

#include "core/base/names.hpp"
#include "core/launch/environment.hpp"
#include "core/launch/inherited_variables.hpp"

namespace rmgr {

std::vector<std::string> job_environment(std::vector<std::string> inherited,
                                         const std::vector<std::string>& given, bool clean) {
    constexpr auto kept_when_clean = name_list("HOME", "USER", "LOGNAME", "SHELL", "LANG", "TERM");
    if (clean) {
        std::erase_if(inherited, [&](const std::string& entry) {
            return std::ranges::count(kept_when_clean, variable_name(entry)) == 0;
        });
        inherited.emplace(inherited.begin(), clean_path);
    }
    drop_parent_variables(inherited);
    drop_own_variables(inherited);
    set_given_variables(inherited, given);
    return inherited;
}

}  // namespace rmgr
