#include "exec/cgroup/cpuset_v1.hpp"

#include <fcntl.h>

#include <set>
#include <utility>

#include "core/base/text.hpp"
#include "exec/system/shortage.hpp"

namespace rmgr {
namespace {

// A new cpuset is empty, and its children can use only what it has, so it copies its parent's list.
RangeSet inherit(const std::string& folder, const std::string& what) {
    const std::string list =
        read_file(parent_of(folder) + "/cpuset.effective_" + what).value_or("");
    write_control(folder + "/cpuset." + what, trim(list));
    return RangeSet::from_text(trim(list)).value_or(RangeSet{});
}

}  // namespace

Cpuset1::Cpuset1(std::string folder)
    : folder_(std::move(folder)), cpus_(folder_, "cpuset.cpus"), nodes_(folder_, "cpuset.mems") {
    if (!path_exists(folder_)) create_folder(folder_);
    inherit(parent_of(folder_), "cpus");
    all_nodes_ = inherit(parent_of(folder_), "mems");
    tasks_ = open_control(folder_ + "/tasks", O_WRONLY);
}

void Cpuset1::place(const Placement& placement) {
    // The kernel refuses a node that has no memory.
    const RangeSet nodes = placement.memory_nodes.shared_with(all_nodes_);
    cpus_.set((placement.cpus.empty() ? all_cpus_ : placement.cpus).text());
    nodes_.set((nodes.empty() ? all_nodes_ : nodes).text());
}

void Cpuset1::move_members_in(const CgroupLayout& job) const {
    const UniqueFd procs = open_control(folder_ + "/cgroup.procs", O_WRONLY);
    // Each round catches the processes that were forked during the previous one.
    constexpr int max_rounds = 16;
    for (int round = 0; round < max_rounds; ++round) {
        std::set<pid_t> outside = all_members(job);
        for (const pid_t pid : members_of(folder_)) outside.erase(pid);
        if (outside.empty()) return;
        for (const pid_t pid : outside) {
            if (write_all(procs.get(), std::to_string(pid)) || errno == ESRCH) continue;
            throw_failure("cannot move the job to its cpuset", errno);
        }
    }
}

}  // namespace rmgr
