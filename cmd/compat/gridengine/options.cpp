#include "cmd/compat/gridengine/options.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "cmd/api/instance/paths.hpp"
#include "cmd/compat/gridengine/dialect.hpp"
#include "core/base/expression.hpp"
#include "core/base/text.hpp"

namespace rmgr::compat::gridengine {
namespace {

constexpr int most_files = 32;

constexpr DashSyntax syntax{
    .used =
        "clear cwd h hard notify soft terse V verify -dry-run -json @= a= A= ac= b= bamount= "
        "binding= binstance= bstrategy= btype= bunit= C= e= hold_jid= hold_jid_ad= i= j= l= N= o= "
        "p= P= q= r= S= sc= shell= sync= t= tc= v= w= wd= pe==",
    .ignored =
        "ar= bfilter= bsort= bstart= bstop= c= ckpt= clearp= dc= dept= dl= jc= js= jsv= m= M= "
        "masterl= masterq= mbind= now= par= pty= R= scope=",
    .unknown = unknown_option,
    .manual = manual};

// No shell expands a directive, but clustermq's template has arithmetic in one.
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
            throw Error{
                ErrorKind::usage,
                in_quotes(line.substr(open, end - open)) + " is not an arithmetic expression",
                "a directive cannot use variables"};
        done += fmt::format("{}{:.0f}", line.substr(0, open), std::get<double>(sum));
        line.remove_prefix(end);
    }
    return done += line;
}

// If no hyphen follows `#$`, the line is assumed to be a command that was commented out.
bool is_directive(std::string_view line, std::string_view prefix) {
    return line.starts_with(prefix) && trim(line.substr(prefix.size())).starts_with('-');
}

// A word processor may have turned the hyphen of a directive into a dash.
bool is_garbled(std::string_view line, std::string_view prefix) {
    return line.starts_with(prefix) &&
           std::ranges::any_of(
               name_list("\u2010", "\u2011", "\u2013", "\u2014", "\u2212", "\u00a0"),
               [&](std::string_view start) {
                   return trim(line.substr(prefix.size())).starts_with(start);
               });
}

}  // namespace

std::optional<std::size_t> first_directive(std::string_view text) {
    for (std::size_t number = 1; const std::string_view line : split(text, '\n')) {
        if (is_directive(line, "#$") || is_garbled(line, "#$")) return number;
        // Directives after a here-document begins may belong to a script that this one submits.
        if (!line.starts_with('#') && line.find("<<") != std::string_view::npos) break;
        ++number;
    }
    return std::nullopt;
}

Words Options::read(std::span<const std::string> words, const std::string& place) {
    while (!words.empty() && is_option(words.front())) {
        GivenOption given = with_place(place, [&] { return take_option(words, syntax); });
        given.place = place;
        if (given.name == "binding" && allows({"set", "env", "pe"}, given.value())) {
            if (words.empty()) throw Error{ErrorKind::usage, given.label() + " needs a value"};
            given.values.push_back(words.front());
            words = words.subspan(1);
        }
        if (given.name == "soft" || given.name == "hard") is_soft_ = given.name == "soft";
        given.is_soft = is_soft_ && (given.name == "l" || given.name == "q");
        if (given.name == "@") {
            if (++files_read_ > most_files)
                throw Error{ErrorKind::usage, given.label() + ": too many option files",
                            "check whether a file includes itself"};
            read_lines(with_place(place, [&] { return Script::read(given.value()); }), "");
        }
        add(std::move(given));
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
            with_place(
                place,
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
    if (::access(".sge_request", R_OK) == 0 && !same_file(own, ".sge_request"))
        all.read_lines(Script::read(".sge_request"), "");
    if (const std::string prefix = value("C").value_or("#$"); !prefix.empty())
        all.read_lines(script, prefix);
    all.add_all(*this);
    if (const GivenOption* clear = all.last_of({"clear"})) all.forget_before(*clear);
    return all;
}

bool Options::is_on(std::string_view name, bool otherwise) const {
    with({name}, [&](const GivenOption& given) {
        const std::string word = lower_case(given.value());
        otherwise = word == "y" || word == "yes";
        if (!otherwise && word != "n" && word != "no")
            throw Error{ErrorKind::usage, in_quotes(given.value()) + " is neither y nor n"};
    });
    return otherwise;
}

}  // namespace rmgr::compat::gridengine
