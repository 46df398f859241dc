// Removes the files that a job leaves behind. Only a process of the job's own user does this.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace rmgr {

// Follows no link, and also removes read-only folders. Returns false if anything is left.
bool remove_tree(const std::string& path);

// A job's temporary folder may contain this folder, with links to files that rmgr has written
// elsewhere. The cleanup removes those files too.
constexpr std::string_view outside_files_folder = ".rmgr-outside";

// Each argument is a file, a folder that ends in `/`, or a prefix of names that ends in `-`.
int cleanup_main(std::span<const std::string> arguments);

}  // namespace rmgr
