// Makes a pipeline fail when one of its stages does, unless that stage was only cut off because its
// reader had stopped. Bash's own `pipefail` cannot tell these apart, and would also change what
// sourced files do, so a check is written after each pipeline of the line. A pipeline that is asked
// as a question, such as the condition of an `if`, keeps bash's answer.
#pragma once

#include <string>
#include <string_view>

namespace rmgr {

// The line that bash is given. It is `line` itself if that sets pipefail, reads PIPESTATUS, or was
// not understood.
std::string with_pipeline_checks(std::string_view line);

}  // namespace rmgr
