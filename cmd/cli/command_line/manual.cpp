#include "cmd/cli/command_line/manual.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include "cmd/cli/command_line/catalogue.hpp"
#include "cmd/cli/command_line/help.hpp"
#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/base/version.hpp"
#include "embedded/sections_roff.hpp"
#include "exec/system/system.hpp"

namespace rmgr::cli {
namespace {

// Lines that roff prints as they are: no request, no typographic dash or quote.
std::string roff(std::string_view text) {
    std::string result;
    for (const char byte : text) {
        const bool starts_line = result.empty() || result.back() == '\n';
        switch (byte) {
            case '\\': result += "\\e"; break;
            case '-': result += "\\-"; break;
            case '\'': result += "\\(aq"; break;
            case '`': result += "\\(ga"; break;
            case '~': result += "\\(ti"; break;
            case '^': result += "\\(ha"; break;
            case '.': result += starts_line ? "\\&." : "."; break;
            default: result += byte;
        }
    }
    return result;
}

std::string heading(std::string_view page, std::string_view summary) {
    return fmt::format(
        ".TH {0} 1 \"\" \"rmgr {1}\" \"rmgr manual\"\n.nh\n.ad l\n.SH NAME\n{0} \\- {2}\n",
        roff(page), version(), roff(summary));
}

std::string item(std::string_view label, std::string_view text) {
    return fmt::format(".TP\n\\fB{}\\fR\n{}\n", roff(label), roff(text));
}

std::string examples_section(const std::vector<Example>& examples) {
    std::string text = examples.empty() ? "" : ".SH EXAMPLES\n";
    for (const Example& example : examples) text += item(example.line, example.explanation);
    return text;
}

std::string command_page(const CommandEntry& entry) {
    const Command command = entry.define();
    std::string text = heading(fmt::format("rmgr-{}", entry.name), entry.summary);
    text += fmt::format(".SH SYNOPSIS\n.B rmgr {}\n{}\n.SH DESCRIPTION\n", roff(entry.name),
                        roff(synopsis(command)));
    for (const std::string_view paragraph : paragraphs(command.description)) {
        text += paragraph.starts_with(' ') ? fmt::format(".PP\n.nf\n{}\n.fi\n", roff(paragraph))
                                           : fmt::format(".PP\n{}\n", roff(paragraph));
    }
    text += ".SH OPTIONS\n";
    for (const Option& option : options_of(command))
        text += item(option_label(option), option.help);
    return text + examples_section(command.examples) + ".SH SEE ALSO\n.BR rmgr (1)\n";
}

std::string main_page() {
    std::string text = heading("rmgr", tagline) + std::string{embedded::sections_roff};
    text += ".SH COMMANDS\n";
    for (const std::string_view group : command_groups()) {
        text += fmt::format(".SS {}\n", roff(group));
        for (const CommandEntry& entry : all_commands()) {
            if (entry.group != group) continue;
            text +=
                fmt::format(".TP\n.BR rmgr\\-{} (1)\n{}\n", roff(entry.name), roff(entry.summary));
        }
    }
    return text + examples_section(first_examples());
}

void write_page(const std::string& path, std::string_view text) {
    const UniqueFd file{::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)};
    if (file && write_all(file.get(), text)) return;
    const int code = errno;
    throw system_failure("cannot write " + printable(path), code);
}

}  // namespace

int manual_main(std::span<const std::string> arguments) {
    if (arguments.size() != 1) throw Error(ErrorKind::usage, "expected one folder for the pages");
    const std::string& folder = arguments.front();
    make_directories(folder, 0777);
    for (const CommandEntry& entry : all_commands()) {
        write_page(fmt::format("{}/rmgr-{}.1", folder, entry.name), command_page(entry));
    }
    write_page(folder + "/rmgr.1", main_page());
    return exit_done;
}

}  // namespace rmgr::cli
