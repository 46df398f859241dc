// Edits the text of a config file. TOML can spell one table in several ways, so this code tries a
// few edits and takes the first that parses as the wanted table.
#include "cmd/api/config/editing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <vector>

#include "cmd/api/config/config_file.hpp"
#include "cmd/api/config/toml.hpp"
#include "cmd/io/json.hpp"
#include "core/base/text.hpp"
#include "core/config/config.hpp"

namespace rmgr {
namespace {

using Names = std::span<const std::string>;

std::optional<toml::table> parsed(std::string_view text) {
    try {
        return toml::parse(text);
    } catch (const toml::parse_error&) {
        return std::nullopt;
    }
}

std::vector<std::string> names_in(std::string_view key) {
    const auto line = parsed(fmt::format("{} = 0", key));
    std::vector<std::string> names;
    for (const toml::table* table = line ? &*line : nullptr; table != nullptr && table->size() == 1;
         table = table->cbegin()->second.as_table())
        names.emplace_back(table->cbegin()->first.str());
    if (names.size() > 1 && key.find_first_of("=#\n") == std::string_view::npos) return names;
    throw Error{ErrorKind::usage, fmt::format("{} is not a setting", in_quotes(key)),
                "write TABLE.KEY and then the value, as in: offer.idle 15m"};
}

std::string dotted(Names names) {
    std::vector<std::string> words;
    for (const std::string& name : names) {
        const auto bare = parsed(name + " = 0");
        words.push_back(bare && bare->contains(name) ? name : to_json(name));
    }
    return join(words, ".");
}

const toml::node* node_at(const toml::table& root, Names names) {
    const toml::node* node = &root;
    for (const std::string& name : names)
        node = node != nullptr && node->is_table() ? node->as_table()->get(name) : nullptr;
    return node;
}

// Empty tables are removed from the result, because a file may or may not spell them out.
toml::table changed(toml::table root, Names names, const toml::node* value) {
    toml::table* table = &root;
    for (const std::string& name : names.first(names.size() - 1)) {
        if (table->get_as<toml::table>(name) == nullptr)
            table->insert_or_assign(name, toml::table{});
        table = table->get_as<toml::table>(name);
    }
    table->erase(names.back());
    if (value != nullptr) value->visit([&](const auto& one) { table->insert(names.back(), one); });
    root.prune();
    return root;
}

// The source region of a table covers only its header, so its members are searched too.
toml::source_index last_line_of(const toml::node& node) {
    toml::source_index last = node.source().end.line;
    if (const toml::table* table = node.as_table()) {
        for (const auto& [key, inner] : *table) last = std::max(last, last_line_of(inner));
    }
    return last;
}

class Editor {
public:
    Editor(const std::string& text, toml::table table, std::vector<std::string> names)
        : text_(&text), table_(std::move(table)), names_(std::move(names)) {}

    [[nodiscard]] std::optional<std::string> set(const std::string& spelling) const {
        std::vector<std::string> edits;
        if (const toml::node* old = node_at(table_, names_))
            edits.push_back(
                splice(offset_of(old->source().begin), offset_of(old->source().end), spelling));
        const Names names{names_};
        for (std::size_t depth = names.size(); depth-- > 0;) {
            const std::string entry = dotted(names.subspan(depth)) + " = " + spelling;
            if (const toml::node* outer = node_at(table_, names.first(depth));
                outer != nullptr && outer->is_table())
                edits.push_back(added_to(*outer->as_table(), entry));
            if (depth == names.size() - 1)
                edits.push_back(fmt::format("{}{}[{}]\n{}\n", *text_, text_->empty() ? "" : "\n",
                                            dotted(names.first(depth)), entry));
        }
        return first_that_gives(edits, toml::parse("value = " + spelling).get("value"));
    }

    [[nodiscard]] std::optional<std::string> unset() const {
        const toml::node* old = node_at(table_, names_);
        if (old == nullptr) return *text_;

        return first_that_gives({splice(offset_of({old->source().begin.line, 1}),
                                        offset_of({last_line_of(*old) + 1, 1}), "")},
                                nullptr);
    }

private:
    // The parser counts lines and characters from 1, after any byte order mark.
    [[nodiscard]] std::size_t offset_of(toml::source_position position) const {
        const std::string_view text = *text_;
        std::size_t offset = text.starts_with("\xef\xbb\xbf") ? 3 : 0;
        for (auto line = position.line; line > 1 && offset < text.size(); --line)
            offset = std::min(text.find('\n', offset), text.size() - 1) + 1;
        for (auto column = position.column; column > 1 && offset < text.size(); --column)
            offset += utf8_length(text.substr(offset));
        return offset;
    }

    [[nodiscard]] std::string splice(std::size_t begin, std::size_t end,
                                     const std::string& text) const {
        return std::string{*text_}.replace(begin, end - begin, text);
    }

    [[nodiscard]] std::string added_to(const toml::table& table, const std::string& entry) const {
        const toml::source_position start = table.source().begin;
        if (table.is_inline()) {
            const std::size_t inside = offset_of(start) + 1;
            return splice(inside, inside, fmt::format(" {}{}", entry, table.empty() ? " " : ","));
        }
        const std::size_t below = offset_of({&table == &table_ ? 1 : start.line + 1, 1});
        return splice(below, below, entry + '\n');
    }

    [[nodiscard]] std::optional<std::string> first_that_gives(const std::vector<std::string>& edits,
                                                              const toml::node* value) const {
        const toml::table wanted = changed(table_, names_, value);
        for (const std::string& edit : edits) {
            if (auto table = parsed(edit); table && table->prune() == wanted) return edit;
        }
        return std::nullopt;
    }

    const std::string* text_;
    toml::table table_;
    std::vector<std::string> names_;
};

// `2` is a number and `15m` is text. `01:30:00` must be text too, although TOML reads it as a time.
std::string spelling_of(std::string_view value) {
    const auto line = parsed(fmt::format("value = {}", value));
    const toml::node* node = line && line->size() == 1 ? line->get("value") : nullptr;
    // TOML would drop whatever follows a `#` as a comment.
    const bool is_whole =
        value.find('#') == std::string_view::npos || parsed(fmt::format("value = [{}]", value));
    const bool is_toml = node != nullptr && is_whole && !node->is_time() && !node->is_date();
    return is_toml ? std::string{value} : to_json(std::string{value});
}

}  // namespace

std::string with_setting(const std::string& text, std::string_view path, std::string_view key,
                         std::optional<std::string_view> value) {
    auto table = parsed(text);
    if (!table) parse_config(text, path);  // This throws, and names the line.
    const std::string lines = text.empty() || text.ends_with('\n') ? text : text + '\n';
    const Editor editor{lines, std::move(table).value(), names_in(key)};
    const auto edited = value ? editor.set(spelling_of(*value)) : editor.unset();
    if (!edited) {
        throw Error{
            ErrorKind::refused,
            fmt::format("{} is written in a way that this command cannot change", in_quotes(key)),
            fmt::format("edit {}, and run 'rmgr config reload'", printable(path))};
    }
    try {
        parse_config(*edited, "");
    } catch (const Error&) {
        // If the file was already invalid, this reports that problem with its line.
        parse_config(text, path);

        throw;
    }
    return *edited;
}

}  // namespace rmgr
