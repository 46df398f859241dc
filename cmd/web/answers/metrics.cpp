// Builds Prometheus's text format from the results of four operations.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "cmd/io/json.hpp"
#include "cmd/web/answers/answers.hpp"
#include "cmd/web/answers/broker_call.hpp"
#include "core/messages/resources.hpp"

namespace rmgr::web {
namespace {

std::string label(std::string_view name, std::string_view value) {
    std::string text = fmt::format("{}=\"", name);
    for (const char byte : value) {
        if (byte == '\\' || byte == '"' || byte == '\n') text += '\\';
        text += byte == '\n' ? 'n' : byte;
    }
    return text + '"';
}

// The format requires all samples of a metric to be together.
class Exposition {
public:
    void add(std::string_view name, std::string_view help, std::string_view labels, auto value) {
        std::string& family = families_[name];
        if (family.empty()) {
            family = fmt::format("# HELP rmgr_{0} {1}\n# TYPE rmgr_{0} {2}\n", name, help,
                                 name.ends_with("_total") ? "counter" : "gauge");
        }
        family += fmt::format("rmgr_{}{} {}\n", name,
                              labels.empty() ? "" : fmt::format("{{{}}}", labels), +value);
    }

    [[nodiscard]] std::string text() const {
        std::string all;
        for (const auto& [name, family] : families_) all += family;
        return all;
    }

private:
    std::map<std::string_view, std::string> families_;
};

template <class Struct>
Struct read_as(JsonValue json) {
    Struct value;
    JsonReader::read(json, value);
    return value;
}

void add_status(Exposition& out, JsonValue result) {
    const auto status = read_as<message::InstanceStatus>(result);
    out.add("info", "What the broker is.",
            fmt::format("{},{},{}", label("version", status.version), label("mode", status.mode),
                        label("confinement", name_of(status.confinement))),
            1);
    out.add("broker_start_time_seconds", "When the broker started.", "",
            std::chrono::duration<double>{status.started_at.time_since_epoch()}.count());
    out.add("storage_problem", "Whether new jobs are refused for want of storage.", "",
            status.storage_problem.has_value());
}

void add_counts(Exposition& out, JsonValue result) {
    auto jobs = read_as<TaskCounts>(result.member("jobs").value());
    auto tasks = read_as<TaskCounts>(result.member("tasks").value());
    for (const std::string_view name : names(JobState{})) {
        const JobState state = from_name<JobState>(name).value();
        out.add("jobs", "Jobs that have not been pruned.", label("state", name), jobs[state]);
        out.add("tasks", "The tasks of those jobs.", label("state", name), tasks[state]);
    }
}

void add_resources(Exposition& out, JsonValue result) {
    for (const message::NodeReport& node : read_as<message::PoolReport>(result).nodes) {
        const std::string on = label("node", node.name);
        out.add("node_online", "Whether it takes jobs.", on,
                node.state == message::NodeState::online);
        out.add("node_drained", "Whether any of it is drained.", on, node.drain.has_value());
        out.add("node_cpus", "CPUs that it offers.", on, node.cpus);
        out.add("node_cpus_free", "CPUs that can be booked.", on, node.cpus_free);
        out.add("node_memory_bytes", "Memory that it offers.", on, node.memory);
        out.add("node_memory_free_bytes", "Memory that can be booked.", on, node.memory_free);
        out.add("node_gpus", "GPUs that it offers.", on, node.gpus.size());
        out.add("node_gpus_free", "GPUs that can be booked whole.", on,
                std::ranges::count_if(node.gpus, &message::GpuReport::free));
        for (const message::GpuReport& gpu : node.gpus) {
            if (!gpu.reading) continue;
            const std::string card = on + ',' + label("gpu", std::to_string(gpu.index));
            out.add("gpu_memory_used_bytes", "Memory in use on the card.", card,
                    gpu.reading->memory_used);
            if (const auto percent = gpu.reading->utilization) {
                out.add("gpu_utilization_ratio", "How busy the card is.", card,
                        static_cast<double>(*percent) / 100);
            }
        }
    }
}

void add_usage(Exposition& out, JsonValue result) {
    for (const JsonValue row : result.member("usage").value().elements()) {
        const std::string user = label("user", row.member("user").value().text());
        const auto seconds = [&](std::string_view key) {
            const auto member = row.member(key);
            return member ? member->number() : 0;
        };
        out.add("cpu_seconds_total", "CPU time booked.", user, seconds("cpu_s"));
        out.add("gpu_seconds_total", "GPU time booked.", user, seconds("gpu_s"));
        out.add("used_cpu_seconds_total", "CPU time used.", user, seconds("used_cpu_s"));
    }
}

struct Source {
    const char* op;
    void (*add)(Exposition&, JsonValue);

    [[nodiscard]] Call call() const {
        Call call{op};
        if (call.op == "usage") call.keys["by"] = R"(["user"])";
        return call;
    }
};
constexpr std::array sources{Source{"status", add_status}, Source{"count", add_counts},
                             Source{"resources", add_resources}, Source{"usage", add_usage}};

class Scrape : public BrokerCall {
public:
    Scrape(Backend& backend, Connection& client)
        : BrokerCall(backend, client, sources.front().call()) {}

private:
    void on_result(JsonValue result, bool /*more*/) override {
        sources.at(done_++).add(exposition_, result);
        if (done_ < sources.size()) {
            ask(sources.at(done_).call());
        } else {
            client().send("text/plain; version=0.0.4; charset=utf-8", exposition_.text());
        }
    }

    std::size_t done_ = 0;
    Exposition exposition_;
};

}  // namespace

std::unique_ptr<Work> answer_with_metrics(Backend& backend, Connection& client) {
    return std::make_unique<Scrape>(backend, client);
}

}  // namespace rmgr::web
