#include "cmd/cli/status/instance_tree.hpp"

#include <algorithm>

#include "cmd/cli/output/table.hpp"
#include "cmd/client/nested.hpp"
#include "core/base/text.hpp"

namespace rmgr::cli {
namespace {

constexpr Duration status_timeout = std::chrono::seconds{3};

std::vector<Cell> row_of(const std::string& label, const InnerInstance& instance) {
    if (!instance.status)
        return {{label},
                {"-"},
                {"-"},
                {"-"},
                {"-"},
                {"-"},
                {printable(instance.problem.value_or("")), Colour::dim}};
    const message::InstanceStatus& status = *instance.status;
    std::int64_t cpus = 0;
    std::int64_t booked = 0;
    for (const message::WorkerStatus& worker : status.workers) {
        cpus += worker.cpus;
        booked += worker.cpus_booked;
    }
    return {{label},
            {status.policy},
            {std::to_string(status.workers.size())},
            {std::to_string(booked) + '/' + std::to_string(cpus)},
            {std::to_string(status.running)},
            {std::to_string(status.pending)},
            {instance.node.empty() ? "" : "on " + printable(instance.node), Colour::dim}};
}

}  // namespace

std::vector<InnerInstance> instances_inside(Client& client, const std::string& path) {
    std::vector<InnerInstance> all;
    for (const message::NestedInstance& nested : client.call(message::ListNested{}).instances) {
        InnerInstance inner{path + nested.id_text(), nested.user, nested.node};
        std::vector<InnerInstance> deeper;
        try {
            Client child{instance_in_job(client.instance(), nested), Client::Start::never};
            inner.status = child.call(message::Status{}, Clock::now() + status_timeout);
            deeper = instances_inside(child, inner.path + ':');
        } catch (const Error& error) {
            inner.problem =
                error.kind() == ErrorKind::timeout ? "it does not answer" : error.what();
        }
        all.push_back(std::move(inner));
        std::ranges::move(deeper, std::back_inserter(all));
    }
    return all;
}

std::string instance_tree(const message::InstanceStatus& top, std::span<const InnerInstance> inner,
                          const Screen& screen) {
    using enum Column::Kind;
    Table table{{{"INSTANCE"},
                 {"POLICY"},
                 {"NODES", number},
                 {"CPUS", number},
                 {"RUNNING", number},
                 {"PENDING", number},
                 {"NOTE", prose}},
                screen};
    table.add(row_of("this one", {.status = top}));
    for (const InnerInstance& instance : inner) {
        const auto depth = static_cast<std::size_t>(std::ranges::count(instance.path, ':') + 1);
        table.add(row_of(std::string(2 * depth, ' ') + instance.path, instance));
    }
    return table.render();
}

}  // namespace rmgr::cli
