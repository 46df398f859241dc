#include "cmd/web/routing/json_text.hpp"

#include "cmd/io/json.hpp"

namespace rmgr::web {
namespace {

void append(std::string& out, JsonValue value) {
    JsonWriter writer{out, JsonWriter::Nulls::write};
    if (value.is_text()) {
        writer.write(value.text());
    } else if (value.is_null()) {
        out += "null";
    } else if (const bool is_object = value.is_object(); is_object || value.is_list()) {
        out += is_object ? '{' : '[';
        const char* separator = "";
        for (const JsonValue child : is_object ? value.members() : value.elements()) {
            out += std::exchange(separator, ",");
            if (is_object) {
                writer.write(child.key());
                out += ':';
            }
            append(out, child);
        }
        out += is_object ? '}' : ']';
    } else {
        out += value.spelling();
    }
}

}  // namespace

std::string json_text(JsonValue value) {
    std::string text;
    append(text, value);
    return text;
}

}  // namespace rmgr::web
