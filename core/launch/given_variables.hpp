// What is kept of the variables that a job's options set, once their values have been erased.
//
// Each record is NAME=SALT:CHECKSUM, or NAME= for an empty value, or only NAME if nothing is known
// of the value. The checksum has 16 bits, which is enough to notice a mistake, and too few to tell
// a password from the other guesses that match it.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace rmgr {

constexpr std::size_t salt_bytes = 8;

// Each entry is NAME=VALUE, and the last of a name counts. The salts are derived from `seed`, which
// must be random.
std::vector<std::string> records_of_variables(std::span<const std::string> entries,
                                              std::string_view seed);

// False if the record shows that the job was given another value.
bool may_be_given_value(std::string_view record, std::string_view value);

}  // namespace rmgr
