#include "cmd/cli/output/print.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "exec/system/system.hpp"

namespace rmgr::cli {

void print(std::string_view data) {
    if (write_all(STDOUT_FILENO, data)) return;
    // EPIPE means that SIGPIPE is ignored or blocked. A shell sees the same status either way.
    if (errno == EPIPE) ::_exit(128 + SIGPIPE);
    throw system_failure("cannot write to standard output");
}

Option json_option() {
    return {.name = "json", .help = "Print JSON, for scripts"};
}

Option csv_option() {
    return {.name = "csv", .help = "Print CSV, for a spreadsheet"};
}

void check_one_format(const Arguments& arguments) {
    if (arguments.has("csv") && arguments.has("json"))
        throw Error{ErrorKind::usage, "--csv and --json cannot be combined", "give one of them"};
}

Screen Screen::of_stdout() {
    winsize size{};
    if (::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0) return {};
    Screen screen{.colour = !variable("NO_COLOR") && variable("TERM") != "dumb"};
    if (size.ws_col > 0) screen.width = size.ws_col;
    return screen;
}

std::string Screen::paint(std::string_view text, Colour with) const {
    if (!colour || with == Colour::plain || text.empty()) return std::string{text};
    constexpr std::array codes{0, 1, 2, 31, 32, 33, 36};
    return fmt::format("\x1b[{}m{}\x1b[0m", codes.at(static_cast<std::size_t>(with)), text);
}

}  // namespace rmgr::cli
