#include "exec/process/command_output.hpp"

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "core/base/text.hpp"
#include "exec/process/children.hpp"
#include "exec/process/processes.hpp"
#include "exec/system/polling.hpp"

namespace rmgr {
namespace {

std::string content_of(const UniqueFd& file) {
    ::lseek(file.get(), 0, SEEK_SET);
    return read_all(file.get()).value_or("");
}

std::string last_lines(std::string_view text) {
    constexpr std::size_t most = 4;
    std::vector<std::string> lines;
    for (const std::string_view line : split(text, '\n')) {
        if (!trim(line).empty()) lines.emplace_back(trim(line));
    }
    return join(std::span{lines}.last(std::min(lines.size(), most)), "; ");
}

}  // namespace

std::string output_of(const std::vector<std::string>& command, std::string_view input,
                      const std::vector<std::string>& environment, Duration timeout) {
    const UniqueFd source = file_in_memory(input);
    const UniqueFd output = file_in_memory({});
    const UniqueFd errors = file_in_memory({});
    const Child child =
        spawn_program(command, environment, {source.get(), output.get(), errors.get()});
    const bool in_time = await_readable(child.pidfd.get(), Clock::now() + timeout);
    if (!in_time) send_signal(child.pidfd.get(), SIGKILL);
    int status = 0;
    ::waitpid(child.pid, &status, 0);
    if (!in_time)
        throw Error{ErrorKind::timeout, "there was no answer in " + format_duration(timeout)};
    if (status == 0) return content_of(output);
    std::string message = last_lines(content_of(errors));
    if (message.empty()) message = last_lines(content_of(output));
    throw Error{ErrorKind::refused, message.empty() ? fmt::format("the command exited with code {}",
                                                                  shell_code_of(status))
                                                    : message};
}

}  // namespace rmgr
