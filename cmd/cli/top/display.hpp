// The terminal, through ncurses. It is put back as it was when this goes.
#pragma once

#include <optional>
#include <string>

#include "cmd/cli/top/lines.hpp"

struct screen;  // NOLINT(readability-identifier-naming): ncurses's

namespace rmgr::cli::top {

struct Picture {
    Lines lines;  // what is too long is cut
    std::optional<std::size_t> highlighted;
};

// A key that is no character is given as the one that does the same.
namespace key {
constexpr char up = 'k';
constexpr char down = 'j';
constexpr char page_up = 'b';
constexpr char page_down = ' ';
constexpr char home = 'g';
constexpr char end = 'G';
constexpr char enter = '\n';
constexpr char back = '\x1b';
constexpr char redraw = '\f';
}  // namespace key

class Display {
public:
    // Throws if the terminal is of a kind that it cannot draw on.
    Display();
    Display(const Display&) = delete;
    Display& operator=(const Display&) = delete;
    ~Display();

    // These act on the one terminal that ncurses has, while a Display lives.
    static void draw(const Picture& picture, std::size_t width, std::size_t height);
    static std::string take_keys();
    // The next `draw` writes every cell, in case something else wrote to the terminal.
    static void distrust();
    // Gives the terminal back until the next `draw`.
    static void leave();

private:
    screen* screen_;
};

}  // namespace rmgr::cli::top
