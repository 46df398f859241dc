// The FNV-1a hash. Its results are stored, so it must not change. It is not a cryptographic hash.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace rmgr {

constexpr std::uint64_t fnv_basis = 0xcbf29ce484222325;
constexpr std::uint64_t fnv_prime = 0x100000001b3;

constexpr std::uint64_t fnv_hash(std::string_view bytes, std::uint64_t hash = fnv_basis) {
    for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * fnv_prime;
    return hash;
}

// Returns the hash as 16 hexadecimal digits.
inline std::string fingerprint(std::string_view bytes) {
    return fmt::format("{:016x}", fnv_hash(bytes));
}

}  // namespace rmgr
