// How a database that an earlier version wrote is brought to this version's format.
#pragma once

#include <array>
#include <cstdint>
#include <iterator>
#include <span>
#include <string_view>

namespace rmgr {

class Database;

// The first script takes format 1 to format 2, and so on; one that was released never changes.
// Whatever an earlier version could not read needs a script, if only an empty one: a new column,
// but also a new state, reason or event. Change schema.cpp to match, and run tests/promises/freeze.
constexpr std::array<std::string_view, 0> migrations{};

constexpr std::int64_t schema_version = 1 + std::ssize(migrations);

// Runs the scripts that the database has not had yet: all of them or, if it throws, none.
void migrate(Database& database, std::span<const std::string_view> scripts = migrations);

}  // namespace rmgr
