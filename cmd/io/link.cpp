// Splits the input of a link into frames.
#include "cmd/io/link.hpp"

namespace rmgr {

std::optional<Frame> Link::next() {
    const auto size = Frame::size_of(input(), max_size_);
    if (!size || *size > input().size()) return std::nullopt;
    std::optional<Frame> frame{std::in_place, input().substr(0, *size)};
    consume(*size);
    return frame;
}

std::optional<Frame> await_frame(Link& link) {
    for (bool open = true;; open = link.fill()) {
        if (auto frame = link.next(); frame || !open) return frame;
        link.flush();
        link.wait();
    }
}

}  // namespace rmgr
