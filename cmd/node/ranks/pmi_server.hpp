// Serves version 1 of the Process Management Interface, through which the ranks of MPICH and
// related libraries find each other. It has lines of `key=value` words, a key-value store and a
// barrier.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>

namespace rmgr {

class PmiServer {
public:
    struct Handlers {
        std::function<void(std::int64_t rank, const std::string& line)> reply;
        std::function<void(std::int64_t code)> abort;
    };

    // Ranks are numbered node by node.
    PmiServer(std::span<const std::int64_t> ranks_by_node, Handlers handlers);

    void take(std::int64_t rank, std::string_view line);

private:
    Handlers handlers_;
    std::int64_t size_ = 0;
    std::int64_t at_barrier_ = 0;
    std::map<std::string, std::string, std::less<>> values_;
};

}  // namespace rmgr
