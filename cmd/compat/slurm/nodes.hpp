// Describes our machines as Slurm's nodes.
#pragma once

#include "cmd/compat/common/target_instance.hpp"

namespace rmgr::compat::slurm {

struct NodeStateName {
    std::string_view brief;
    std::string_view full;
};
NodeStateName state_of(const message::NodeReport& node);
std::string gres_of(const message::NodeReport& node);
std::string features_of(const message::NodeReport& node);
bool serves(const message::NodeReport& node, const message::QueueOffer& queue);

}  // namespace rmgr::compat::slurm
