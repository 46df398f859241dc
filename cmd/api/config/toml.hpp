// The TOML library. Its functions are inline, so every file must configure it alike.
#pragma once

// NOLINTBEGIN(*-macro-usage): the library's own switches
#define TOML_ENABLE_FORMATTERS 0
// It asserts what a typo such as `[$name]` makes false, just before it would report that typo.
#define TOML_ASSERT(condition) static_cast<void>(0)
// NOLINTEND(*-macro-usage)

#include <toml++/toml.h>
