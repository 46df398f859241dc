// Draws on the terminal with ncurses, and restores the terminal afterwards.
#pragma once

#include <optional>
#include <string>

#include "cmd/cli/top/lines.hpp"

struct screen;  // NOLINT(readability-identifier-naming): ncurses's

namespace rmgr::cli::top {

struct Picture {
    Lines lines;  // A line that is too long is cut.
    std::optional<std::size_t> highlighted;
};

// A special key, such as an arrow, is reported as the character that has the same effect.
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
    // Throws if ncurses cannot draw on this type of terminal.
    Display();
    Display(const Display&) = delete;
    Display& operator=(const Display&) = delete;
    ~Display();

    // These act on ncurses's one terminal, and may be called only while a Display exists.
    static void draw(const Picture& picture, std::size_t width, std::size_t height);
    static std::string take_keys();
    // The next `draw` writes every cell, in case something else wrote to the terminal.
    static void invalidate();
    // Restores the terminal until the next `draw`.
    static void leave();

private:
    screen* screen_;
};

}  // namespace rmgr::cli::top
