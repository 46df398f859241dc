#include "cmd/compat/gridengine/options.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <ranges>

#include "cmd/cli/submit/job_files.hpp"
#include "cmd/compat/gridengine/dialect.hpp"
#include "cmd/compat/last_given.hpp"
#include "core/expression.hpp"
#include "core/text.hpp"

namespace rmgr::compat::gridengine {
namespace {

constexpr int most_files = 32;

struct Family {
    std::string_view names;  // each between spaces
    std::size_t value_count;
    bool is_ignored;
};
constexpr std::array families{
    Family{" clear cwd h hard notify soft terse V verify -dry-run -json ", 0, false},
    Family{" @ a A ac b bamount binding binstance bstrategy btype bunit C e hold_jid hold_jid_ad i "
           "j l N o p P q r S sc shell sync t tc v w wd ",
           1, false},
    Family{" pe ", 2, false},
    Family{" ar bfilter bsort bstart bstop c ckpt clearp dc dept dl jc js jsv m M masterl masterq "
           "mbind now par pty R scope ",
           1, true},
};

const Family& family_of(const std::string& word) {
    const std::string name = fmt::format(" {} ", word.substr(1));
    for (const Family& family : families) {
        if (word.find(' ') == std::string::npos &&
            family.names.find(name) != std::string_view::npos)
            return family;
    }
    throw Error{ErrorKind::usage, "invalid option argument " + in_quotes(word),
                "docs/gridengine.md lists the options"};
}

// No shell sees a directive, yet clustermq's template holds a sum for one.
std::string with_sums_done(std::string_view line) {
    std::string done;
    for (std::size_t open = line.find("$(("); open < line.find('#'); open = line.find("$((")) {
        std::size_t end = open + 2;
        for (int depth = 1; depth > 0 && end < line.size(); ++end)
            depth += static_cast<int>(line[end] == '(') - static_cast<int>(line[end] == ')');
        const Value sum =
            Expression{line.substr(open + 1, end - open - 1), Expression::Numbers::integers}
                .evaluate({});
        if (!std::holds_alternative<double>(sum))
            throw Error{ErrorKind::usage,
                        in_quotes(line.substr(open, end - open)) + " is no sum of numbers",
                        "a directive cannot use variables"};
        done += fmt::format("{}{:.0f}", line.substr(0, open), std::get<double>(sum));
        line.remove_prefix(end);
    }
    return done += line;
}

// What follows `#$` otherwise is taken for a command that was commented out.
bool is_directive(std::string_view line, std::string_view prefix) {
    return line.starts_with(prefix) && trim(line.substr(prefix.size())).starts_with('-');
}

// A word processor has turned its hyphen into a dash.
bool is_garbled(std::string_view line, std::string_view prefix) {
    return line.starts_with(prefix) &&
           std::ranges::any_of(
               name_list("\u2010", "\u2011", "\u2013", "\u2014", "\u2212", "\u00a0"),
               [&](std::string_view start) {
                   return trim(line.substr(prefix.size())).starts_with(start);
               });
}

}  // namespace

std::string Given::text() const {
    return fmt::format("{}-{}{}{}", is_soft ? "-soft " : "", name, values.empty() ? "" : " ",
                       join(values, " "));
}

std::optional<std::size_t> first_directive(std::string_view text) {
    for (std::size_t number = 1; const std::string_view line : split(text, '\n')) {
        if (is_directive(line, "#$") || is_garbled(line, "#$")) return number;
        // From a here-document on, they may be those of a script that this one submits.
        if (!line.starts_with('#') && line.find("<<") != std::string_view::npos) break;
        ++number;
    }
    return std::nullopt;
}

Words Options::read(std::span<const std::string> words, const std::string& place) {
    while (!words.empty() && words.front().size() > 1 && words.front().starts_with('-')) {
        const Family family = at(place, [&] { return family_of(words.front()); });
        Given given{
            .name = words.front().substr(1), .place = place, .is_ignored = family.is_ignored};
        std::size_t count = family.value_count;
        if (given.name == "binding" && words.size() > 1 &&
            std::ranges::count(name_list("set", "env", "pe"), words[1]) > 0)
            ++count;
        given.take([&](const Given& /*given*/) {
            if (words.size() <= count) throw Error{ErrorKind::usage, "the option lacks its value"};
            if (given.name == "@" && ++files_read_ > most_files)
                throw Error{ErrorKind::usage, "too many files of options",
                            "see whether one names itself"};
        });
        given.values.assign(words.begin() + 1,
                            words.begin() + 1 + static_cast<std::ptrdiff_t>(count));
        words = words.subspan(count + 1);
        if (given.name == "soft" || given.name == "hard") is_soft_ = given.name == "soft";
        given.is_soft = is_soft_ && (given.name == "l" || given.name == "q");
        if (given.name == "@")
            read_lines(at(place, [&] { return Script::read(given.value()); }), "");
        given_.push_back(std::move(given));
    }
    return {words.begin(), words.end()};
}

void Options::read_lines(const Script& script, std::string_view prefix) {
    std::size_t number = 0;
    for (const std::string_view line : split(script.text, '\n')) {
        ++number;
        if (!prefix.empty() && !is_directive(line, prefix) && !is_garbled(line, prefix)) continue;
        const std::string place = script.place(number);
        const Words stray = read(
            at(place,
               [&] { return split_directive(with_sums_done(line.substr(prefix.size())), false); }),
            place);
        if (stray.empty()) continue;
        throw Error{ErrorKind::usage,
                    fmt::format("{}: invalid option argument {}", place, in_quotes(stray.front())),
                    "write it like #$ -l h_rt=1:00:00,mem_free=2G, with plain hyphens, and no "
                    "space in a list"};
    }
    is_soft_ = false;
}

Options Options::after(const Script& script) const {
    Options all;
    const std::string own = variable("HOME").value_or("") + "/.sge_request";
    if (::access(own.c_str(), R_OK) == 0) all.read_lines(Script::read(own), "");
    if (::access(".sge_request", R_OK) == 0 && !cli::same_file(own, ".sge_request"))
        all.read_lines(Script::read(".sge_request"), "");
    if (const std::string prefix = value("C").value_or("#$"); !prefix.empty())
        all.read_lines(script, prefix);
    all.given_.insert(all.given_.end(), given_.begin(), given_.end());
    if (const Given* clear = all.last_of({"clear"}))
        all.given_.erase(all.given_.begin(), all.given_.begin() + (clear - all.given_.data()));
    return all;
}

const Given* Options::last_of(std::initializer_list<std::string_view> names) const {
    return last_given(given_, names);
}

std::optional<std::string> Options::value(std::string_view name) const {
    const Given* given = last_of({name});
    return given != nullptr ? std::optional{given->value()} : std::nullopt;
}

bool Options::is_on(std::string_view name, bool otherwise) const {
    with({name}, [&](const Given& given) {
        const std::string word = lower_case(given.value());
        otherwise = word == "y" || word == "yes";
        if (!otherwise && word != "n" && word != "no")
            throw Error{ErrorKind::usage, in_quotes(given.value()) + " is neither y nor n"};
    });
    return otherwise;
}

}  // namespace rmgr::compat::gridengine
