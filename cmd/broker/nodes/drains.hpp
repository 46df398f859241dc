// `resource drain` and `resource undrain`.
#pragma once

#include <optional>
#include <string>

#include "cmd/broker/books/books.hpp"
#include "core/messages/resources.hpp"

namespace rmgr {

// Returns what it was about, in words.
std::string change_drain(Books& books, const message::DrainChange& request);

// Not set if nothing is drained.
std::optional<Drain> drain_of(const Node& node);

}  // namespace rmgr
