// The copying of a Splice.
#include "cmd/io/splice.hpp"

#include <utility>

namespace rmgr {
namespace {

// Returns false once `from` has closed. It reads only when `to` has taken all earlier bytes, so a
// slow reader slows the writer down, and nothing is left unsent at the end.
bool forward_bytes(BufferedSocket& from, BufferedSocket& to) {
    if (to.unsent() == 0) {
        if (!from.fill()) return false;
        to.queue(from.input());
        from.consume(from.input().size());
    }
    to.flush();
    return true;
}

}  // namespace

Splice::Splice(Loop& loop, UniqueFd one, UniqueFd other, Callback ended)
    : one_(std::move(one)),
      other_(std::move(other)),
      one_watcher_(loop, one_.fd(), [this] { pump(); }),
      other_watcher_(loop, other_.fd(), [this] { pump(); }),
      ended_(std::move(ended)) {}

void Splice::pump() {
    const bool one_is_open = forward_bytes(one_, other_);
    if (!forward_bytes(other_, one_) || !one_is_open) {
        std::exchange(ended_, nullptr)();
        return;
    }
    one_watcher_.watch(other_.unsent() == 0, one_.unsent() > 0);
    other_watcher_.watch(one_.unsent() == 0, other_.unsent() > 0);
}

}  // namespace rmgr
