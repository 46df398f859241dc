// Each node's graph, with what is free, held and drained in every part of it.
#pragma once

#include <string>

#include "cmd/cli/output/print.hpp"
#include "core/messages/resources.hpp"

namespace rmgr::cli {

// For a person: it stops at cores, and neighbours that are alike share a line.
std::string resource_tree(const message::ResourceReport& report, const Screen& screen);

}  // namespace rmgr::cli
