// Turns the variables that carry a job's script into a file in memory, which its first process
// finds on `script_descriptor`. Nothing is written to a disk, so nothing has to be removed.
#pragma once

#include <string_view>
#include <vector>

namespace rmgr {

class ScriptFile {
public:
    // Takes those variables out of `environment`, which ends with a null pointer.
    explicit ScriptFile(std::vector<char*>& environment);

    // Runs between clone and exec, when only the standard streams are open, and allocates nothing.
    // On failure it leaves the cause in errno.
    [[nodiscard]] bool open() const;

private:
    std::vector<std::string_view> parts_;
};

}  // namespace rmgr
