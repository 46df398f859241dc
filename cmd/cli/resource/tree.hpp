// Draws each node's hardware as a tree, with what is free, held or drained in each part.
#pragma once

#include <string>

#include "cmd/cli/output/print.hpp"
#include "core/messages/resources.hpp"

namespace rmgr::cli {

// The tree stops at cores, and neighbouring cores in the same state share a line.
std::string resource_tree(const message::ResourceReport& report, const Screen& screen);

}  // namespace rmgr::cli
