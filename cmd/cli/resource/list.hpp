// What is free, who holds the rest and what is drained, in words and tables.
#pragma once

#include <functional>
#include <string>

#include "cmd/cli/output/print.hpp"
#include "core/messages/resources.hpp"

namespace rmgr::cli {

std::string resource_list(const message::PoolReport& pool, const Screen& screen);

// `CPUs 4-7 (video call)`.
std::string drain_text(const Drain& drain);
// Its model, what it is doing, and anything that is amiss.
std::string gpu_text(const message::GpuReport& gpu, const message::NodeReport& node);

using HolderTest = std::function<bool(const message::Holder&)>;
// The first few that pass the test, an array's tasks together: `7, 12.3, 13 (40 tasks)`.
std::string holders_text(const std::vector<message::Holder>& holders, const HolderTest& holds);
HolderTest holds_gpu(const std::string& id);
HolderTest holds_count(const std::string& name);
std::vector<message::Holder> all_holders(const message::PoolReport& pool);

}  // namespace rmgr::cli
