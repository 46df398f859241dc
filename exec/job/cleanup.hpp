// Removing what a job leaves behind. Only a process of the job's own user does that.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace rmgr {

// Follows no link, and opens up folders that were made read-only. False if anything is left.
bool remove_tree(const std::string& path);

// A job's temporary folder may have this folder in it, with links to files of ours that lie
// elsewhere. The remover removes those too.
constexpr std::string_view outside_files_folder = ".rmgr-outside";

// Each argument is a file, a folder that ends in `/`, or the start of names that ends in `-`.
int cleanup_main(std::span<const std::string> arguments);

}  // namespace rmgr
