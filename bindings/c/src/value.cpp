#include "value.hpp"

#include <charconv>
#include <cstring>

// NOLINTBEGIN(*-reinterpret-cast): to and from the opaque type

using librmgr::Json;

namespace {

const Json* child_of(const Json& parent, std::string_view step) {
    if (parent.is_array()) {
        std::size_t index = 0;
        const auto [end, error] = std::from_chars(step.begin(), step.end(), index);
        const bool exists = error == std::errc{} && end == step.end() && index < parent.size();
        return exists ? &parent[index] : nullptr;
    }
    const auto found = parent.find(step);
    return found == parent.end() ? nullptr : &*found;
}

const Json* find(const rmgr_value* value, const char* path) {
    const auto* json = reinterpret_cast<const Json*>(value);
    for (std::string_view rest = path != nullptr ? path : ""; json != nullptr && !rest.empty();) {
        const std::string_view step = rest.substr(0, rest.find('.'));
        json = child_of(*json, step);
        rest.remove_prefix(std::min(step.size() + 1, rest.size()));
    }
    return json;
}

}  // namespace

rmgr_value* librmgr::new_value(Json json) {
    return reinterpret_cast<rmgr_value*>(new Json(std::move(json)));
}

const char* rmgr_text(const rmgr_value* value, const char* path) {
    const Json* json = find(value, path);
    return json != nullptr && json->is_string() ? json->get_ptr<const std::string*>()->c_str()
                                                : nullptr;
}

int64_t rmgr_integer(const rmgr_value* value, const char* path) {
    const Json* json = find(value, path);
    if (json != nullptr && json->is_boolean()) return json->get<bool>() ? 1 : 0;
    return json != nullptr && json->is_number() ? json->get<int64_t>() : -1;
}

double rmgr_number(const rmgr_value* value, const char* path) {
    const Json* json = find(value, path);
    return json != nullptr && json->is_number() ? json->get<double>() : -1;
}

size_t rmgr_size(const rmgr_value* value, const char* path) {
    const Json* json = find(value, path);
    return json != nullptr && json->is_array() ? json->size() : 0;
}

const rmgr_value* rmgr_at(const rmgr_value* value, const char* path, size_t index) {
    if (index >= rmgr_size(value, path)) return nullptr;
    return reinterpret_cast<const rmgr_value*>(&(*find(value, path))[index]);
}

char* rmgr_json(const rmgr_value* value, const char* path) {
    try {
        const Json* json = find(value, path);
        return json != nullptr ? ::strdup(librmgr::line_of(*json).c_str()) : nullptr;
    } catch (const std::bad_alloc&) {
        return nullptr;
    }
}

void rmgr_free(rmgr_value* value) {
    delete reinterpret_cast<Json*>(value);
}

// NOLINTEND(*-reinterpret-cast)
