#include "cmd/compat/common/foreign_command.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "cmd/compat/common/foreign_error.hpp"
#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "exec/system/system.hpp"

namespace rmgr::compat {
namespace {

// The clients of other systems expect the command's own name in a message, and the exit code 1.
int report_as_foreign(std::string_view name, const std::exception& failure) {
    const auto* foreign_error = dynamic_cast<const ForeignError*>(&failure);
    const auto* error = dynamic_cast<const Error*>(&failure);
    if (foreign_error == nullptr && error == nullptr) return report_failure(failure);
    const std::string text = foreign_error != nullptr ? failure.what() : "error: " + error->line();
    write_all(STDERR_FILENO, fmt::format("{}: {}\n", name, printable(text)));
    return foreign_error != nullptr ? foreign_error->code : exit_refused;
}

}  // namespace

cli::Command foreign_command(std::string_view operands, std::string_view description,
                             cli::Example example, int (*run)(const Arguments&)) {
    return {.operands = operands,
            .description = description,
            .examples = {example},
            .offer = Offer::file,
            .run = run,
            .on_failure = report_as_foreign,
            .is_foreign = true};
}

}  // namespace rmgr::compat
