#include "cmd/client/pruner.hpp"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <unordered_map>
#include <vector>

#include "core/base/text.hpp"
#include "core/config/history_limits.hpp"
#include "exec/process/self.hpp"
#include "exec/system/kernel_files.hpp"
#include "store/file/history_reader.hpp"

namespace rmgr {
namespace {

constexpr int lowest_priority = 19;

Bytes size_of_tree(const std::string& path) {
    struct stat status{};
    if (::lstat(path.c_str(), &status) != 0) return 0;
    if (!S_ISDIR(status.st_mode)) return status.st_size;
    Bytes size = 0;
    for (const std::string& name : entries_of(path)) {
        size += size_of_tree(fmt::format("{}/{}", path, name));
    }
    return size;
}

// Inside each group folder, the names of a job's files and folders start with its id.
std::unordered_map<JobId, Bytes> log_sizes(const std::string& logs) {
    std::unordered_map<JobId, Bytes> sizes;
    for (const std::string& group : entries_of(logs)) {
        const std::string folder = fmt::format("{}/{}", logs, group);
        for (const std::string& name : entries_of(folder)) {
            const auto id = parse_integer(name.substr(0, name.find_first_not_of("0123456789")));
            if (id) sizes[*id] += size_of_tree(fmt::format("{}/{}", folder, name));
        }
    }
    return sizes;
}

class Pruner {
public:
    Pruner(const Instance& instance, const HistoryLimits& limits)
        : limits_(limits), history_(instance.database()), client_(instance, Client::Start::never) {
        if (limits.max_logs > 0) log_sizes_ = log_sizes(instance.logs());
        for (const auto& [id, size] : log_sizes_) logs_ += size;
        if (limits.max_jobs > 0) jobs_ = history_.ended_jobs();
    }

    // Returns the number of jobs that were pruned.
    std::int64_t run() {
        const auto start = history_.start();
        if (!(start && is_too_old(*start)) && !has_too_many() && !has_too_much_log() &&
            !is_database_too_large()) {
            return 0;
        }
        const std::vector<HistoryReader::Entry> ended = history_.oldest_first();
        // Only the logs of ended jobs count, because pruning cannot remove the others.
        logs_ = 0;
        std::unordered_map<UserId, std::int64_t> kept;
        for (const HistoryReader::Entry& job : ended) {
            logs_ += logs_of(job.id);
            ++kept[job.user];
        }
        std::int64_t all_kept = std::ssize(ended);
        // The database can be measured only between steps, so each step removes a small part of it.
        const auto step = std::clamp<std::int64_t>(std::ssize(ended) / 100, 1, message::page_size);
        bool too_large = is_database_too_large();
        for (const HistoryReader::Entry& job : ended) {
            if (job.ended_at >= youngest()) break;
            // One user's many jobs must not push out another user's history.
            const std::int64_t room = has_too_many() ? limits_.max_jobs : all_kept - 1;
            const bool above_share = kept[job.user] * std::ssize(kept) > room;
            if (is_too_old(job.ended_at) || ((too_large || has_too_many()) && above_share) ||
                (has_too_much_log() && logs_of(job.id) > 0)) {
                choose(job.id);
                --kept[job.user];
                --all_kept;
            }
            if (std::ssize(chosen_) < (too_large ? step : message::page_size)) continue;
            prune_chosen();
            too_large = is_database_too_large();
        }
        prune_chosen();
        return pruned_;
    }

private:
    [[nodiscard]] WallTime youngest() const {
        return now_ - std::chrono::floor<WallTime::duration>(limits_.min_age);
    }
    [[nodiscard]] bool is_too_old(WallTime time) const {
        return limits_.max_age > Duration{} && now_ - time > limits_.max_age;
    }
    [[nodiscard]] bool has_too_many() const { return jobs_ > limits_.max_jobs; }
    [[nodiscard]] bool has_too_much_log() const { return logs_ > limits_.max_logs; }
    bool is_database_too_large() {
        return limits_.max_database > 0 && history_.size() > limits_.max_database;
    }
    [[nodiscard]] Bytes logs_of(JobId id) const {
        const auto found = log_sizes_.find(id);
        return found == log_sizes_.end() ? 0 : found->second;
    }

    void choose(JobId id) {
        chosen_.push_back(id);
        --jobs_;
        logs_ -= logs_of(id);
    }

    // The broker keeps any job that was retried in the meantime, or whose notification has not run
    // yet.
    void prune_chosen() {
        if (chosen_.empty()) return;
        const Selector select{.ids = std::exchange(chosen_, {}), .ended_before = youngest()};
        const message::Pruned page =
            client_.call(message::Prune{.select = select, .dry_run = true});
        prune_page(client_, page);
        pruned_ += std::ssize(page.ids);
    }

    HistoryLimits limits_;
    WallTime now_ = wall_time();
    HistoryReader history_;
    Client client_;
    std::unordered_map<JobId, Bytes> log_sizes_;
    // These are the amounts that would remain after the chosen jobs are pruned.
    std::int64_t jobs_ = 0;
    Bytes logs_ = 0;
    std::vector<JobId> chosen_;
    std::int64_t pruned_ = 0;
};

}  // namespace

// Logs are removed first, which makes room on a full disk and leaves no log without a job.
void prune_page(Client& client, const message::Pruned& page) {
    if (page.ids.empty()) return;
    for (const std::string& log : page.logs) {
        std::error_code failure;
        if (log.ends_with('/')) {
            std::filesystem::remove_all(log, failure);
        } else {
            std::filesystem::remove(log, failure);
        }
        // A log in a folder that we cannot enter was never written, so that is not an error.
        if (std::error_code ignored; !failure || !std::filesystem::exists(log, ignored)) continue;
        const Error problem =
            system_failure("cannot remove the log " + printable(log), failure.value());
        write_all(STDERR_FILENO, "rmgr: " + problem.line() + '\n');
    }
    // A large array is pruned in several steps, so that the broker can serve others in between.
    message::Prune request{.select = {.ids = page.ids, .ended = true}};
    do {
        request.from = client.call(request).next;
    } while (request.from);
}

int pruner_main(std::span<const std::string> arguments) {
    if (arguments.size() != 3) throw Error{ErrorKind::usage, "this role is for rmgr's own use"};
    set_process_name("rmgr-pruner");
    ::setpriority(PRIO_PROCESS, 0, lowest_priority);
    // Only a shared instance keeps its socket apart from its state.
    const Instance instance{.state = arguments[0],
                            .socket = arguments[1],
                            .borrowed = true,
                            .shared = parent_of(arguments[1]) != arguments[0]};
    const std::int64_t pruned = Pruner{instance, from_json<HistoryLimits>(arguments[2])}.run();
    if (pruned > 0) {
        write_all(STDOUT_FILENO,
                  fmt::format("{} pruned {}\n", format_utc(wall_time()), counted(pruned, "job")));
    }
    return 0;
}

}  // namespace rmgr
