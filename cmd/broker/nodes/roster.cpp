#include "cmd/broker/nodes/roster.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "cmd/io/json.hpp"
#include "cmd/io/log.hpp"
#include "core/base/version.hpp"
#include "exec/system/ownership.hpp"

namespace rmgr {

Roster::Roster(Books& books, const Instance& instance, const Config& config) : books_(&books) {
    posts_[local_node].facts.introduction = {std::string{version()}, user_name_of(::geteuid()),
                                             instance.shared, instance.socket, settings_of(config)};
    for (const Member& member : books.store().members().all()) {
        Post& post = posts_[member.node];
        post.token = member.token;
        try {
            post.facts = from_json<NodeFacts>(member.facts);
        } catch (const Error& error) {
            log_line("the record of a node cannot be read, until it joins again: " + error.line());
        }
        post.facts.found.name = books.cluster().pool().nodes().at(member.node).spec.name;
        describe(member.node);
        describe_absence(member.node);
    }
}

void Roster::describe(NodeId node) {
    Post& post = at(node);
    const NodeSettings& given = post.settings();
    Machine& machine = post.machine = with_declared_gpus(post.facts.found, given.gpus);
    if (given.only_gpus) keep_only(machine.topology.gpus, *given.only_gpus);
    // Until its first hello nothing else is known of it, and requests must not be judged by that.
    const bool is_described = node == local_node || machine.most_attempts > 0;
    machine.cpus = is_described ? given.cpus.value_or(machine.cpus) : 0;
    machine.memory = given.memory.value_or(machine.memory);
    machine.traits.site = given.worker.site;
    machine.traits.labels = given.worker.labels;
    machine.disks.declared = given.worker.shared;
    NodeConstraints terms{attributes_of(machine), post.facts.only_user};
    if (given.worker.accept) terms.accept.emplace(*given.worker.accept);
    if (const auto& life = post.facts.introduction.life) {
        const Duration now = books_->cluster().now().steady;
        // It says again when it joins a new broker.
        const Duration left = post.ends.value_or(now) - now;
        terms.time_left = left - ageing_step(left) - books_->cluster().policies().grace;
        terms.time_assumed = *life / 10 - books_->cluster().policies().grace;
        ageings_.erase(node);
        if (left > Duration{}) ageings_[node] = now + ageing_step(left);
    }
    books_->engine().describe_node(
        node, {.name = machine.name,
               .capacity = {machine.cpus, machine.memory, machine.most_attempts},
               .counted = given.counted,
               .graph = std::make_shared<const Graph>(machine.topology),
               .constraints = std::make_shared<const NodeConstraints>(std::move(terms)),
               .remote = node != local_node,
               .round_trip = post.round_trip});
}

void Roster::age() {
    std::vector<NodeId> due;
    for (const auto& [node, time] : ageings_) {
        if (time <= books_->cluster().now().steady) due.push_back(node);
    }
    for (const NodeId node : due) describe(node);
}

std::optional<Duration> Roster::next_ageing() const {
    std::optional<Duration> next;
    for (const auto& [node, time] : ageings_) next = sooner(next, std::optional{time});
    return next;
}

void Roster::describe_absence(NodeId node) {
    const Post& post = at(node);
    std::optional<std::string> absence = post.presence.absence;
    if (post.suspect) absence = "has failed job after job, and is being compared with the others";
    for (const StoppedProcess& process : post.stopped)
        absence = fmt::format("has a stopped {} (pid {})", process.role, process.pid);
    if (!post.pid && node != local_node) absence = "is unreachable";
    books_->engine().set_absence(node, std::move(absence));
}

void Roster::set_load(NodeId node, double load) {
    Post& post = at(node);
    post.machine.traits.load = post.facts.found.traits.load = load;
    books_->engine().set_load(node, load);
}

message::NodeState Roster::state_of(NodeId node) const {
    if (!at(node).pid) return message::NodeState::unreachable;
    return books_->cluster().pool().nodes().at(node).absence ? message::NodeState::unavailable
                                                             : message::NodeState::online;
}

}  // namespace rmgr
