#include "cmd/web/routing/routes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>

#include "cmd/api/options/option_values.hpp"
#include "cmd/io/json.hpp"
#include "cmd/web/http/response.hpp"
#include "cmd/web/routing/json_text.hpp"
#include "core/base/text.hpp"
#include "core/messages/jobs.hpp"

namespace rmgr::web {
namespace {

std::string_view text_at(JsonValue object, std::string_view key) {
    return object.member(key).value().text();
}

std::string number_from(const std::string& text) {
    if (const auto whole = parse_integer(text)) return to_json(*whole);
    double number = 0;
    const char* end = std::to_address(text.end());
    const auto [stop, problem] = std::from_chars(text.data(), end, number);
    if (problem != std::errc{} || stop != end || !std::isfinite(number))
        throw Error{ErrorKind::usage, in_quotes(text) + " is not a number", "write it like 10"};
    return to_json(number);
}

// This only converts the type. The broker validates the value.
void add_value(Call& call, const std::string& key, std::string_view type, const std::string& text) {
    std::string& json = call.keys[key];
    if (type == "array") {
        if (!json.empty()) json.back() = ',';
        json += fmt::format("{}{}]", json.empty() ? "[" : "", to_json(text));
    } else if (type == "boolean") {
        json = to_json(parse_switch(text));
    } else {
        json = type == "string" ? to_json(text) : number_from(text);
    }
}

void add_body(Call& call, const std::string& body) {
    if (trim(body).empty()) return;
    const JsonDocument document{body};
    if (!document.root().is_object())
        throw Error{ErrorKind::protocol, "the body is not a JSON object", "write it like {…}"};
    for (const JsonValue member : document.root().members()) {
        const std::string_view key = member.key();
        if (key == "op" || key == "tag" || call.keys.contains(key)) {
            throw Error{ErrorKind::usage, "the body cannot have the key " + in_quotes(key),
                        "the route already gives it"};
        }
    }
    call.default_to(document.root());
}

// Returns a call with the id and the operation from the path, if the path matches the route.
std::optional<Call> match(JsonValue route, const HttpRequest& request) {
    const std::vector<std::string_view> pattern = split(route.key().substr(1), '/');
    if (pattern.size() != request.path.size()) return std::nullopt;
    Call call;
    for (std::size_t index = 0; const std::string& segment : request.path) {
        const std::string_view wanted = pattern[index++];
        if (wanted == "{id}" && !segment.empty()) {
            call.keys["id"] = to_json(segment);
        } else if (wanted == "{op}") {
            if (!from_name<message::Action>(segment)) return std::nullopt;
            call.op = segment;
            // An operation that changes jobs takes a list of ids.
            if (const auto id = call.keys.extract("id")) call.keys["ids"] = '[' + id.mapped() + ']';
        } else if (wanted != segment) {
            return std::nullopt;
        }
    }
    return call;
}

}  // namespace

bool Call::is_set(std::string_view flag) const {
    const auto found = keys.find(flag);
    return found != keys.end() && found->second == "true";
}

void Call::default_to(JsonValue object) {
    for (const JsonValue member : object.members()) {
        if (!member.is_null()) keys.try_emplace(std::string{member.key()}, json_text(member));
    }
}

std::string Call::line() const {
    std::string text = R"({"op":)" + to_json(op);
    for (const auto& [key, json] : keys) text += fmt::format(",{}:{}", to_json(key), json);
    return text + "}\n";
}

JsonValue Routes::resolved(JsonValue value) const {
    const auto reference = value.member("$ref");
    if (!reference) return value;
    value = document_.root();
    for (const std::string_view key : split(reference->text().substr(2), '/'))
        value = value.member(key).value();
    return value;
}

std::vector<JsonValue> Routes::query_parameters(JsonValue operation) const {
    std::vector<JsonValue> found;
    const auto listed = operation.member("parameters");
    if (!listed) return found;
    for (const JsonValue entry : listed->elements()) {
        if (text_at(resolved(entry), "in") == "query") found.push_back(resolved(entry));
    }
    return found;
}

void Routes::add_query(Call& call, JsonValue operation, const HttpRequest& request) const {
    std::map<std::string_view, std::string_view> types;
    std::vector<std::string_view> known;
    for (const JsonValue parameter : query_parameters(operation)) {
        known.push_back(text_at(parameter, "name"));
        types[known.back()] = text_at(parameter.member("schema").value(), "type");
    }
    std::set<std::string_view> seen;
    for (const auto& [key, text] : request.query) {
        if (!types.contains(key)) {
            const auto meant = nearest(key, known);
            throw Error{ErrorKind::usage, "this route has no parameter " + in_quotes(key),
                        meant ? fmt::format("did you mean '{}'?", *meant)
                              : "/v1/openapi.json lists them; a POST takes its keys as JSON"};
        }
        if (types[key] != "array" && !seen.insert(key).second)
            throw Error{ErrorKind::usage, in_quotes(key) + " is given twice", "it takes one value"};
        try {
            add_value(call, key, types[key], text);
        } catch (const Error& error) {
            throw Error{error.kind(), fmt::format("{}: {}", key, error.what()), error.hint()};
        }
    }
}

Call Routes::translate(const HttpRequest& request) const {
    const std::string path = in_quotes('/' + join(request.path, "/"));
    for (const JsonValue route : document_.root().member("paths").value().members()) {
        std::optional<Call> call = match(route, request);
        if (!call) continue;
        const auto operation = route.member(lower_case(request.method));
        if (!operation) {
            std::vector<std::string> methods;
            if (route.member("get")) methods.emplace_back("GET");
            if (route.member("post")) methods.emplace_back("POST");
            throw HttpError{405,
                            {ErrorKind::usage, fmt::format("{} takes no {}", path, request.method),
                             "use " + join(methods, " or ")},
                            {{"Allow", join(methods, ", ")}}};
        }
        if (call->op.empty()) call->op = text_at(*operation, "operationId");
        add_query(*call, *operation, request);
        if (operation->member("requestBody")) add_body(*call, request.body);
        return std::move(*call);
    }
    throw Error{ErrorKind::not_found, "there is no route " + path, "/v1/openapi.json lists them"};
}

}  // namespace rmgr::web
