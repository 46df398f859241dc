// The secret that authenticates the user who runs `rmgr web`. Its file is read at each use, so that
// a renewal takes effect in running servers.
#pragma once

#include <string>
#include <string_view>

#include "cmd/api/instance/instance.hpp"

namespace rmgr::web {

class TokenFile {
public:
    explicit TokenFile(const Instance& instance);

    [[nodiscard]] const std::string& path() const { return path_; }
    // Creates a token if there is none. Throws if other users could have read or written the file.
    [[nodiscard]] std::string obtain() const;
    void renew() const;
    [[nodiscard]] bool accepts(std::string_view token) const;

private:
    [[nodiscard]] std::string read() const;
    void write(bool replace) const;

    std::string path_;
};

}  // namespace rmgr::web
