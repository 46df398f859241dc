#include "core/launch/given_variables.hpp"

#include <fmt/core.h>

#include "core/base/hash.hpp"
#include "core/launch/environment.hpp"

namespace rmgr {
namespace {

std::string checksum_of(std::string_view value, std::string_view salt) {
    std::uint64_t hash = fnv_hash(value, fnv_hash(salt));
    hash ^= hash >> 32U;
    hash ^= hash >> 16U;
    return fmt::format("{}:{:04x}", salt, hash & 0xffffU);
}

}  // namespace

std::vector<std::string> records_of_variables(std::span<const std::string> entries,
                                              std::string_view seed) {
    std::vector<std::string> records;
    set_variables(records, entries);
    for (std::string& record : records) {
        const std::size_t start = variable_name(record).size() + 1;
        if (start >= record.size()) continue;
        const std::string prefix = record.substr(0, start);
        const std::string salt = fmt::format("{:08x}", fnv_hash(prefix, fnv_hash(seed)) >> 32U);
        const std::string checksum = checksum_of(record.substr(start), salt);
        record.resize(start);
        record += checksum;
    }
    return records;
}

bool may_be_given_value(std::string_view record, std::string_view value) {
    const std::size_t equals = record.find('=');
    if (equals == std::string_view::npos) return true;
    const std::string_view kept = record.substr(equals + 1);
    return kept == checksum_of(value, kept.substr(0, kept.find(':')));
}

}  // namespace rmgr
