// A CgroupLayout describes a cgroup as a set of folders: one on v2, one for each hierarchy on v1,
// and none without cgroups.
#pragma once

#include <sys/types.h>

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/pool/machine.hpp"

namespace rmgr {

struct CgroupFolder {
    std::string path;
    std::vector<std::string> controllers;  // those that we may use there

    static void fields(auto& self, auto& visit) {
        visit("path", self.path);
        visit("controllers", self.controllers);
    }
};

struct CgroupLayout {
    Confinement kind = Confinement::none;
    std::vector<CgroupFolder> folders;
    // Root made the instance's cgroup, and only the launcher can put a process in one below it.
    bool shared = false;

    [[nodiscard]] CgroupLayout child(std::string_view name) const;
    [[nodiscard]] std::optional<std::string> folder_of(std::string_view controller) const;
    // Such a folder is created and joined only by a job that needs it, as Cpuset1 explains.
    [[nodiscard]] bool is_on_demand(const CgroupFolder& folder) const;

    static void fields(auto& self, auto& visit) {
        visit("kind", self.kind);
        visit("folders", self.folders);
        visit("shared", self.shared);
    }
};

// Returns the processes that are directly in `folder`.
std::vector<pid_t> members_of(const std::string& folder);

// Creates the folders, and their parents if those are gone. Throws.
void create_cgroup(const CgroupLayout& layout);
void create_folder(const std::string& path);
// These four include the cgroups that a job has made below its own.
std::set<pid_t> all_members(const CgroupLayout& layout);
bool has_members(const CgroupLayout& layout);
void kill_members(const CgroupLayout& layout);
bool remove_cgroup(const CgroupLayout& layout);
// Thaws every frozen cgroup of the layout on v1, where a frozen process cannot die.
void thaw(const CgroupLayout& layout);
// These two do nothing if the cgroup has children, or belongs to a shared instance.
void remove_if_unused(const CgroupLayout& layout);
void remove_parent_if_unused(const CgroupLayout& layout);

}  // namespace rmgr
