// What the targets share. Each defines `fuzz`, and aborts on a finding.
#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <source_location>
#include <span>
#include <string>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "exec/system/system.hpp"

void fuzz(const std::string& input);

// NOLINTNEXTLINE(readability-identifier-naming,misc-definitions-in-headers): libFuzzer's entry
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const std::span raw{data, size};
    fuzz({raw.begin(), raw.end()});
    return 0;
}

inline void require(bool holds, std::source_location where = std::source_location::current()) {
    if (holds) return;
    std::fprintf(stderr, "%s:%u does not hold\n", where.file_name(), where.line());
    std::abort();
}

// A refusal must be an Error, and safe to show in a terminal.
bool is_accepted(const auto& read) {
    try {
        read();
        return true;
    } catch (const rmgr::Error& error) {
        require(rmgr::printable(error.line()) == error.line());
        return false;
    }
}

// For a parser that takes only a path or a descriptor.
struct MemoryFile {
    explicit MemoryFile(const std::string& content) { require(rmgr::write_all(fd.get(), content)); }

    rmgr::UniqueFd fd{::memfd_create("input", MFD_CLOEXEC)};
    std::string path = "/proc/self/fd/" + std::to_string(fd.get());
};
