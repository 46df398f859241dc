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
    // The next line that has arrived whole and is not blank. One that is too long comes as soon as
    // that is known, and its rest is dropped. It is valid until the next `fill`.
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
