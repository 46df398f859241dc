#include "cmd/web/answers/helper_processes.hpp"

#include <fmt/core.h>
#include <sys/wait.h>

#include "cmd/web/http/response.hpp"

namespace rmgr::web {

Helpers::Helpers(Loop& loop) : child_ended_(loop, SIGCHLD, [this] { reap(); }) {}

pid_t Helpers::start(const std::vector<std::string>& arguments, std::span<const int> descriptors) {
    if (unreaped_.size() >= most_helpers) {
        throw HttpError{
            503,
            {ErrorKind::refused, fmt::format("{} logs are being read already", most_helpers),
             "stop following some, or see whether their disk has hung"}};
    }
    return *unreaped_.insert(spawn_self(arguments, descriptors).pid).first;
}

void Helpers::kill(pid_t helper) const {
    if (unreaped_.contains(helper)) ::kill(helper, SIGKILL);
}

// This reaps every child, because the broker is one too if we started it.
void Helpers::reap() {
    for (pid_t child = 0; (child = ::waitpid(-1, nullptr, WNOHANG)) > 0;) unreaped_.erase(child);
}

}  // namespace rmgr::web
