#include "cmd/broker/orders.hpp"

#include <algorithm>

#include "cmd/broker/tenancy.hpp"
#include "cmd/worker/packed_launch.hpp"
#include "core/environment.hpp"
#include "core/placeholders.hpp"
#include "exec/ownership.hpp"

namespace rmgr {

namespace {

// However it is escaped, this much fits in a frame.
constexpr std::size_t most_launch_bytes = 4 * mib;

std::size_t bytes_in(const std::vector<std::string>& words) {
    std::size_t bytes = 0;
    for (const std::string& word : words) bytes += word.size() + 1;
    return bytes;
}

Launch refused(const Launch& launch, std::string why) {
    return {.key = launch.key,
            .attachment = launch.attachment,
            .slot = launch.slot,
            .refusal = std::move(why)};
}

}  // namespace

Orders::Orders(Books& books, LocalWorker& worker, const Instance& instance, const Config& config)
    : books_(&books), worker_(&worker), instance_(&instance), config_(&config) {}

void Orders::forget_worker() {
    shared_cpus_ = {};
    last_environment_.clear();
}

void Orders::send_shared_cpus() {
    const auto& nodes = books_->ledger().pool().nodes();
    const auto node = nodes.find(local_node);
    if (node == nodes.end() || !node->second.online) return;
    RangeSet cpus = node->second.shared_cpus();
    // With none left, what still runs unpinned is being drained or is paused, and stays where it
    // is.
    if (cpus.empty() || cpus == shared_cpus_) return;
    worker_->send(SharedCpusOrder{cpus});
    shared_cpus_ = std::move(cpus);
}

void Orders::send(std::span<const Order> orders) {
    send_shared_cpus();
    for (const Order& order : orders) {
        // One batch may start an attempt and also hear of its end.
        const bool open = books_->ledger().attempts().contains(order.key);
        switch (order.kind) {
            case Order::Kind::launch:
            case Order::Kind::launch_ahead:
                if (open) send({launch_for(order.key), order.kind == Order::Kind::launch_ahead});
                break;
            case Order::Kind::wish:
                worker_->send(WishOrder{order.key, order.wish,
                                        open ? std::optional{limits_of(order.key)} : std::nullopt});
                break;
            case Order::Kind::recall: worker_->send(RecallOrder{}); break;
            case Order::Kind::signal:
                worker_->send(SignalOrder{order.key, order.signal, order.tree});
                break;
            case Order::Kind::forget: worker_->send(ResultStored{order.key}); break;
        }
    }
    job_.reset();
    context_.reset();
}

void Orders::send(LaunchOrder order) {
    inherit_from(last_environment_, order);
    worker_->send(order);
}

Limits Orders::limits_of(const AttemptKey& key) const {
    const Ledger& ledger = books_->ledger();
    const Share& share = ledger.attempts().at(key).allocation.front();
    return limits_for(ledger.jobs().at(key.job).request_at(ledger.position_of(key)), share.cpus,
                      share.memory, config_->limits.grace);
}

Launch Orders::launch_for(const AttemptKey& key) {
    Store& store = books_->store();
    if (!job_ || job_->first != key.job) {
        const Submission& fresh = job_.emplace(key.job, store.job(key.job)).second.submission;
        owner_is_gone_ = instance_->shared && user_name_of(fresh.uid) != fresh.user;
    }
    const auto& [submission, context] = job_->second;
    if (!context_ || context_->first != context) context_.emplace(context, store.context(context));

    const Ledger& ledger = books_->ledger();
    const JobSpec& spec = submission.spec;
    const Allocation& allocation = ledger.attempts().at(key).allocation;
    const Share& share = allocation.front();
    Launch launch{.key = key,
                  .command = spec.command,
                  .cwd = spec.cwd,
                  .context = context_->second,
                  .attachment = submission.attachment,
                  .limits = limits_of(key),
                  .pinned = share.pinned,
                  .memory_nodes = share.memory_nodes,
                  .discard_empty_log = !spec.output && !submission.attachment,
                  .slot = slot_of(allocation)};

    std::vector<std::string>& environment = launch.context.environment;
    for (const std::string_view entry : submission.variables) {
        const std::size_t equals = entry.find('=');
        set_variable(environment, entry.substr(0, equals), entry.substr(equals + 1));
    }
    Surroundings surroundings{
        share, ledger.pool().nodes().at(share.node).spec.graph->topology(), {}, instance_->socket};
    for (const Share& part : allocation)
        surroundings.nodes.push_back(ledger.pool().nodes().at(part.node).spec.name);
    add_own_variables(environment, key, spec, surroundings);
    launch.hooks = hooks_for(key, submission, surroundings, *config_);
    if (instance_->shared) {
        launch.tenancy = {submission.user, closed_devices(surroundings.topology, share.gpus),
                          tmp_prefix_of(key, *instance_, *config_)};
        std::erase_if(environment, [](const std::string& entry) {
            return entry.starts_with("TMPDIR=") || entry.starts_with("RM_TMPDIR=");
        });
    }

    std::vector<std::string> values;
    bool fits = true;
    if (spec.array) {
        const Position position = ledger.position_of(key);
        const std::int64_t row = row_of(spec, position);
        values = task_values(spec, position,
                             row == 0 ? std::vector<std::string>{}
                                      : store.rows().row(submission.token.value_or(""), row));
        fits = expand_command(spec, key.task, values, launch.command, environment);
    }
    if (spec.input)
        launch.input = expand_file(*spec.input, FileUse::input, spec, key.job, key.task, values);
    LogPaths logs = log_paths(spec, submission.attachment.has_value(), key,
                              submission.log_folder.value_or(instance_->logs()), values);
    launch.output = std::move(logs.output);
    launch.error = std::move(logs.error);
    launch.continues_log = store.has_run_before(key);
    if (!fits || bytes_in(launch.command) + bytes_in(environment) > most_launch_bytes)
        return refused(launch, "with its values, its command is too long; pass the data in a file");
    if (owner_is_gone_) return refused(launch, "the account that submitted it no longer exists");
    return launch;
}

}  // namespace rmgr
