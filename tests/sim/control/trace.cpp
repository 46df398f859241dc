#include "tests/sim/control/trace.hpp"

#include <fmt/core.h>

#include "cmd/io/json.hpp"
#include "core/base/overloaded.hpp"
#include "tests/sim/control/coverage.hpp"

namespace rmgr::sim {
namespace {

std::string text_of(const auto& variant) {
    return name_of_alternative(variant) + ' ' +
           std::visit([](const auto& message) { return to_json(message); }, variant);
}

std::string details_of(const control::Input& input) {
    using namespace control;
    return std::visit(Overloaded{
                          [](const ClientRequest& from) {
                              return fmt::format("{}#{} {} {}", from.caller.client, from.caller.ref,
                                                 from.caller.user->name(), text_of(from.request));
                          },
                          [](const FromWorker& from) {
                              return fmt::format("node {} {}", from.node, text_of(from.report));
                          },
                          [](const JoinRequest& request) { return request.join.name; },
                          [](const WorkerGone& gone) { return fmt::format("node {}", gone.node); },
                          [](const ClientGone& gone) { return std::to_string(gone.client); },
                          [](const auto& /*other*/) { return std::string{}; },
                      },
                      input);
}

}  // namespace

void Trace::note(std::string_view line) const {
    if (stream_ != nullptr)
        *stream_ << fmt::format("{:.3f} {}\n", seconds_in(timers_->steady()), line);
}

void Trace::note(std::span<const control::Input> inputs) const {
    if (stream_ == nullptr) return;
    note("step");
    for (const control::Input& input : inputs)
        note(fmt::format("< {} {}", name_of_alternative(input), details_of(input)));
}

void Trace::note(const control::Output& output) const {
    if (stream_ == nullptr) return;
    for (const std::string& line : output.log) note("> log " + line);
    for (const auto& [node, order] : output.orders)
        note(fmt::format("> node {} {}", node, text_of(order)));
    for (const auto& [client, ref, reply] : output.replies)
        note(fmt::format("> client {}#{} {}", client, ref, text_of(reply)));
    for (const control::Action& action : output.actions) note("> " + name_of_alternative(action));
}

std::string visible_state(const control::ControlPlane& control, WallTime now) {
    message::PoolReport pool = control.resources({}).pool;
    std::erase_if(pool.reservations, [&](const auto& one) { return one.end <= now; });
    for (message::NodeReport& node : pool.nodes) {
        node.traits.load = 0;
        for (message::GpuReport& gpu : node.gpus) gpu = {.id = gpu.id, .drained = gpu.drained};
        for (message::Holder& holder : node.holders) holder.grant.gpu_idle.reset();
    }
    return to_json(pool) + to_json(control.config());
}

}  // namespace rmgr::sim
