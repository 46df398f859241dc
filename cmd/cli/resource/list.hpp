// Describes what is free, in use or drained, for `resource list` and other reports.
#pragma once

#include <functional>
#include <string>

#include "cmd/cli/output/print.hpp"
#include "core/messages/resources.hpp"

namespace rmgr::cli {

std::string resource_list(const message::PoolReport& pool, const Screen& screen);

// Returns text like `CPUs 4-7 (video call)`.
std::string drain_text(const Drain& drain);
// Describes a GPU's model, its load and any problem with it.
std::string gpu_text(const message::GpuReport& gpu, const message::NodeReport& node);

using HolderTest = std::function<bool(const message::Holder&)>;
// Lists the first few holders that pass the test, like `7, 12.3, 13 (40 tasks)`.
std::string holders_text(const std::vector<message::Holder>& holders, const HolderTest& holds);
HolderTest holds_gpu(const std::string& id);
HolderTest holds_count(const std::string& name);
std::vector<message::Holder> all_holders(const message::PoolReport& pool);

}  // namespace rmgr::cli
