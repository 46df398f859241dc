// Turns an HTTP request into an operation of the public protocol. The OpenAPI document is the table
// of routes: its operationId names the operation, unless the path does, and its parameters are the
// keys.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "cmd/io/json_document.hpp"
#include "cmd/web/http/request.hpp"

namespace rmgr::web {

struct Call {
    std::string op;
    std::map<std::string, std::string, std::less<>> keys;  // Each value is JSON.

    [[nodiscard]] bool is_set(std::string_view flag) const;
    // Adds those members of `object` that the call does not have yet.
    void default_to(JsonValue object);
    [[nodiscard]] std::string line() const;
};

class Routes {
public:
    explicit Routes(std::string_view openapi) : document_(openapi) {}

    // Throws if there is no such route, or if the request does not fit it.
    [[nodiscard]] Call translate(const HttpRequest& request) const;

private:
    [[nodiscard]] JsonValue resolved(JsonValue value) const;
    [[nodiscard]] std::vector<JsonValue> query_parameters(JsonValue operation) const;
    void add_query(Call& call, JsonValue operation, const HttpRequest& request) const;

    JsonDocument document_;
};

}  // namespace rmgr::web
