// Creates a process without copying this one's memory.
#pragma once

#include <sys/mman.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "exec/process/children.hpp"
#include "exec/system/shortage.hpp"

namespace rmgr {

struct ChildTask {
    // Runs in the child, in our memory, so it must not allocate or throw. It returns only if it
    // could not execute a program, with the exit code.
    int (*run)(void* argument) = nullptr;
    void* argument = nullptr;
    // The caller is normally suspended until the child executes a program or ends. A child that may
    // block before that gets a copy of our memory instead, which is slower.
    bool may_block = false;
    bool sibling = false;  // the child gets our parent; not for `clone_child_into`
};

// Both return nothing on failure, with the cause in errno.
std::optional<Child> clone_child(const ChildTask& task);
// ENOSYS means that this kernel, or a container's filter, cannot start a process inside a cgroup.
std::optional<Child> clone_child_into(int cgroup, const ChildTask& task);

// Returns the array that `execve` takes: pointers into `words`, and a final null.
std::vector<char*> pointers_to(std::span<const std::string> words);

// A child writes here why it failed. The page is shared even if the child got a copy of our memory.
template <class Report>
class SharedReport {
public:
    SharedReport() {
        void* page = ::mmap(nullptr, sizeof(Report), PROT_READ | PROT_WRITE,
                            MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        if (page == MAP_FAILED) throw_failure("cannot get memory to start a process", errno);
        report_ = std::construct_at(static_cast<Report*>(page));
    }
    SharedReport(const SharedReport&) = delete;
    SharedReport& operator=(const SharedReport&) = delete;
    ~SharedReport() { ::munmap(report_, sizeof(Report)); }

    Report& operator*() const { return *report_; }

private:
    Report* report_ = nullptr;
};

}  // namespace rmgr
