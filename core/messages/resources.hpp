// The requests of the `resource` commands. The keys of the reports are part of the public JSON.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/job/record.hpp"
#include "core/messages/instance.hpp"
#include "core/pool/node.hpp"
#include "core/pool/reservation.hpp"

namespace rmgr::message {

// This describes a running or paused task, and what it holds on one node.
struct Holder {
    JobId job = 0;
    std::optional<TaskId> task;
    std::string name;
    std::string user;
    JobState state = JobState::running;
    std::optional<WallTime> started_at;
    Grant grant;

    static void fields(auto& self, auto& visit) {
        visit("id", self.job);
        visit("task", self.task);
        visit("name", self.name);
        visit("user", self.user);
        visit("state", self.state);
        visit("started_at", self.started_at);
        Grant::fields(self.grant, visit);
    }
};

struct CountedReport {
    std::string name;
    std::int64_t total = 0;
    std::int64_t free = 0;

    static void fields(auto& self, auto& visit) {
        visit("name", self.name);
        visit("total", self.total);
        visit("free", self.free);
    }
};

struct GpuReport {
    std::int64_t index = 0;
    std::string id;
    std::string model;
    Bytes memory = 0;
    Bytes memory_free = 0;  // This much can be booked with --gpu-mem.
    bool free = false;      // The whole GPU can be booked with --gpus.
    bool drained = false;
    std::optional<GpuReading> reading;
    // This says why a GPU that should have a reading has none.
    std::optional<std::string> problem;
    // This is set once the GPU has been booked but idle for a long time.
    std::optional<Duration> idle;

    static void fields(auto& self, auto& visit) {
        visit("index", self.index);
        visit("id", self.id);
        visit("model", self.model);
        visit("memory_bytes", self.memory);
        visit("memory_free_bytes", self.memory_free);
        visit("free", self.free);
        visit("drained", self.drained);
        visit("reading", self.reading);
        visit("problem", self.problem);
        visit("idle_s", self.idle);
    }
};

struct NodeReport {
    std::string name;
    bool online = false;
    std::int64_t cpus = 0;
    std::int64_t cpus_free = 0;
    RangeSet pinned;
    Bytes memory = 0;
    Bytes memory_free = 0;
    std::optional<Drain> drain;
    std::vector<GpuReport> gpus;
    std::vector<CountedReport> counted;
    std::vector<Holder> holders;
    NodeState state = NodeState::online;
    std::optional<std::string> detail;
    Traits traits;
    std::optional<std::string> only_user;

    static void fields(auto& self, auto& visit) {
        visit("name", self.name);
        visit("online", self.online);
        visit("cpus", self.cpus);
        visit("cpus_free", self.cpus_free);
        visit("pinned_cpus", self.pinned);
        visit("memory_bytes", self.memory);
        visit("memory_free_bytes", self.memory_free);
        visit("drain", self.drain);
        visit("gpus", self.gpus);
        visit("counted", self.counted);
        visit("holders", self.holders);
        visit("state", self.state);
        visit("detail", self.detail);
        Traits::fields(self.traits, visit);
        visit("only_user", self.only_user);
    }
};

struct ReservationReport {
    std::int64_t id = 0;
    std::string node;
    WallTime begin;
    WallTime end;
    std::vector<std::string> users;  // A reservation without users is a maintenance window.
    bool whole = false;
    std::int64_t cpus = 0;
    Bytes memory = 0;
    std::vector<std::string> gpus;
    std::string reason;

    static void fields(auto& self, auto& visit) { Reservation::fields(self, visit); }
};

struct PoolReport {
    std::vector<NodeReport> nodes;
    std::vector<CountedReport> counted;
    std::vector<ReservationReport> reservations;

    static void fields(auto& self, auto& visit) {
        visit("nodes", self.nodes);
        visit("counted", self.counted);
        visit("reservations", self.reservations);
    }
};

struct Layout {
    Topology topology;
    Counts local_memory;  // This has the same meaning as in Load.

    static void fields(auto& self, auto& visit) {
        visit("topology", self.topology);
        visit("local_memory", self.local_memory);
    }
};

struct ResourceReport {
    static constexpr std::string_view type = "resource_report";
    PoolReport pool;
    // This has one entry for each node, if the request asked for layouts.
    std::vector<Layout> layouts;

    static void fields(auto& self, auto& visit) {
        visit("pool", self.pool);
        visit("layouts", self.layouts);
    }
};

struct Resources {
    static constexpr std::string_view type = "resources";
    using Reply = ResourceReport;
    static constexpr bool changes_state = false;
    std::optional<std::string> node;  // If this is not set, all nodes are reported.
    bool layouts = false;

    static void fields(auto& self, auto& visit) {
        visit("node", self.node);
        visit("layouts", self.layouts);
    }
};

// Takes a node, or some of its CPUs or GPUs, out of use or back into use. Running jobs continue.
struct DrainChange {
    static constexpr std::string_view type = "drain";
    using Reply = Done;
    static constexpr bool changes_state = true;
    std::optional<std::string> node;  // This may be left out if there is only one node.
    bool drain = true;
    // If both are empty, the whole node is meant. A GPU is given by its id or its index.
    RangeSet cpus;
    std::vector<std::string> gpus;
    std::string reason;

    static void fields(auto& self, auto& visit) {
        visit("node", self.node);
        visit("drain", self.drain);
        visit("cpus", self.cpus);
        visit("gpus", self.gpus);
        visit("reason", self.reason);
    }
};

}  // namespace rmgr::message
