#include "cmd/compat/slurm/options.hpp"

#include <fmt/core.h>
#include <getopt.h>

#include <algorithm>

#include "cmd/api/options/option_values.hpp"
#include "cmd/cli/output/print.hpp"
#include "cmd/compat/common/foreign_error.hpp"
#include "cmd/compat/slurm/dialect.hpp"
#include "core/base/text.hpp"
#include "exec/process/clone.hpp"

namespace rmgr::compat::slurm {
namespace {

constexpr int first_long_option = 256;
constexpr int exit_bad_option = 255;

}  // namespace

Options::Options(const Syntax& syntax) {
    const auto learn = [&](std::string_view list, Handling handling) {
        for (std::string_view word : split(list, ' ')) {
            if (word.empty()) continue;
            Known& known = known_.emplace_back(Known{.handling = handling});
            if (word[1] == ',') known.letter = word[0];
            if (word.ends_with('=')) known.argument = required_argument;
            if (word.ends_with('?')) known.argument = optional_argument;
            word = word.substr(0, word.find_first_of("=?")).substr(known.letter != 0 ? 2 : 0);
            known.name = word.substr(0, word.find('>'));
            known.meaning = word.substr(word.find('>') + 1);
        }
    };
    learn(syntax.used, Handling::used);
    learn("V,version", Handling::used);
    learn(syntax.ignored, Handling::ignored);
    learn(syntax.refused, Handling::refused);
}

void Options::reject(int result, std::string_view word, const std::string& place) const {
    std::string_view name = word.substr(std::min<std::size_t>(word.size(), 2));
    name = name.substr(0, name.find('='));
    const auto matches =
        std::ranges::count_if(known_, [&](const Known& one) { return one.name.starts_with(name); });
    std::string problem = "unrecognized option " + in_quotes(word);
    if (word.starts_with("--") && matches > 1)
        problem = fmt::format("option {} is ambiguous", in_quotes(word));
    if (word.starts_with("--") && matches == 1)
        problem = fmt::format("option {} takes no value", in_quotes(word));
    if (result == ':') problem = fmt::format("option {} requires an argument", in_quotes(word));
    throw ForeignError{place.empty() ? problem : fmt::format("{}: {}", place, problem),
                       exit_bad_option};
}

Words Options::read(std::span<const std::string> words, Operands operands,
                    const std::string& place) {
    std::string letters = operands == Operands::anywhere ? "-:" : "+:";
    std::vector<option> table;
    table.reserve(known_.size() + 1);
    for (const Known& known : known_) {
        table.push_back({known.name.c_str(), known.argument, nullptr,
                         first_long_option + static_cast<int>(table.size())});
        if (known.letter != 0)
            (letters += known.letter).append(static_cast<std::size_t>(known.argument), ':');
    }
    table.emplace_back();
    Words line{""};
    line.insert(line.end(), words.begin(), words.end());
    const std::vector<char*> pointers = pointers_to(line);
    Words rest;
    optind = opterr = 0;
    for (;;) {
        const auto current = static_cast<std::size_t>(std::max(optind, 1));
        // NOLINTNEXTLINE(concurrency-mt-unsafe): a command has one thread
        const int result = ::getopt_long(static_cast<int>(line.size()), pointers.data(),
                                         letters.c_str(), table.data(), nullptr);
        if (result == -1) break;
        if (result == '?' || result == ':') reject(result, line.at(current), place);
        if (result == 1) {
            rest.emplace_back(optarg);
            continue;
        }
        const Known& known = result >= first_long_option
                                 ? known_.at(static_cast<std::size_t>(result - first_long_option))
                                 : *std::ranges::find(known_, result, &Known::letter);
        set(known.meaning, optarg != nullptr ? optarg : "", place, known.handling);
        if (known.handling == Handling::refused)
            throw Error{ErrorKind::usage, all().back().label() + " is not supported",
                        "leave it out; docs/reference/slurm.md lists the supported options"};
    }
    rest.insert(rest.end(), line.begin() + optind, line.end());
    return rest;
}

void Options::set(std::string name, std::string value, std::string place, Handling handling) {
    add({.name = std::move(name),
         .values = Words{std::move(value)},
         .place = std::move(place),
         .dashes = "--",
         .is_ignored = handling == Handling::ignored});
}

std::optional<std::int64_t> Options::count(std::string_view name, std::int64_t least) const {
    std::optional<std::int64_t> result;
    with({name}, [&](const GivenOption& given) {
        // For a range of nodes, the job gets the minimum.
        const std::size_t end = name == "nodes" ? given.value().find('-') : std::string::npos;
        result = parse_number(given.value().substr(0, end), least, most_cpus);
    });
    return result;
}

std::optional<Words> read_command_line(Options& options, std::span<const std::string> words,
                                       Options::Operands operands) {
    Words rest = options.read(words, operands);
    if (!options.has("version")) return rest;
    cli::print(version_line);
    return std::nullopt;
}

}  // namespace rmgr::compat::slurm
