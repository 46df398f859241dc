#include "cmd/compat/htcondor/query.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "cmd/cli/output/print.hpp"
#include "cmd/compat/common/changes.hpp"
#include "cmd/compat/htcondor/values.hpp"
#include "cmd/io/notice.hpp"
#include "core/base/text.hpp"

namespace rmgr::compat::htcondor {
namespace {

constexpr std::string_view common_options =
    "af* autof|ormat* con|straint= f|ormat== l|ong js|on at|tributes= p|ool= n|ame= w|ide deb|ug";

void align(std::vector<Words>& rows) {
    for (std::size_t column = 0; column < rows.front().size(); ++column) {
        std::size_t width = 0;
        for (const Words& row : rows) width = std::max(width, row[column].size());
        for (Words& row : rows) row[column].resize(width, ' ');
    }
}

std::string with_escapes(std::string_view format) {
    std::string text;
    for (std::size_t next = 0; next < format.size(); ++next) {
        const std::size_t escape = format[next] == '\\' && next + 1 < format.size()
                                       ? std::string_view{"nt\\"}.find(format[next + 1])
                                       : std::string_view::npos;
        text +=
            escape == std::string_view::npos ? format[next] : std::string_view{"\n\t\\"}[escape];
        next += escape == std::string_view::npos ? 0 : 1;
    }
    return text;
}

Value printable_value(const Value& value) {
    const auto* text = std::get_if<std::string>(&value);
    return text != nullptr ? Value{printable(*text)} : value;
}

std::string json_of(const Value& value) {
    if (value == Value{}) return "null";
    return std::holds_alternative<bool>(value) || std::holds_alternative<double>(value)
               ? value.text()
               : to_json(plain_text(value));
}

}  // namespace

DashSyntax syntax_for(std::string_view known) {
    return {.used = known,
            .unknown = "unrecognized argument",
            .manual = "docs/reference/htcondor.md",
            .is_lenient = true};
}

TargetInstance target_for(Arguments arguments, const GivenOptions& options) {
    if (const auto pool = options.value("pool"); pool && pool->find('/') != std::string::npos)
        arguments.options["instance"] = {*pool};
    return TargetInstance{arguments};
}

Query::Query(const Arguments& arguments, std::string_view known) : own_{arguments.options} {
    const std::string all_known = fmt::format("{} {}", known, common_options);
    operands = read_among_operands(arguments.operands, syntax_for(all_known));
    for (const GivenOption& given : all()) {
        if (given.name == "af" || given.name == "autoformat") {
            letters_ = given.suffix;
            for (const std::string& word : given.values)
                columns_.push_back({word, expression_of(word)});
        } else if (given.name == "format") {
            const std::string format = with_escapes(given.values.front());
            columns_.push_back({"", expression_of(given.value()), format});
        } else if (given.name == "constraint") {
            constraints_.push_back(expression_of(given.value()));
        }
    }
}

bool Query::passes(const Ad& ad) const {
    return std::ranges::all_of(constraints_, [&](const Expression& constraint) {
        return ad.evaluate(constraint) == Value{true};
    });
}

std::string Query::automatic(const std::vector<Ad>& ads) const {
    const auto has_letter = [&](char letter) {
        return letters_->find(letter) != std::string::npos;
    };
    std::vector<Words> rows;
    if (has_letter('h') && !ads.empty()) {
        rows.emplace_back(has_letter('j') ? 1 : 0, " ID");
        for (const Column& column : columns_) rows.back().push_back(column.label);
    }
    for (const Ad& ad : ads) {
        Words& row = rows.emplace_back();
        if (has_letter('j'))
            row.push_back(fmt::format(fmt::runtime(has_letter('h') ? "{:>4}.{:<3}" : "{}.{}"),
                                      ad.text("ClusterId"), ad.text("ProcId")));
        for (const Column& column : columns_) {
            const Value value = printable_value(ad.evaluate(column.expression));
            row.push_back(
                (has_letter('l') ? column.label + " = " : "") +
                (has_letter('V') || has_letter('r') ? literal_of(value) : plain_text(value)));
        }
    }
    if (has_letter('h') && !rows.empty()) align(rows);
    std::string separator = has_letter(',') ? ", " : " ";
    if (has_letter('n')) separator = "\n";
    if (has_letter('t')) separator = "\t";
    std::string text;
    for (const Words& row : rows)
        text += fmt::format("{}{}\n", has_letter('g') ? "\n" : "", join(row, separator));
    return text;
}

std::string Query::whole(const Ad& ad) const {
    const Words wanted = loose_items(lower_case(value("attributes").value_or("")));
    Words lines;
    for (const auto& [name, value] : ad.all()) {
        if (allows(wanted, lower_case(name)))
            lines.push_back(has("json")
                                ? fmt::format("  {}: {}", to_json(name), json_of(value))
                                : printable(fmt::format("{} = {}", name, literal_of(value))));
    }
    return has("json") ? fmt::format("{{\n{}\n}}\n", join(lines, ",\n"))
                       : join(lines, "\n") + "\n\n";
}

bool Query::print(const std::vector<Ad>& ads) const {
    Words parts;
    if (has("long") || has("json")) {
        std::ranges::transform(ads, std::back_inserter(parts),
                               [&](const Ad& ad) { return whole(ad); });
    } else if (letters_) {
        parts = {automatic(ads)};
    } else if (columns_.empty()) {
        return false;
    }
    for (const Ad& ad : parts.empty() ? std::span{ads} : std::span<const Ad>{}) {
        for (const Column& column : columns_) {
            if (const Value value = printable_value(ad.evaluate(column.expression));
                value != Value{})
                parts.push_back(formatted(column.format.value_or(""), value));
        }
    }
    cli::print(has("json") && !parts.empty() ? fmt::format("[\n{}]\n", join(parts, ",\n"))
                                             : join(parts, ""));
    return true;
}

JobName::JobName(const std::string& word) : cluster(parse_integer(word.substr(0, word.find('.')))) {
    if (!cluster) user = word.substr(0, word.find('@'));
    if (!cluster || word.find('.') == std::string::npos) return;
    process = parse_integer(word.substr(word.find('.') + 1));
    if (process < 0 || process > highest_task)
        throw Error{ErrorKind::usage, in_quotes(word) + " is not a job id",
                    "write it like 12 or 12.0"};
}

bool JobName::narrow(Client& client, Selector& select) const {
    if (!cluster) {
        select.user = user;
        return true;
    }
    const auto job = find_job(client, *cluster);
    if (!job || !job->array || !process)
        return job && process.value_or(0) == 0 && add_to(select, *job);
    return add_to(select, *job, Numbering::parse(std::to_string(*process)));
}

int failure(std::string_view text) {
    write_all(STDERR_FILENO, fmt::format("\n{}\n", printable(text)));
    return exit_refused;
}

}  // namespace rmgr::compat::htcondor
