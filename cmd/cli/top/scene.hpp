// The Focus that the viewer asks to see, and the Scene that the feed returns for it.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/job/record.hpp"
#include "core/messages/instance.hpp"

namespace rmgr::cli::top {

// Identifies a job, or one task of an array.
struct JobKey {
    JobId id = 0;
    std::optional<TaskId> task;

    static JobKey of(const JobRecord& job) { return {job.id.value_or(0), job.task}; }
    auto operator<=>(const JobKey&) const = default;
};

struct Entry {
    JobKey key;
    bool ended = false;

    bool operator==(const Entry&) const = default;
};
// Holds the keys of the whole list. Only the rows near the cursor are ever fetched.
using Order = std::vector<Entry>;

struct Cursor {
    std::size_t index = 0;
    std::optional<Entry> on;  // If set, the cursor follows this job as the list changes.

    bool operator==(const Cursor&) const = default;
};

enum class Page : std::uint8_t { jobs, nodes, help, output, errors, why, show };

struct Focus {
    Page page = Page::jobs;
    JobKey subject;              // of a page about one job
    std::optional<JobId> array;  // If set, the list shows this array's tasks.
    Cursor cursor;
    std::size_t reach = 0;  // how many rows on either side of the cursor may be on the screen

    bool operator==(const Focus&) const = default;
};

// Holds what a running job uses now. An array has the CPUs of an average task, and the largest
// peak.
struct LiveUse {
    std::optional<double> cpus;
    std::optional<Bytes> peak_memory;
    std::optional<Duration> run_time;
};

struct Row {
    JobRecord job;
    LiveUse live;
};
using Rows = std::map<JobKey, Row>;

// Sums up the GPUs of one or more nodes.
struct GpuSummary {
    std::int64_t total = 0;
    std::int64_t booked = 0;
    std::vector<std::int64_t> utilizations;
    std::vector<std::string> descriptions;
};

struct Scene {
    Focus focus;  // the focus that this scene was built for
    bool shared = false;
    bool pooled = false;
    std::string filter;  // in words
    message::InstanceStatus status;
    std::map<std::string, GpuSummary> gpus;  // by node
    std::shared_ptr<const Order> order = std::make_shared<Order>();
    Rows rows;
    std::optional<JobId> array;  // If set, the list shows this array's tasks.
    std::string array_title;
    // These two belong to a page about one job. Both are printable, and may be coloured.
    std::string title;
    std::string text;
};

}  // namespace rmgr::cli::top
