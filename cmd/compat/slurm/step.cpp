#include "cmd/compat/slurm/step.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "cmd/api/job/inheritance.hpp"
#include "cmd/compat/common/target_instance.hpp"
#include "cmd/compat/slurm/dialect.hpp"
#include "cmd/compat/slurm/values.hpp"
#include "cmd/node/ranks/step_controller.hpp"
#include "core/base/text.hpp"
#include "core/job/roles.hpp"
#include "exec/system/shortage.hpp"

namespace rmgr::compat::slurm {
namespace {

// Each CPU of the job is one byte of a file, and a step locks the bytes of its CPUs. The kernel
// releases a lock when its process ends.
class StepCpuLocks {
public:
    StepCpuLocks(Words nodes, std::int64_t cpus_each)
        : file_(::open(variable(steps_variable).value_or("").c_str(),
                       O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600)),
          nodes_(std::move(nodes)),
          cpus_each_(cpus_each) {}

    std::int64_t next_id() {
        return write_all(file_.get(), ".") ? ::lseek(file_.get(), 0, SEEK_CUR) - 1 : 0;
    }

    // Waits until enough `allowed` nodes have the numbers of free CPUs in `cpus`, and returns those
    // nodes.
    Words take(const Words& allowed, std::span<const std::int64_t> cpus) {
        for (Backoff backoff; file_; std::this_thread::sleep_for(
                 std::min<Duration>(backoff.next(), std::chrono::milliseconds{100}))) {
            ::flock(file_.get(), LOCK_EX);
            Words taken;
            for (const std::string& node : allowed) {
                if (taken.size() < cpus.size() && take_on(node, cpus[taken.size()]))
                    taken.push_back(node);
            }
            if (taken.size() < cpus.size()) set(F_UNLCK, 0, 0);
            ::flock(file_.get(), LOCK_UN);
            if (taken.size() == cpus.size()) return taken;
        }
        return {allowed.begin(), allowed.begin() + std::ssize(cpus)};
    }

private:
    bool set(short kind, std::int64_t first, std::int64_t count) {
        struct flock range{.l_type = kind, .l_whence = SEEK_SET, .l_start = first, .l_len = count};
        return ::fcntl(file_.get(), F_SETLK, &range) == 0;
    }

    bool take_on(const std::string& node, std::int64_t wanted) {
        const std::int64_t first = (std::ranges::find(nodes_, node) - nodes_.begin()) * cpus_each_;
        for (std::int64_t cpu = first; cpu < first + cpus_each_ && wanted > 0; ++cpu)
            wanted -= set(F_WRLCK, cpu, 1) ? 1 : 0;
        if (wanted > 0) set(F_UNLCK, first, cpus_each_);
        return wanted == 0;
    }

    UniqueFd file_;
    Words nodes_;
    std::int64_t cpus_each_;
};

std::optional<std::int64_t> count_in_variable(const char* name) {
    const auto count = parse_integer(variable(name).value_or(""));
    return count >= 1 && count <= most_cpus ? count : std::nullopt;
}

Words allowed_nodes(const Options& options, const Words& own) {
    Words nodes = options.has("nodelist") ? expand_hosts(options.value("nodelist").value()) : own;
    const Words excluded = expand_hosts(options.value("exclude").value_or(""));
    for (const std::string& node : nodes) {
        if (std::ranges::count(own, node) == 0)
            throw Error{ErrorKind::usage, in_quotes(node) + " is not a node of this job",
                        "its nodes are " + join(own, ",")};
    }
    std::erase_if(nodes, [&, seen = Words{}](const std::string& node) mutable {
        return std::ranges::count(excluded, node) > 0 ||
               std::ranges::count(seen, seen.emplace_back(node)) > 1;
    });
    return nodes;
}

Error too_large(std::string_view what, const Words& nodes, std::int64_t cpus) {
    return {
        ErrorKind::refused,
        fmt::format("Unable to create step for job {}: {}",
                    variable("SLURM_JOB_ID").value_or(variable("RM_JOB_ID").value_or("")), what),
        fmt::format("the job has {} with {} each", counted(std::ssize(nodes), "node"),
                    counted(cpus, "CPU"))};
}

std::string file_for(std::string_view pattern, const JobStart& start) {
    const auto field = [&](char letter, std::size_t width) -> std::optional<std::string> {
        const auto number = [&](const char* name) {
            return fmt::format("{:0{}}", start.number(name), width);
        };
        const bool in_array = !start.get("SLURM_ARRAY_JOB_ID").empty();
        switch (letter) {
            case 'j': return number("SLURM_JOB_ID");
            case 'J': return number("SLURM_JOB_ID") + '.' + start.get("SLURM_STEP_ID");
            case 'A': return number(in_array ? "SLURM_ARRAY_JOB_ID" : "SLURM_JOB_ID");
            case 'a': return in_array ? number("SLURM_ARRAY_TASK_ID") : "4294967294";
            case 'r': return number("SLURM_RESTART_COUNT");
            case 's': return number("SLURM_STEP_ID");
            case 't': return number("SLURM_PROCID");
            case 'n': return number("SLURM_NODEID");
            case 'N': return start.get("SLURMD_NODENAME");
            case 'x': return start.get("SLURM_JOB_NAME");
            case 'u': return own_user_name();
            default: return std::nullopt;
        }
    };
    return lower_case(pattern) == "none"
               ? "/dev/null"
               : expand_pattern(pattern, field,
                                [](std::string_view text) { return std::string{text}; });
}

bool has_field(std::string_view pattern, std::string_view letters) {
    bool found = false;
    const auto note = [&](char letter, std::size_t /*width*/) {
        found = found || letters.find(letter) != std::string_view::npos;
        return "";
    };
    expand_pattern(pattern, note, [](std::string_view /*text*/) { return ""; });
    return found;
}

}  // namespace

void set_step_variables(JobStart& start, const StepShape& step) {
    for (const char* name : {"SLURM_STEP_ID", "SLURM_STEPID"}) start.set(name, step.id);
    for (const char* name : {"SLURM_NTASKS", "SLURM_NPROCS", "SLURM_STEP_NUM_TASKS"})
        start.set(name, step.tasks);
    for (const char* name : {"SLURM_NNODES", "SLURM_STEP_NUM_NODES"})
        start.set(name, std::ssize(step.nodes));
    for (const char* name : {"SLURM_TASKS_PER_NODE", "SLURM_STEP_TASKS_PER_NODE"})
        start.set(name, counts_text(tasks_by_node(step.tasks, std::ssize(step.nodes))));
    start.set("SLURM_STEP_NODELIST", join(step.nodes, ","));
}

void redirect(const JobStart& start, const std::array<std::string, 3>& patterns, bool of_a_task) {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
        const auto place = static_cast<std::size_t>(stream);
        const bool follows_output =
            stream == STDERR_FILENO && (patterns[2].empty() || patterns[2] == patterns[1]);
        const std::string& pattern = patterns.at(follows_output ? 1 : place);
        if (pattern.empty() || pattern == "all" || has_field(pattern, "tnN") != of_a_task) continue;
        // The tasks of a node may share a file, and one of them must not empty it for the others.
        const bool keeps =
            start.get("SLURM_OPEN_MODE") == "a" || (of_a_task && !has_field(pattern, "t"));
        const int to_write = O_WRONLY | O_CREAT | O_APPEND | (keeps ? 0 : O_TRUNC);
        const std::string path = file_for(pattern, start);
        const UniqueFd file{
            follows_output
                ? ::dup(STDOUT_FILENO)
                : ::open(path.c_str(), stream == STDIN_FILENO ? O_RDONLY : to_write, 0666)};
        if (!file || ::dup2(file.get(), stream) < 0) {
            const int code = errno;
            throw system_failure("cannot open " + printable(path), code);
        }
    }
}

