// Writes parsed JSON back as text.
#pragma once

#include <string>

#include "cmd/io/json_document.hpp"

namespace rmgr::web {

// Returns a part of a document as JSON on one line.
std::string json_text(JsonValue value);

}  // namespace rmgr::web
