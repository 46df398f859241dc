#include "cmd/io/notice.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "exec/system/system.hpp"

namespace rmgr {
namespace {

int exit_code(ErrorKind kind) {
    switch (kind) {
        case ErrorKind::usage: return exit_usage;
        case ErrorKind::unreachable: return exit_unreachable;
        case ErrorKind::timeout: return exit_timeout;
        default: return exit_refused;
    }
}

}  // namespace

void note(std::string_view message) {
    write_all(STDERR_FILENO, fmt::format("rmgr: {}\n", message));
}

int report_failure(const std::exception& failure) {
    const auto* error = dynamic_cast<const Error*>(&failure);
    const std::string line =
        error ? error->line() : fmt::format("internal error: {}; please report it", failure.what());
    note(printable(line));
    return error ? exit_code(error->kind()) : exit_refused;
}

}  // namespace rmgr
