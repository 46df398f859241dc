#include "cmd/compat/common/target_instance.hpp"

#include <unistd.h>

#include <algorithm>

#include "cmd/cli/jobs/selection.hpp"
#include "core/base/text.hpp"
#include "core/messages/submitting.hpp"
#include "exec/system/ownership.hpp"

namespace rmgr::compat {

TargetInstance::TargetInstance(const Arguments& arguments)
    : client_(cli::chosen_instance(arguments)) {}

const message::Offer& TargetInstance::offer() {
    if (!offer_) offer_ = client_.call(message::OfferQuery{});
    return *offer_;
}

const std::vector<message::NodeReport>& TargetInstance::nodes() {
    if (!nodes_) nodes_ = client_.call(message::Resources{}).pool.nodes;
    return *nodes_;
}

bool TargetInstance::has_label(std::string_view name) {
    const auto is_it = [wanted = lower_case(name)](std::string_view label) {
        return lower_case(trim(label.substr(0, label.find('=')))) == wanted;
    };
    return std::ranges::any_of(nodes(), [&](const message::NodeReport& node) {
        return std::ranges::any_of(node.traits.labels, is_it) ||
               std::ranges::any_of(node.traits.features, is_it);
    });
}

JobId TargetInstance::claim_id() {
    return offer().next_id + lead_;
}

void TargetInstance::lose_claim() {
    offer_.reset();
    lead_ = std::min((2 * lead_) + 1, message::most_ids_skipped - 1);
}

std::string own_user_name() {
    return user_name_of(::geteuid());
}

}  // namespace rmgr::compat