int run_step_in_job(const Options& options, const Words& command) {
    const Words own = list_items(variable("RM_NODES").value_or(""));
    const std::int64_t cpus = count_in_variable("RM_CPUS").value_or(1);
    const Words allowed = allowed_nodes(options, own);
    std::int64_t nodes = options.count("nodes").value_or(std::ssize(allowed));
    const auto on_a_node = options.count("ntasks-per-node");
    const std::int64_t usual =
        on_a_node ? nodes * *on_a_node : count_in_variable("SLURM_NTASKS").value_or(nodes);
    const std::int64_t tasks = options.count("ntasks").value_or(usual);
    nodes = std::min(
        nodes, on_a_node && !options.has("nodes") ? (tasks + *on_a_node - 1) / *on_a_node : tasks);
    if (nodes < 1 || nodes > std::ssize(allowed))
        throw too_large("Requested node configuration is not available", own, cpus);
    std::vector<std::int64_t> needs = tasks_by_node(tasks, nodes);
    for (std::int64_t& need : needs) need *= options.count("cpus-per-task").value_or(1);
    const bool overcommits = options.has("overcommit") || variable("SLURM_OVERCOMMIT");
    if (needs.front() > (overcommits ? max_ranks_per_node : cpus))
        throw too_large("More processors requested than permitted", own, cpus);

    // A task that waited for its own step's CPUs would wait for ever.
    if (overcommits || options.has("overlap") || options.has("external-launcher") ||
        variable("SLURM_STEP_ID"))
        std::ranges::fill(needs, 0);
    for (std::int64_t& need : needs)
        need = std::min(cpus, options.has("cpus-per-task")
                                  ? need
                                  : need * count_in_variable("SLURM_CPUS_PER_TASK").value_or(1));
    StepCpuLocks book{own, cpus};
    const StepShape shape{book.next_id(), book.take(allowed, needs), tasks};

    JobStart start{.environment = step_environment()};
    if (start.get("SLURM_JOB_ID").empty())
        start.set("SLURM_JOB_ID", variable("RM_JOB_ID").value_or(""));
    set_step_variables(start, shape);
    if (const auto each = options.value("cpus-per-task")) start.set("SLURM_CPUS_PER_TASK", *each);
    if (const auto mode = options.value("open-mode"))
        start.set("SLURM_OPEN_MODE", lower_case(mode->substr(0, 1)));
    for (const std::string& entry : options.items("export")) {
        if (const std::size_t equals = entry.find('='); equals != std::string::npos)
            start.set(entry.substr(0, equals), entry.substr(equals + 1));
    }
    if (const auto folder = options.value("chdir"); folder && ::chdir(folder->c_str()) != 0) {
        const int code = errno;
        throw system_failure("cannot enter " + printable(*folder), code);
    }
    const std::array files{options.value("input").value_or(""),
                           options.value("output").value_or(""),
                           options.value("error").value_or("")};
    redirect(start, files, false);
    Words words{"/proc/self/exe", std::string{slurm_task_role}, files[0], files[1], files[2]};
    words.insert(words.end(), command.begin(), command.end());
    Step step = step_of(std::move(words), std::move(start.environment));
    step.size = tasks;
    return run_step(
        job_instance(), std::move(step), shape.nodes,
        {.labels = options.has("label"),
         .continues_after_failure = options.value("kill-on-bad-exit").value_or("0") == "0"});
}

}  // namespace rmgr::compat::slurm
