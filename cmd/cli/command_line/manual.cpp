#include "cmd/cli/command_line/manual.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "cmd/cli/command_line/pages.hpp"
#include "cmd/cli/command_line/topics.hpp"
#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/base/version.hpp"
#include "embedded/sections_roff.hpp"
#include "exec/system/system.hpp"

namespace rmgr::cli {
namespace {

// Escapes text, so that roff sees no request in it, and makes no typographic dash or quote.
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

std::string section(std::string title) {
    std::ranges::transform(title, title.begin(), [](unsigned char letter) {
        return static_cast<char>(std::toupper(letter));
    });
    return fmt::format(".SH {}\n", roff(title));
}

std::string roff_paragraphs(std::string_view description) {
    std::string text;
    for (const std::string_view paragraph : paragraphs(description)) {
        text += paragraph.starts_with(' ') ? fmt::format(".PP\n.nf\n{}\n.fi\n", roff(paragraph))
                                           : fmt::format(".PP\n{}\n", roff(paragraph));
    }
    return text;
}

std::string command_page(const CommandEntry& entry) {
    const Command command = entry.define();
    std::string text = heading(fmt::format("rmgr-{}", entry.name), entry.summary);
    text += fmt::format(".SH SYNOPSIS\n.B rmgr {}\n{}\n.SH DESCRIPTION\n{}", roff(entry.name),
                        roff(synopsis(command)), roff_paragraphs(command.description));
    for (const HelpList& list : help_lists(command)) {
        text += section(list.title);
        for (const HelpItem& each : list.items) text += item(trim(each.label), each.text);
    }
    if (!command.examples.empty()) text += section("Examples");
    for (const Example& example : command.examples) text += item(example.line, example.explanation);
    return text + ".SH SEE ALSO\n.BR rmgr (1)\n";
}

std::string main_page(const CommandTable& table) {
    std::string text = heading("rmgr", tagline) + std::string{embedded::sections_roff};
    text += section("Commands");
    for (const CommandGroup& group : table) {
        text += fmt::format(".SS {}\n", roff(group.title));
        for (const CommandEntry& entry : group.commands) {
            text +=
                fmt::format(".TP\n.BR rmgr\\-{} (1)\n{}\n", roff(entry.name), roff(entry.summary));
        }
    }
    for (const HelpTopic& topic : help_topics())
        text += section(std::string{topic.title}) + roff_paragraphs(topic.text);
    return text;
}

void write_page(const std::string& path, std::string_view text) {
    const UniqueFd file{::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)};
    if (file && write_all(file.get(), text)) return;
    const int code = errno;
    throw system_failure("cannot write " + printable(path), code);
}

}  // namespace

int manual_main(const CommandTable& table, std::span<const std::string> arguments) {
    if (arguments.size() != 1) throw Error(ErrorKind::usage, "expected one folder for the pages");
    const std::string& folder = arguments.front();
    make_directories(folder, 0777);
    for (const CommandGroup& group : table) {
        for (const CommandEntry& entry : group.commands)
            write_page(fmt::format("{}/rmgr-{}.1", folder, entry.name), command_page(entry));
    }
    write_page(folder + "/rmgr.1", main_page(table));
    return exit_done;
}

}  // namespace rmgr::cli
