// Prints data on standard output, as text or JSON. Messages go to standard error, with `note`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "cmd/cli/command.hpp"
#include "cmd/io/json.hpp"
#include "cmd/io/notice.hpp"
#include "core/base/units.hpp"
#include "exec/system/system.hpp"

namespace rmgr::cli {

// Ends the process quietly if the reader has gone, and throws if the write fails otherwise.
void print(std::string_view data);

Option json_option();
Option csv_option();
// Throws if both --json and --csv were given.
void check_one_format(const Arguments& arguments);

template <class Value>
void print_json(const Value& value) {
    print(to_json(value) + '\n');
}

// Prints a JSON list of any length, a page at a time, with one element on each line.
class JsonList {
public:
    template <class Value>
    void print_page(const std::vector<Value>& values) {
        std::string text;
        for (const Value& value : values) {
            text += std::exchange(empty_, false) ? "[" : ",\n";
            JsonWriter{text, JsonWriter::Nulls::write}.write(value);
        }
        print(text);
    }
    void finish() const { print(empty_ ? "[]\n" : "]\n"); }

private:
    bool empty_ = true;
};

enum class Colour : std::uint8_t { plain, bold, dim, red, green, yellow, cyan };

// Describes what standard output can show. The default suits a file or a pipe, which has no colour
// and no width.
struct Screen {
    std::optional<std::size_t> width;
    bool colour = false;

    static Screen of_stdout();
    [[nodiscard]] std::string paint(std::string_view text, Colour with) const;
};

}  // namespace rmgr::cli
