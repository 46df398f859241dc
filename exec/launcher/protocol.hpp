// These are all the requests to a privileged helper, and all of its reports. Each is one packet of
// a fixed size on a SOCK_SEQPACKET socket.
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace rmgr::launcher {

constexpr std::uint32_t format_version = 1;
constexpr std::size_t cgroup_name_length = 12;  // hex digits, so the name cannot be a path
constexpr std::size_t max_numbers = 128;
constexpr std::size_t agent_descriptors = 4;  // its three streams, and its link to the executor
constexpr unsigned minor_bits = 20;           // of a device number; the major has the rest
constexpr const char* agent_role = "--role=agent";

enum class Verb : std::uint32_t { start = 1, signal };  // NOLINT(*-enum-size): fixed format

struct Request {
    std::uint32_t version = format_version;
    Verb verb = Verb::start;
    std::array<char, cgroup_name_length + 4> cgroup{};  // directly below the instance's
    std::array<char, 256> user{};                       // for `start`
    std::uint32_t signal = 0;
    std::uint32_t count = 0;
    // These are the character devices to close for `start`, or the pids for `signal`.
    std::array<std::uint32_t, max_numbers> numbers{};
};

struct Report {
    enum class Kind : std::uint8_t { started, refused, ended, signalled };
    enum class Step : std::uint8_t { fork, account, policy, devices, cgroup, identity, program };

    Kind kind{};
    Step step{};  // the step at which a start was refused
    pid_t pid = 0;
    int value = 0;  // by kind: the helper's pid, errno, the wait status, or the number signalled
    rusage used{};
};

// Returns nothing unless every byte fits the format, and the right number of descriptors came.
std::optional<Request> parse_request(std::span<const std::byte> bytes, std::size_t descriptors);

bool send_packet(int socket, std::span<const std::byte> bytes, std::span<const int> descriptors);
// Returns the packet's size, or 0 once the peer is gone. The caller closes the descriptors.
std::size_t receive_packet(int socket, std::span<std::byte> bytes, std::vector<int>& descriptors);

}  // namespace rmgr::launcher
