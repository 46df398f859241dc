// All that can be said to the part of rmgr that keeps root, and all that it answers. Each request
// and report is one packet of a fixed size on a SOCK_SEQPACKET socket.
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
constexpr std::size_t cgroup_name_length = 12;  // hex digits, so it can be no path
constexpr std::size_t max_numbers = 128;
constexpr std::size_t agent_descriptors = 4;  // its three streams, and its link to the executor
constexpr unsigned minor_bits = 20;           // of a device's number; the major has the rest
constexpr const char* agent_role = "--role=agent";

enum class Verb : std::uint32_t { start = 1, signal };  // NOLINT(*-enum-size): fixed format

struct Request {
    std::uint32_t version = format_version;
    Verb verb = Verb::start;
    std::array<char, cgroup_name_length + 4> cgroup{};  // directly below the instance's
    std::array<char, 256> user{};                       // for `start`
    std::uint32_t signal = 0;
    std::uint32_t count = 0;
    // For `start`, the character devices to close. For `signal`, the processes.
    std::array<std::uint32_t, max_numbers> numbers{};
};

struct Report {
    enum class Kind : std::uint8_t { started, refused, ended, signalled };
    enum class Step : std::uint8_t { fork, account, policy, devices, cgroup, identity, program };

    Kind kind{};
    Step step{};  // at which a start was refused
    pid_t pid = 0;
    int value = 0;  // by its kind: the keeper's pid, errno, the wait status, or how many were hit
    rusage used{};
};

// Not set unless every byte is as the format allows, and the right descriptors came with it.
std::optional<Request> parse_request(std::span<const std::byte> bytes, std::size_t descriptors);

bool send_packet(int socket, std::span<const std::byte> bytes, std::span<const int> descriptors);
// The packet's size, or 0 once the peer is gone. The caller closes the descriptors.
std::size_t receive_packet(int socket, std::span<std::byte> bytes, std::vector<int>& descriptors);

}  // namespace rmgr::launcher
