// A token as people carry it: the broker's public key, and a secret that the broker knows.
#pragma once

#include <string>
#include <string_view>

#include "core/config/node_settings.hpp"

#include "cmd/api/instance/instance.hpp"

namespace rmgr {

struct JoinToken {
    std::string public_key;
    std::string secret;

    [[nodiscard]] std::string text() const { return "rmgr1." + public_key + '.' + secret; }
    // `-` is standard input. These throw.
    static JoinToken read(const std::string& path);
    static JoinToken load(const Instance& worker);
    static void forget(const Instance& worker);
    // True if that changed anything.
    bool save(const Instance& worker) const;  // NOLINT(*-use-nodiscard)
};

// Whether the folder is that of a worker which has been told to join a broker elsewhere.
bool is_joined_worker(const Instance& instance);

}  // namespace rmgr
