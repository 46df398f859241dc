#include "cmd/compat/slurm/report.hpp"

#include <algorithm>

#include "core/base/text.hpp"

namespace rmgr::compat::slurm {

Report::Report(std::string_view format, std::span<const Known> known, const Options& options)
    : ends_with_delimiter_(!options.has("parsable2")), has_heading_(!options.has("noheader")) {
    constexpr std::int64_t widest = 4096;
    if (options.has("parsable") || options.has("parsable2"))
        delimiter_ = options.value("delimiter").value_or("|");
    for (const std::string& item : list_items(format)) {
        const std::size_t mark = item.find('%');
        const std::string name = lower_case(item.substr(0, mark));
        auto found = std::ranges::find_if(
            known, [&](const Known& one) { return lower_case(one.name) == name; });
        if (found == known.end())
            found = std::ranges::find_if(
                known, [&](const Known& one) { return lower_case(one.name).starts_with(name); });
        if (found == known.end())
            throw Error{ErrorKind::usage, "Invalid field requested: " + in_quotes(item),
                        "docs/reference/slurm.md lists the fields"};
        const auto width =
            mark == std::string::npos ? std::nullopt : parse_integer(item.substr(mark + 1));
        chosen_.push_back(static_cast<std::size_t>(found - known.begin()));
        titles_.emplace_back(found->name);
        widths_.push_back(width.value_or(0) != 0
                              ? static_cast<int>(std::clamp(*width, -widest, widest))
                              : found->width);
    }
}

std::string Report::heading() const {
    if (!has_heading_) return {};
    Words rules;
    for (const int width : widths_)
        rules.emplace_back(static_cast<std::size_t>(std::abs(width)), '-');
    return line(titles_) + (delimiter_ ? "" : line(rules));
}

std::string Report::line(const Words& cells) const {
    Words shown;
    for (const std::string& cell : cells) {
        const int width = widths_.at(shown.size());
        const auto room = static_cast<std::size_t>(std::abs(width));
        std::string text = printable(cell);
        if (!delimiter_)
            text = text.size() > room && padded(text, room + 1) != padded(text, room) + ' '
                       ? padded(text, room - 1) + '+'
                       : padded(text, room, width > 0);
        shown.push_back(std::move(text));
    }
    if (ends_with_delimiter_) shown.emplace_back();
    return join(shown, delimiter_.value_or(" ")) + '\n';
}

}  // namespace rmgr::compat::slurm
