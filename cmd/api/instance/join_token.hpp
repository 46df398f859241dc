// The token with which a worker joins: the broker's public key, and a secret that the broker knows.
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
    // These throw for a bad token. The path `-` means standard input.
    static JoinToken read(const std::string& path);
    static JoinToken load(const Instance& worker);
    static void forget(const Instance& worker);
    // Returns true if the saved token changed.
    bool save(const Instance& worker) const;  // NOLINT(*-use-nodiscard)
};

// Returns true if the folder belongs to a worker that joins a broker on another machine.
bool is_joined_worker(const Instance& instance);

}  // namespace rmgr
