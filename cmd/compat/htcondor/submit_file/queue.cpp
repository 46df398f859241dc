// Parses the items of a `queue` statement.
#include <fmt/core.h>
#include <glob.h>

#include <algorithm>
#include <memory>

#include "cmd/api/job/inheritance.hpp"
#include "cmd/api/rows/text_file.hpp"
#include "cmd/compat/htcondor/submit_file/statements.hpp"
#include "cmd/compat/htcondor/values.hpp"
#include "core/base/text.hpp"
#include "exec/process/command_output.hpp"
#include "exec/process/self.hpp"

namespace rmgr::compat::htcondor {
namespace {

constexpr std::size_t most_names = 100;
constexpr std::string_view separators = ", \t\n([";

std::string_view take_word(std::string_view& text) {
    text.remove_prefix(std::min(text.find_first_not_of(", \t"), text.size()));
    const std::string_view word =
        text.substr(0, std::max<std::size_t>(text.find_first_of(separators), 1));
    text = trim(text.substr(word.size()));
    return word;
}

// Splits a row at commas or blanks. The last value takes the rest of the row.
Words values_in(std::string_view row, std::size_t count) {
    Words values;
    while (values.size() + 1 < count) {
        values.emplace_back(row.substr(0, row.find_first_of(", \t")));
        row = trim(row.substr(values.back().size()));
        if (row.starts_with(',')) row = trim(row.substr(1));
    }
    values.emplace_back(row);
    return values;
}

Words rows_from(std::string_view source, bool is_inline) {
    if (is_inline) return list_items(source, '\n');
    if (source.empty()) throw Error{ErrorKind::usage, "'queue from' needs a file"};
    const std::string name{source};
    const TextFile file =
        source.ends_with('|')
            ? TextFile{name, output_of(parse_arguments(source.substr(0, source.size() - 1)), "",
                                       own_environment(), std::chrono::hours{1})}
            : TextFile::read(name, working_directory_for({}));
    return list_items(file.text(), '\n');
}

Words matches_of(std::string_view patterns, std::string_view kind) {
    Words paths;
    for (const std::string& pattern : loose_items(patterns)) {
        glob_t found{};
        const std::unique_ptr<glob_t, decltype(&::globfree)> owner{&found, ::globfree};
        // NOLINTNEXTLINE(concurrency-mt-unsafe): one thread
        if (::glob(pattern.c_str(), GLOB_MARK, nullptr, &found) != 0) continue;
        for (std::string_view path : std::span{found.gl_pathv, found.gl_pathc}) {
            if (kind.starts_with(path.ends_with('/') ? "file" : "dir")) continue;
            if (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
            paths.emplace_back(path);
        }
    }
    return paths;
}

// Applies a slice `a:b:c`, as in Python.
std::vector<std::int64_t> sliced(std::string_view slice, std::int64_t size, Macros& macros) {
    std::vector<std::string_view> parts = split(slice, ':');
    parts.resize(3);
    const auto bound = [&](std::string_view part, std::int64_t otherwise) {
        const std::int64_t number = trim(part).empty() ? otherwise : macros.integer(part);
        return std::clamp<std::int64_t>(number < 0 ? number + size : number, 0, size);
    };
    const std::int64_t step = trim(parts[2]).empty() ? 1 : macros.integer(parts[2]);
    if (step < 1) throw Error{ErrorKind::usage, "the step of a slice must be 1 or more"};
    std::vector<std::int64_t> indices;
    for (std::int64_t index = bound(parts[0], 0), end = bound(parts[1], size);
         index < end && std::ssize(indices) <= most_jobs; index += step)
        indices.push_back(index);
    return indices;
}

void add_items(Queue& queue, std::string_view keyword, std::string_view source, Macros& macros) {
    std::string_view rest = source;
    std::string kind = lower_case(take_word(rest));
    if (keyword == "matching" && allows({"files", "file", "dirs", "dir", "any"}, kind)) {
        source = rest;
    } else {
        kind.clear();
    }
    std::string_view slice;
    if (const std::size_t close = source.find(']');
        source.starts_with('[') && close != std::string_view::npos && source.find(':') < close) {
        slice = source.substr(1, close - 1);
        source = trim(source.substr(close + 1));
    }
    const bool is_inline = source.starts_with('(') && source.ends_with(')');
    if (is_inline) source = source.substr(1, source.size() - 2);
    Words rows = keyword == "from" ? rows_from(source, is_inline) : loose_items(source);
    if (keyword == "matching") rows = matches_of(source, kind);
    for (const std::int64_t index : sliced(slice, std::ssize(rows), macros))
        queue.items.push_back(
            {index, values_in(rows[static_cast<std::size_t>(index)], queue.names.size())});
}

}  // namespace

Queue parse_queue(std::string_view text, Macros& macros) {
    std::string_view source = text;
    std::string_view head = text;
    std::string keyword;
    while (!source.empty() && !allows({"in", "from", "matching"}, keyword)) {
        head = text.substr(0, static_cast<std::size_t>(source.data() - text.data()));
        keyword = lower_case(take_word(source));
    }
    Queue queue;
    if (!allows({"in", "from", "matching"}, keyword)) {
        head = text;
        queue.items = {{0, {""}}};
    } else {
        // The names are the last words, and what comes before them is the count.
        Words names;
        for (; !(head = head.substr(0, head.find_last_not_of(", \t") + 1)).empty();
             head.remove_suffix(names.front().size())) {
            const std::string_view last = head.substr(head.find_last_of(", \t") + 1);
            if (!is_key(last) || parse_integer(last)) break;
            if (names.size() == most_names)
                throw Error{ErrorKind::usage,
                            fmt::format("queue has more than {} names", most_names)};
            names.emplace(names.begin(), last);
        }
        if (!names.empty()) queue.names = std::move(names);
        add_items(queue, keyword, source, macros);
    }
    if (!trim(head).empty()) queue.count = std::min(macros.integer(head), most_jobs + 1);
    if (queue.count < 0)
        throw Error{ErrorKind::usage, "the count in the queue statement is below 0"};
    return queue;
}

}  // namespace rmgr::compat::htcondor
