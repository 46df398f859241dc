// Includes the TOML library. Its functions are inline, so every file must configure it the same
// way.
#pragma once

// NOLINTBEGIN(*-macro-usage): the library's own switches
#define TOML_ENABLE_FORMATTERS 0
// A typo such as `[$name]` fails one of the library's assertions before the library can report it.
#define TOML_ASSERT(condition) static_cast<void>(0)
// NOLINTEND(*-macro-usage)

#include <toml++/toml.h>
