// Reads the input of --stream.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace rmgr::cli {

// Splits standard input into lines as it arrives.
class LineReader {
public:
    // Reads once, and waits only if nothing has arrived.
    void fill();
    // Returns the next complete line that is not blank, which is valid until the next `fill`. A
    // line that is too long is returned as soon as that is known, and the rest of it is dropped.
    std::optional<std::string_view> next();

    [[nodiscard]] std::int64_t number() const { return number_; }
    [[nodiscard]] bool closed() const { return closed_; }

private:
    std::string buffer_;
    std::size_t taken_ = 0;
    std::size_t searched_ = 0;
    std::int64_t number_ = 0;
    bool dropping_ = false;
    bool closed_ = false;
};

}  // namespace rmgr::cli
