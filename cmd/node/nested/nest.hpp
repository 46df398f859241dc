// An instance that lasts as long as this object. If the process is killed, a child of it clears up.
#pragma once

#include "cmd/node/nested/guests.hpp"
#include "cmd/node/nested/kept_logs.hpp"
#include "core/config/config.hpp"

namespace rmgr {

class Nest {
public:
    // Without `kept`, its folder is a temporary one.
    explicit Nest(const std::optional<std::string>& kept);
    Nest(const Nest&) = delete;
    Nest& operator=(const Nest&) = delete;
    // Cancels what is left.
    ~Nest();

    // Returns once the broker runs, with all that the enclosing job holds. Throws.
    message::InstanceStatus open(Config config);
    // It gets TERM if this process is killed.
    void end_with_us(const Child& command) const;
    [[nodiscard]] const Instance& instance() const { return instance_; }

private:
    std::vector<Plot> find_plots();
    void guard(int lifeline);
    void close() noexcept;

    Landlord landlord_ = find_landlord();
    Instance instance_;
    message::Nest note_;
    std::optional<KeptLogs> logs_;
    Guests guests_;
    pid_t doorman_ = 0;
    UniqueFd lifeline_;
};

// What the config offers of the job's first node: all that the job holds, unless it asks for less.
Config fitted_to(Config config, const NodeSettings& held);

}  // namespace rmgr
