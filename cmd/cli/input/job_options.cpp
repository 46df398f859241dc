#include "cmd/cli/input/job_options.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>

#include "cmd/cli/input/job_files.hpp"
#include "core/environment.hpp"
#include "core/text.hpp"
#include "exec/system.hpp"

namespace rmgr::cli {
namespace {

constexpr std::string_view clean_path = "PATH=/usr/local/bin:/usr/bin:/bin";
constexpr auto kept_when_clean = name_list("HOME", "USER", "LOGNAME", "SHELL", "LANG", "TERM");

std::int64_t parse_cpus(std::string_view text) {
    const auto count = parse_integer(text);
    if (count && *count >= 1 && *count <= most_cpus) return *count;
    throw Error{ErrorKind::usage, fmt::format("{} is not a number of CPUs", in_quotes(text)),
                fmt::format("give a whole number from 1 to {}", most_cpus)};
}

// The parsers do not know which option they serve.
template <class Parse>
auto parse_option(std::string_view name, std::string_view text, Parse parse) {
    try {
        return parse(text);
    } catch (const Error& error) {
        throw Error{error.kind(), fmt::format("--{}: {}", name, error.what()), error.hint()};
    }
}

std::optional<std::string> text_option(const Arguments& arguments, std::string_view name) {
    auto text = arguments.value(name);
    if (text != "") return text;
    throw Error{ErrorKind::usage, fmt::format("--{} is empty", name),
                "give it a value, or leave it out"};
}

// As the user's shell names it: through symbolic links, if $PWD is still true.
std::string current_directory() {
    std::array<char, PATH_MAX> physical{};
    if (::getcwd(physical.data(), physical.size()) == nullptr) {
        throw system_failure("cannot find the current directory", errno,
                             "change to one that exists, or name one with -C");
    }
    const std::string logical = variable("PWD").value_or("");
    const bool usable = logical != physical.data() && logical.starts_with('/') &&
                        (logical + '/').find("/../") == std::string::npos &&
                        same_file(logical, ".");
    return usable ? logical : physical.data();
}

// Without `.` and needless slashes. Only the file system knows where `..` leads after a link.
std::string tidy(const std::string& path) {
    std::string result;
    for (const std::string_view part : split(path, '/')) {
        if (part == "..") {
            std::array<char, PATH_MAX> real{};
            return ::realpath(path.c_str(), real.data()) != nullptr ? real.data() : path;
        }
        if (!part.empty() && part != ".") (result += '/') += part;
    }
    return result.empty() ? "/" : result;
}

}  // namespace

std::vector<Option> job_options() {
    return {
        {"name", 0, "NAME", "Name the job (default: after its program)"},
        {"cpus", 'c', "N", "Book N logical CPUs (default: 1)"},
        {"mem", 'm', "SIZE", "Book and limit memory, swap included: 512M, 1.5G"},
        {"time", 't', "DURATION", "End the job after it has run this long: 90s, 2h30m, 1:30:00"},
        {"output", 'o', "FILE", "Write output to FILE; {id}, {task} and {name} expand",
         Offer::file},
        {"error", 'e', "FILE", "Write errors to FILE (default: with the output)", Offer::file},
        {"input", 0, "FILE", "Read standard input from FILE", Offer::file},
        {"cwd", 'C', "DIR", "Run in DIR; relative commands and files start there",
         Offer::directory},
        {"env", 0, "NAME=VALUE", "Set a variable; may be repeated"},
        {"clean-env", 0, "",
         "Keep only HOME, USER, LOGNAME, SHELL, LANG, TERM, and a minimal PATH"},
    };
}

Option shell_option() {
    return {"shell", 0, "LINE", "Run LINE with /bin/sh -c, in place of a command"};
}

Option hold_option() {
    return {"hold", 0, "", "Do not start until released"};
}

void JobOptions::apply(const Arguments& arguments) {
    if (auto name = text_option(arguments, "name")) spec.name = *name;
    if (auto path = text_option(arguments, "output")) spec.output = path;
    if (auto path = text_option(arguments, "error")) spec.error = path;
    if (auto path = text_option(arguments, "input")) spec.input = path;
    if (auto path = text_option(arguments, "cwd")) directory = path;
    if (const auto text = arguments.value("cpus")) {
        spec.request.cpus = parse_option("cpus", *text, parse_cpus);
    }
    if (const auto text = arguments.value("mem")) {
        spec.request.memory = parse_option("mem", *text, parse_size);
    }
    if (const auto text = arguments.value("time")) {
        spec.request.time_limit = parse_option("time", *text, parse_duration);
    }
    for (const std::string& entry : arguments.values("env")) {
        if (entry.starts_with('=') || entry.find('=') == std::string::npos) {
            throw Error{ErrorKind::usage, fmt::format("--env cannot be {}", in_quotes(entry)),
                        "write NAME=VALUE"};
        }
        variables.push_back(entry);
    }
    clean_environment |= arguments.has("clean-env");
    hold |= arguments.has("hold");
}

std::vector<std::string> JobOptions::environment() const {
    std::vector<std::string> entries;
    if (clean_environment) entries.emplace_back(clean_path);
    // NOLINTNEXTLINE(*-pointer-arithmetic): the list ends with a null pointer
    for (char** next = environ; *next != nullptr; ++next) {
        const std::string_view entry{*next};
        const std::string_view name = entry.substr(0, entry.find('='));
        if (!clean_environment || std::ranges::count(kept_when_clean, name) > 0) {
            entries.emplace_back(entry);
        }
    }
    drop_own_variables(entries);
    for (const std::string_view entry : variables) {
        const std::size_t equals = entry.find('=');
        set_variable(entries, entry.substr(0, equals), entry.substr(equals + 1));
    }
    return entries;
}

std::string JobOptions::working_directory() const {
    if (!directory) return current_directory();
    std::string path =
        tidy(directory->starts_with('/') ? *directory : current_directory() + '/' + *directory);
    check_directory(path);
    return path;
}

}  // namespace rmgr::cli
