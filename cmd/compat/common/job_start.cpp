#include "cmd/compat/common/job_start.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <utility>

#include "cmd/io/notice.hpp"
#include "core/base/text.hpp"
#include "core/launch/environment.hpp"
#include "core/launch/transfer_list.hpp"
#include "exec/process/clone.hpp"

namespace rmgr::compat {

std::string JobStart::get(std::string_view variable) const {
    return std::string{find_variable(environment, variable).value_or("")};
}

std::int64_t JobStart::number(std::string_view variable) const {
    return parse_integer(get(variable)).value_or(0);
}

std::optional<std::string> JobStart::tag(std::string_view name) const {
    const auto value = find_variable(job.tags, name);
    return value ? std::optional{std::string{*value}} : std::nullopt;
}

void JobStart::set(std::string_view variable, std::string_view value) {
    set_variable(environment, variable, value);
}

void JobStart::set(std::string_view variable, std::int64_t value) {
    set(variable, std::to_string(value));
}

std::string JobStart::own_file(std::string_view name) const {
    return fmt::format("{}/{}{}", job.folder, own_file_prefix, name);
}

int JobStart::exec() const {
    std::vector<char*> variables = pointers_to(environment);
    char** const own = std::exchange(environ, variables.data());
    ::execvp(command.front().c_str(), pointers_to(command).data());
    const int code = errno;
    environ = own;
    note(system_failure("cannot run " + printable(command.front()), code).line());
    return code == ENOENT ? 127 : 126;
}

}  // namespace rmgr::compat
