#include "cmd/client/given_hardware.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>

#include "cmd/api/instance/allocation.hpp"
#include "cmd/client/client.hpp"
#include "cmd/io/json.hpp"
#include "cmd/io/log.hpp"
#include "core/base/text.hpp"
#include "core/launch/environment.hpp"
#include "exec/gpu/nvml.hpp"
#include "exec/process/affinity.hpp"
#include "exec/process/credentials.hpp"
#include "exec/process/identity.hpp"
#include "exec/process/self.hpp"
#include "exec/process/soft_limits.hpp"
#include "exec/system/kernel_files.hpp"

// NOLINTBEGIN(concurrency-mt-unsafe): only one thread changes the environment
namespace rmgr {
namespace {

constexpr const char* explicit_variable = "RM_EXPLICIT_START";
constexpr const char* gpu_variable = "CUDA_VISIBLE_DEVICES";
constexpr std::array hardware_variables{gpu_variable, "HWLOC_SYNTHETIC", "HWLOC_XMLFILE"};

struct GivenHardware {
    std::string boot;
    RangeSet cpus;
    std::vector<std::string> variables;  // Each is NAME=VALUE.
    // This is true if an ordinary command started the broker because it needed one.
    bool auto_started = false;
    std::vector<std::string> hard_limits;
    Credentials credentials;

    static void fields(auto& self, auto& visit) {
        visit("boot", self.boot);
        visit("cpus", self.cpus);
        visit("variables", self.variables);
        visit("by_chance", self.auto_started);
        visit("hard_limits", self.hard_limits);
        visit("credentials", self.credentials);
    }
};

std::string file_of(const Instance& instance) {
    return instance.state + "/broker.hardware";
}

// Returns the record of the running broker, or of one that has crashed since the machine booted.
std::optional<GivenHardware> last_given(const Instance& instance) try {
    const auto text = read_file(file_of(instance));
    if (!text || !path_exists(instance.socket)) return std::nullopt;
    auto given = from_json<GivenHardware>(*text);
    return given.boot == boot_id() ? std::optional{std::move(given)} : std::nullopt;
} catch (const Error&) {
    return std::nullopt;
}

void restore_hardware(const GivenHardware& given) {
    if (!KernelMask{given.cpus}.set_as_affinity())
        log_line(system_failure("cannot move to the CPUs of the last broker").line());
    for (const char* name : hardware_variables) {
        const auto value = find_variable(given.variables, name);
        value ? ::setenv(name, std::string{*value}.c_str(), 1) : ::unsetenv(name);
    }
}

// Process 1 has every CPU except those that an admin has set aside. The kernel ignores any that are
// outside our cpuset.
void undo_taskset() {
    RangeSet cpus = affinity_of();
    cpus.add(affinity_of(1));
    static_cast<void>(KernelMask{cpus}.set_as_affinity());
}

// Errors are only logged, because a broker must also start on a full disk.
void record_hardware(const Instance& instance, bool auto_started) try {
    GivenHardware given{boot_id(),    affinity_of(),     {},
                        auto_started, own_hard_limits(), own_credentials()};
    const std::vector<std::string> environment = own_environment();
    for (const char* name : hardware_variables) {
        if (const auto value = find_variable(environment, name))
            set_variable(given.variables, name, *value);
    }
    const std::string text = to_json(given);
    if (read_file(file_of(instance)) == text) return;
    forget_given_hardware(instance);
    write_new_file(file_of(instance), text, 0600);
} catch (const Error& error) {
    log_line(error.line());
}

bool should_replace_broker(const Instance& instance) {
    const auto given = instance.shared || instance.borrowed ? std::nullopt : last_given(instance);
    if (!given || !given->auto_started) return false;
    const Credentials own = own_credentials();
    if (own.groups == given->credentials.groups &&
        limits_out_of_reach(own_soft_limits(), given->hard_limits).empty())
        return false;
    return own.group == given->credentials.group && own.view == given->credentials.view &&
           own.groups.shared_with(given->credentials.groups) == given->credentials.groups &&
           limits_out_of_reach(given->hard_limits, own_hard_limits()).empty() &&
           find_host_scheduler() == HostScheduler::none;
}

}  // namespace

ExplicitStart::ExplicitStart() {
    ::setenv(explicit_variable, "1", 1);
}

ExplicitStart::~ExplicitStart() {
    ::unsetenv(explicit_variable);
}

void choose_hardware(const Instance& instance, bool in_background) {
    // Inside another scheduler's job, the other CPUs and GPUs belong to other jobs.
    bool auto_started = in_background && !variable(explicit_variable) &&
                        find_host_scheduler() == HostScheduler::none;
    ::unsetenv(explicit_variable);
    if (const auto last = in_background ? last_given(instance) : std::nullopt) {
        restore_hardware(*last);
        auto_started = last->auto_started;
    } else if (auto_started) {
        undo_taskset();
        ::unsetenv(gpu_variable);
    }
    record_hardware(instance, auto_started);
}

void forget_given_hardware(const Instance& instance) {
    ::unlink(file_of(instance).c_str());
}

std::vector<Limitation> hardware_restrictions() {
    std::vector<Limitation> found;
    const RangeSet own = affinity_of();
    undo_taskset();
    const RangeSet all = affinity_of();
    static_cast<void>(KernelMask{own}.set_as_affinity());
    if (own != all) {
        found.push_back(
            {std::string{restriction_topic},
             fmt::format("only CPUs {} of {} are used, because the broker was started on those",
                         own.text(), all.text()),
             "to use all, run 'rmgr restart' without taskset"});
    }
    if (const char* cards = std::getenv(gpu_variable); cards != nullptr && Nvml::is_installed()) {
        found.push_back(
            {std::string{restriction_topic},
             fmt::format(
                 "only the GPUs of {}={} are used, because the broker was started with that",
                 gpu_variable, printable(cards)),
             "to use all, run 'rmgr restart' without that variable"});
    }
    return found;
}

void replace_restricted_broker(const Instance& instance) {
    if (!should_replace_broker(instance)) return;
    Client client{instance};
    if (!client.try_connect()) return;
    client.require_answer();
    client.stop({.restarting = true});
    client.call(message::Status{});
}

}  // namespace rmgr
// NOLINTEND(concurrency-mt-unsafe)
