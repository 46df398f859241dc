#include "cmd/cli/top/display.hpp"

#include <fmt/core.h>

#include <clocale>
#include <csignal>
#include <cstdio>
#include <cwchar>

#include "cmd/cli/output/table.hpp"
#include "core/base/text.hpp"
#include "exec/system/system.hpp"

#define NCURSES_NOMACROS
#define NCURSES_WIDECHAR 1
#include <curses.h>

namespace rmgr::cli::top {
namespace {

constexpr int escape_delay_ms = 50;
// Escape sequences number the eight colours from 30, in the same order as ncurses.
constexpr std::int64_t first_colour_code = 30;
constexpr short colour_count = 8;

attr_t attribute_of(std::string_view paint) {
    const std::int64_t code = parse_integer(paint.substr(2, paint.size() - 3)).value_or(0);
    if (code >= first_colour_code)
        return static_cast<attr_t>(COLOR_PAIR(static_cast<int>(code - first_colour_code)));
    if (code == 1) return A_BOLD;
    return code == 2 ? A_DIM : A_NORMAL;
}

// A character of unknown width becomes `?`, which takes the one cell that a table expects.
wchar_t wide_of(std::string_view glyph) {
    wchar_t wide = 0;
    std::mbstate_t state{};
    // NOLINTNEXTLINE(concurrency-mt-unsafe): it is given a state of its own
    std::mbrtowc(&wide, glyph.data(), glyph.size(), &state);
    return wide != 0 && ::wcwidth(wide) >= 0 ? wide : L'?';
}

void draw_line(int row, std::string_view text, std::size_t width, bool highlighted) {
    ::wmove(stdscr, row, 0);
    ::wattrset(stdscr, A_NORMAL);
    for (std::size_t used = 0; !text.empty();) {
        const std::string_view glyph = take_glyph(text);
        if (is_paint(glyph)) {
            ::wattrset(stdscr, static_cast<int>(attribute_of(glyph)));
            continue;
        }
        used += display_width(glyph);
        if (used > width) break;
        const wchar_t wide = wide_of(glyph);
        if (used > 0) ::waddnwstr(stdscr, &wide, 1);
    }
    if (highlighted) ::mvwchgat(stdscr, row, 0, -1, A_REVERSE, 0, nullptr);
}

char character_of(int code) {
    switch (code) {
        case KEY_UP: return key::up;
        case KEY_DOWN: return key::down;
        case KEY_PPAGE: return key::page_up;
        case KEY_NPAGE: return key::page_down;
        case KEY_HOME: return key::home;
        case KEY_END: return key::end;
        case KEY_RIGHT:
        case KEY_ENTER: return key::enter;
        case KEY_LEFT:
        case KEY_BACKSPACE: return key::back;
        case KEY_F(1): return '?';
        default: return code < KEY_MIN ? static_cast<char>(code) : '\0';
    }
}

screen* open_terminal() {
    // As everywhere in rmgr, output is UTF-8 whatever the user's locale.
    // NOLINTNEXTLINE(concurrency-mt-unsafe): there is no other thread yet
    if (std::setlocale(LC_CTYPE, "C.UTF-8") == nullptr) std::setlocale(LC_CTYPE, "");
    // Without a handler, ncurses ignores SIGTSTP while it draws, and a Ctrl-Z would be lost.
    if (std::signal(SIGTSTP, [](int /*number*/) {}) == SIG_IGN) std::signal(SIGTSTP, SIG_IGN);
    ::use_env(false);  // LINES and COLUMNS do not follow a resize.
    ::use_tioctl(true);
    screen* opened = ::newterm(nullptr, stdout, stdin);
    if (opened != nullptr && ::tigetstr("cup") != nullptr) return opened;
    if (opened != nullptr) ::endwin();
    throw Error{ErrorKind::refused,
                fmt::format("cannot draw on a terminal of type {}",
                            in_quotes(variable("TERM").value_or(""))),
                "try 'TERM=xterm rmgr top', or 'rmgr top | cat' for one snapshot"};
}

}  // namespace

Display::Display() : screen_(open_terminal()) {
    ::cbreak();
    ::noecho();
    ::keypad(stdscr, true);
    ::nodelay(stdscr, true);
    ::set_escdelay(escape_delay_ms);
    ::typeahead(-1);
    ::curs_set(0);
    if (!Screen::of_stdout().colour || ::start_color() != OK) return;
    const short background = ::use_default_colors() == OK ? -1 : COLOR_BLACK;
    for (short colour = 1; colour < colour_count; ++colour) ::init_pair(colour, colour, background);
}

Display::~Display() {
    leave();
    ::delscreen(screen_);
}

void Display::draw(const Picture& picture, std::size_t width, std::size_t height) {
    if (::is_term_resized(static_cast<int>(height), static_cast<int>(width))) {
        ::resize_term(static_cast<int>(height), static_cast<int>(width));
        invalidate();
    }
    ::werase(stdscr);
    for (std::size_t row = 0; row < std::min(picture.lines.size(), height); ++row)
        draw_line(static_cast<int>(row), picture.lines[row], width, row == picture.highlighted);
    const bool had_left = ::isendwin();
    ::wrefresh(stdscr);
    // ncurses would do this only after the first arrow key, which it would then misread.
    if (had_left) ::keypad(stdscr, true);
}

std::string Display::take_keys() {
    std::string keys;
    for (int code = 0; (code = ::wgetch(stdscr)) != ERR;) {
        if (code != KEY_RESIZE) keys += character_of(code);
    }
    return keys;
}

void Display::invalidate() {
    ::clearok(curscr, true);
}

void Display::leave() {
    if (!::isendwin()) ::endwin();
}

}  // namespace rmgr::cli::top
