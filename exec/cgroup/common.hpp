// Implements the parts of Cgroup that are the same for v1 and v2.
#pragma once

#include <fcntl.h>

#include "core/base/text.hpp"
#include "exec/cgroup/cgroup.hpp"
#include "exec/system/kernel_files.hpp"

namespace rmgr {

class CommonCgroup : public Cgroup {
public:
    [[nodiscard]] Bytes charged() const final {
        return parse_integer(trim(reread(charged_))).value_or(0);
    }

    [[nodiscard]] std::optional<std::int64_t> process_count() const final {
        return parse_integer(trim(reread(pids_current_)));
    }

    [[nodiscard]] std::int64_t refused_forks() const final {
        return keyed_number(reread(pids_events_), "max").value_or(0);
    }

protected:
    // `charge_file` is the file that holds the memory controller's total. Throws.
    CommonCgroup(const CgroupLayout& layout, const char* charge_file)
        : pids_max_(layout.folder_of("pids"), "pids.max", "max") {
        if (const auto pids = layout.folder_of("pids")) {
            pids_events_ = open_control(*pids + "/pids.events", O_RDONLY);
            if (layout.shared) pids_current_ = open_control(*pids + "/pids.current", O_RDONLY);
        }
        if (const auto memory = layout.folder_of("memory"))
            charged_ = open_control(*memory + '/' + charge_file, O_RDONLY);
    }

    void limit_processes(const Limits& limits) { pids_max_.set(process_cap(limits)); }

private:
    Setting pids_max_;
    UniqueFd charged_;
    UniqueFd pids_events_;
    UniqueFd pids_current_;
};

}  // namespace rmgr
