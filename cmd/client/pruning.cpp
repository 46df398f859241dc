#include "cmd/client/pruning.hpp"

#include <unistd.h>

#include <filesystem>

#include "core/text.hpp"

namespace rmgr {

// Logs go first: that makes room on a full disk, and leaves no log without a job.
void prune_page(Client& client, const message::Pruned& page) {
    if (page.ids.empty()) return;
    for (const std::string& log : page.logs) {
        std::error_code failure;
        if (log.ends_with('/')) {
            std::filesystem::remove_all(log, failure);
        } else {
            std::filesystem::remove(log, failure);
        }
        // One in a folder that we cannot enter was never written.
        if (std::error_code ignored; !failure || !std::filesystem::exists(log, ignored)) continue;
        const Error problem =
            system_failure("cannot remove the log " + printable(log), failure.value());
        write_all(STDERR_FILENO, "rmgr: " + problem.line() + '\n');
    }
    // A large array goes in several steps, between which the broker serves others.
    message::Prune request{.select = {.ids = page.ids, .ended = true}};
    do {
        request.from = client.call(request).next;
    } while (request.from);
}

}  // namespace rmgr
