// A packed form of the part of a job record that a table shows. In a listing of thousands of jobs,
// JSON would cost more than everything else together.
#pragma once

#include <string>
#include <string_view>

#include "core/job/record.hpp"

namespace rmgr {

void append_brief(std::string& bytes, const JobRecord& job);
// Removes one record from the front of `bytes`. The other fields of `job` keep their values.
void take_brief(std::string_view& bytes, JobRecord& job);

}  // namespace rmgr
