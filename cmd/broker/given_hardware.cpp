#include "cmd/broker/given_hardware.hpp"

#include <unistd.h>

#include <cstdlib>

#include "cmd/daemon/log.hpp"
#include "cmd/wire/json.hpp"
#include "core/job/environment.hpp"
#include "exec/kernel_files.hpp"
#include "exec/process/affinity.hpp"
#include "exec/process/identity.hpp"
#include "exec/process/self.hpp"

namespace rmgr {
namespace {

constexpr std::array hardware_variables{"CUDA_VISIBLE_DEVICES", "HWLOC_SYNTHETIC", "HWLOC_XMLFILE"};

struct GivenHardware {
    std::string boot;
    RangeSet cpus;
    std::vector<std::string> variables;  // NAME=VALUE

    static void fields(auto& self, auto& visit) {
        visit("boot", self.boot);
        visit("cpus", self.cpus);
        visit("variables", self.variables);
    }
};

std::string file_of(const Instance& instance) {
    return instance.state + "/broker.hardware";
}

void take_on(const GivenHardware& given) {
    if (!KernelMask{given.cpus}.set_as_affinity())
        throw system_failure("cannot move to the CPUs of the last broker");
    // NOLINTBEGIN(concurrency-mt-unsafe): one thread
    for (const char* name : hardware_variables) {
        const auto value = find_variable(given.variables, name);
        value ? ::setenv(name, std::string{*value}.c_str(), 1) : ::unsetenv(name);
    }
    // NOLINTEND(concurrency-mt-unsafe)
}

}  // namespace

// A broker must start on a full disk too, so neither of these fails.
void note_given_hardware(const Instance& instance) try {
    GivenHardware given{boot_id(), affinity_of()};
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

void inherit_given_hardware(const Instance& instance) try {
    const auto text = read_file(file_of(instance));
    if (!text || !path_exists(instance.socket)) return;
    if (const auto given = from_json<GivenHardware>(*text); given.boot == boot_id()) take_on(given);
} catch (const Error& error) {
    log_line(file_of(instance) + ": " + error.line());
}

void forget_given_hardware(const Instance& instance) {
    ::unlink(file_of(instance).c_str());
}

}  // namespace rmgr
