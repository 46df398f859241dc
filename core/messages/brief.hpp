// The part of a job's record that a table shows, packed. For a listing of thousands, JSON would
// cost more than everything else together.
#pragma once

#include <string>
#include <string_view>

#include "core/job/record.hpp"

namespace rmgr {

void append_brief(std::string& bytes, const JobRecord& job);
// Takes one from the front of `bytes`, and leaves the other fields of `job` as they were.
void take_brief(std::string_view& bytes, JobRecord& job);

}  // namespace rmgr
