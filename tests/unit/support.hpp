#pragma once

#include <doctest/doctest.h>

#include <ostream>  // doctest prints a string_view through it
#include <string>

#include "core/base/error.hpp"

namespace rmgr {

// The line that the user would see; empty if nothing is thrown.
std::string error_of(const auto& action) {
    try {
        action();
    } catch (const Error& error) {
        return error.line();
    }
    return {};
}

// For comparing: `CHECK(text == Mentions{"part"})` prints both when it fails.
struct Mentions {
    std::string part;

    friend bool operator==(const std::string& text, const Mentions& wanted) {
        return text.find(wanted.part) != std::string::npos;
    }
    friend std::ostream& operator<<(std::ostream& out, const Mentions& wanted) {
        return out << "..." << wanted.part << "...";
    }
};

}  // namespace rmgr
