#include "cmd/client/pruning.hpp"

#include <unistd.h>

#include "core/text.hpp"

namespace rmgr {

// Logs go first: that makes room on a full disk, and leaves no log without a job.
void prune_page(Client& client, const message::Pruned& page) {
    if (page.ids.empty()) return;
    for (const std::string& log : page.logs) {
        if (::unlink(log.c_str()) == 0 || errno == ENOENT) continue;
        const int code = errno;
        throw system_failure("cannot remove the log " + printable(log), code);
    }
    client.call(message::Prune{.select = {.ids = page.ids, .ended = true}});
}

}  // namespace rmgr
