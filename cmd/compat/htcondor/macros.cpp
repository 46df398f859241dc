#include "cmd/compat/htcondor/macros.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <random>

#include "cmd/cli/output/print.hpp"
#include "cmd/compat/common/target_instance.hpp"
#include "cmd/compat/htcondor/values.hpp"
#include "core/base/text.hpp"
#include "exec/system/system.hpp"

namespace rmgr::compat::htcondor {
namespace {

constexpr int deepest_macro = 64;  // Each level of macros counts twice.
constexpr std::size_t longest_value = mib;
// Macros that double each other could take for ever, so the work is limited. Its unit is one byte.
constexpr std::int64_t work_per_step = 100;
constexpr std::int64_t most_work = 1'000'000'000;
constexpr std::int64_t most_work_per_value = 20'000'000;
constexpr double largest_integer = 9e15;
constexpr std::string_view key_letters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.";

Error too_long() {
    return {ErrorKind::usage, "the macros expand to too much text",
            fmt::format("the limit is {} for a value", format_size(longest_value))};
}

std::int64_t random_below(std::int64_t end) {
    std::random_device source;
    return std::uniform_int_distribution<std::int64_t>{0,
                                                       std::max<std::int64_t>(end, 1) - 1}(source);
}

// Implements the letters of `$F`.
std::string parts_of(std::string_view letters, const std::string& value) {
    const auto has = [&](char letter) { return letters.find(letter) != std::string_view::npos; };
    std::filesystem::path path = unquoted(value);
    if (has('f') && !path.empty()) path = std::filesystem::absolute(path);
    std::string text = letters.find_first_of("pdnx") == std::string_view::npos ? path.string() : "";
    if ((has('p') || has('d')) && path.has_parent_path()) {
        text = has('p') ? path.parent_path() : path.parent_path().filename();
        if (!text.ends_with('/') && (!has('b') || has('n') || has('x'))) text += '/';
    }
    if (has('n')) text += path.stem();
    if (has('x') && path.has_extension())
        text += path.extension().string().substr(has('b') && !has('n') ? 1 : 0);
    return has('q') ? fmt::format("{0}{1}{0}", has('a') ? '\'' : '"', text) : text;
}

std::string substring(const std::string& text, std::int64_t start, std::int64_t length) {
    start =
        std::clamp<std::int64_t>(start < 0 ? start + std::ssize(text) : start, 0, std::ssize(text));
    if (length < 0) length = std::max<std::int64_t>(std::ssize(text) - start + length, 0);
    return text.substr(static_cast<std::size_t>(start), static_cast<std::size_t>(length));
}

}  // namespace

class Macros::DepthGuard {
public:
    DepthGuard(Macros& macros, std::size_t bytes) : macros_(&macros) {
        if (macros.depth_ == 0) macros.value_limit_ = macros.work_ + most_work_per_value;
        macros.work_ += work_per_step + static_cast<std::int64_t>(bytes);
        if (macros.work_ > std::min(most_work, macros.value_limit_)) throw too_long();
        if (macros.depth_ == deepest_macro)
            throw Error{ErrorKind::usage, "the macros are nested too deeply",
                        "check whether two of them refer to each other"};
        ++macros.depth_;
    }
    DepthGuard(const DepthGuard&) = delete;
    DepthGuard& operator=(const DepthGuard&) = delete;
    ~DepthGuard() { --macros_->depth_; }

private:
    Macros* macros_;
};

// Only the macro's own name is expanded at once, so that `x = $(x) more` appends.
void Macros::define(std::string_view key, std::string_view text, const std::string& place) {
    const std::string name =
        key.starts_with('+') ? fmt::format("MY.{}", key.substr(1)) : std::string{key};
    Definition& definition = table_[lower_case(name)];
    const std::string self = fmt::format("$({})", lower_case(name));
    const std::string searched = lower_case(text);
    std::string whole;
    std::size_t copied = 0;
    for (std::size_t found = 0; (found = searched.find(self, copied)) != std::string::npos;
         copied = found + self.size()) {
        (whole += text.substr(copied, found - copied)) += definition.text;
        if (whole.size() > longest_value) throw too_long();
    }
    whole += text.substr(copied);
    const DepthGuard counted{*this, whole.size()};
    definition = {name, std::move(whole), place};
}

void Macros::set_data(std::string_view key, std::string value) {
    table_[lower_case(key)] = {
        .key = std::string{key}, .text = std::move(value), .is_data = true, .is_used = true};
}

const Macros::Definition* Macros::find(std::string_view key) {
    const auto found = table_.find(key);
    if (found == table_.end()) return nullptr;
    found->second.is_used = true;
    return &found->second;
}

std::optional<std::string> Macros::value_of(std::string_view name) {
    const std::string key = lower_case(trim(name));
    if (const Definition* found = find(key))
        return found->is_data ? found->text : expand(found->text);
    if (key == "cluster" || key == "clusterid") return std::to_string(cluster_());
    if (key == "jobid") return expand("$(Cluster).$(Process)");
    if (key == "dollar") return "$";
    if (key == "submit_time") return std::to_string(seconds_of(wall_time()));
    if (key == "year" || key == "month" || key == "day")
        return local_time(wall_time(),
                          std::array{"%Y", "%m", "%d"}.at(std::string_view{"ymd"}.find(key[0])));
    return std::nullopt;
}

std::string Macros::compute(std::string_view function, const std::string& inside) {
    Words items;
    for (const std::string_view item : split(inside, ',')) items.emplace_back(trim(item));
    // The first argument may be the name of a macro.
    const auto first = [&] { return value_of(items.front()).value_or(items.front()); };
    const auto number = [&](std::size_t index, std::int64_t otherwise) {
        return index < items.size() ? integer(items[index]) : otherwise;
    };
    if (function == "SUBSTR")
        return substring(value_of(items.front()).value_or(""), number(1, 0),
                         number(2, longest_value));
    if (function == "RANDOM_INTEGER") {
        const std::int64_t step = std::max<std::int64_t>(number(2, 1), 1);
        return std::to_string(number(0, 0) +
                              (step * random_below(((number(1, 0) - number(0, 0)) / step) + 1)));
    }
    if (function.ends_with("CHOICE")) {
        std::int64_t index = function == "CHOICE" ? integer(first()) : 0;
        if (function == "CHOICE") items.erase(items.begin());
        if (items.size() == 1) items = list_items(first());
        if (function != "CHOICE") index = random_below(std::ssize(items));
        if (index < 0 || index >= std::ssize(items))
            throw Error{ErrorKind::usage,
                        fmt::format("${}({}) has no item {}", function, printable(inside), index)};
        return items[static_cast<std::size_t>(index)];
    }
    if (function == "EVAL") return plain_text(evaluate(value_of(inside).value_or(inside)));
    const Value value =
        function == "INT" ? static_cast<double>(integer(first())) : evaluate(first());
    return items.size() > 1 ? formatted(items[1], value) : plain_text(value);
}

// Returns nothing if the text only looks like a call.
std::optional<std::string> Macros::call(std::string_view function, const std::string& inside) {
    const std::string name = inside.substr(0, inside.find(':'));
    const std::string otherwise = inside.substr(std::min(name.size() + 1, inside.size()));
    if (function.empty())
        return is_key(name) ? std::optional{value_of(name).value_or(otherwise)} : std::nullopt;
    if (function == "ENV") return variable(name.c_str()).value_or(otherwise);
    if (function == "BASENAME" || function == "DIRNAME")
        return parts_of(function == "DIRNAME" ? "p" : "nx", value_of(inside).value_or(""));
    if (function.starts_with('F') &&
        function.find_first_not_of("fpduwnxbqa", 1) == std::string_view::npos)
        return parts_of(function.substr(1), value_of(inside).value_or(""));
    if (std::ranges::count(name_list("INT", "REAL", "STRING", "EVAL", "SUBSTR", "CHOICE",
                                     "RANDOM_CHOICE", "RANDOM_INTEGER"),
                           function) > 0)
        return compute(function, inside);
    return std::nullopt;
}

std::string Macros::expand(std::string_view text) {
    const DepthGuard guard{*this, text.size()};
    std::string result;
    for (std::size_t dollar = text.find('$'); dollar != std::string_view::npos;
         dollar = text.find('$')) {
        result += text.substr(0, dollar);
        text.remove_prefix(dollar);
        const std::size_t open = text.find_first_not_of(key_letters, 1);
        const std::size_t close = open < text.size() && text[open] == '('
                                      ? closing_bracket(text, open)
                                      : std::string_view::npos;
        const DepthGuard step{
            *this, open < text.size() && text[open] == '(' ? std::min(close, text.size()) : 0};
        if (close == std::string_view::npos) {
            // `$$(...)` is expanded later, when the job has a machine.
            const std::size_t plain = text.starts_with("$$") ? 2 : 1;
            result += text.substr(0, plain);
            text.remove_prefix(plain);
            continue;
        }
        const std::string inside = expand(text.substr(open + 1, close - open - 1));
        const std::string part =
            call(text.substr(1, open - 1), inside)
                .value_or(fmt::format("{}{})", text.substr(0, open + 1), inside));
        work_ += std::ssize(part);
        result += part;
        if (result.size() > longest_value) throw too_long();
        text.remove_prefix(close + 1);
    }
    return result += text;
}

std::optional<Value> Macros::attribute(std::string_view name) {
    if (name.starts_with("my.")) name.remove_prefix(3);
    const Definition* own = find(fmt::format("my.{}", name));
    if (own == nullptr && name.starts_with("request"))
        own = find(fmt::format("request_{}", name.substr(7)));
    if (own == nullptr && name.starts_with("request")) own = find(name);
    if (own != nullptr) {
        const std::string text = own->is_data ? own->text : expand(own->text);
        if (const auto size = size_in(text, name == "requestdisk" ? kib : mib);
            size && name.starts_with("request"))
            return *size;
        return trim(text).empty() ? Value{} : evaluate(text);
    }
    if (name == "clusterid" || name == "procid")
        return static_cast<double>(parse_integer(value_of(name).value_or("")).value_or(0));
    if (name == "requestcpus") return 1.0;
    if (name == "owner") return own_user_name();
    if (name == "currenttime") return static_cast<double>(seconds_of(wall_time()));
    return std::nullopt;
}

Value Macros::evaluate(std::string_view text) {
    const DepthGuard guard{*this, 10 * text.size()};
    const Expression expression{text, Expression::Numbers::integers};
    Attributes known;
    for (const std::string& name : expression.names()) {
        if (!known.contains(name)) known.emplace(name, attribute(name).value_or(Value{}));
    }
    return expression.evaluate(known);
}

std::int64_t Macros::integer(std::string_view text) {
    const Value value = evaluate(text);
    const double* number = std::get_if<double>(&value);
    if (number == nullptr || std::abs(*number) > largest_integer)
        throw Error{ErrorKind::usage, in_quotes(text) + " does not evaluate to a number"};
    return static_cast<std::int64_t>(*number);
}

bool is_key(std::string_view word) {
    return !word.empty() && word.find_first_not_of(key_letters) == std::string_view::npos;
}

std::size_t closing_bracket(std::string_view text, std::size_t open) {
    for (int depth = 0; open < text.size(); ++open) {
        if (text[open] == '(') ++depth;
        if (text[open] == ')' && --depth == 0) return open;
    }
    return std::string_view::npos;
}

}  // namespace rmgr::compat::htcondor
