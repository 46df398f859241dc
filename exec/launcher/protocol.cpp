#include "exec/launcher/protocol.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <climits>
#include <csignal>
#include <cstring>
#include <string_view>

namespace rmgr::launcher {
namespace {

struct alignas(cmsghdr) Control {
    std::array<char, CMSG_SPACE(agent_descriptors * sizeof(int))> bytes{};
};

// Returns the text before the first NUL, or nothing unless the rest of the field is all NULs.
std::string_view text_in(std::span<const char> field) {
    const std::string_view whole{field.data(), field.size()};
    const std::size_t end = whole.find('\0');
    const bool padded = end < whole.size() && whole.find_first_not_of('\0', end) > whole.size();
    return padded ? whole.substr(0, end) : "";
}

}  // namespace

std::optional<Request> parse_request(std::span<const std::byte> bytes, std::size_t descriptors) {
    Request request;
    if (bytes.size() != sizeof request) return std::nullopt;
    std::memcpy(&request, bytes.data(), sizeof request);
    const std::string_view cgroup = text_in(request.cgroup);
    if (request.version != format_version || request.count > max_numbers ||
        cgroup.size() != cgroup_name_length ||
        cgroup.find_first_not_of("0123456789abcdef") != std::string_view::npos) {
        return std::nullopt;
    }
    const auto is_pid = [](std::uint32_t number) { return number > 1 && number <= INT_MAX; };
    const bool starts = request.verb == Verb::start && descriptors == agent_descriptors &&
                        request.signal == 0 && !text_in(request.user).empty();
    const bool signals =
        request.verb == Verb::signal && descriptors == 0 && request.signal > 0 &&
        request.signal < NSIG &&
        std::ranges::all_of(std::span{request.numbers}.first(request.count), is_pid);
    return starts || signals ? std::optional{request} : std::nullopt;
}

bool send_packet(int socket, std::span<const std::byte> bytes, std::span<const int> descriptors) {
    // NOLINTNEXTLINE(*-const-cast): sendmsg does not write to it
    iovec data{const_cast<std::byte*>(bytes.data()), bytes.size()};
    Control control;
    msghdr message{.msg_iov = &data, .msg_iovlen = 1};
    if (descriptors.size() > agent_descriptors) return false;
    if (!descriptors.empty()) {
        message.msg_control = &control;
        message.msg_controllen = CMSG_SPACE(descriptors.size_bytes());
        cmsghdr* header = CMSG_FIRSTHDR(&message);
        *header = {CMSG_LEN(descriptors.size_bytes()), SOL_SOCKET, SCM_RIGHTS};
        std::memcpy(CMSG_DATA(header), descriptors.data(), descriptors.size_bytes());
    }
    return ::sendmsg(socket, &message, MSG_NOSIGNAL) == std::ssize(bytes);
}

std::size_t receive_packet(int socket, std::span<std::byte> bytes, std::vector<int>& descriptors) {
    iovec data{bytes.data(), bytes.size()};
    Control control;
    msghdr message{.msg_iov = &data,
                   .msg_iovlen = 1,
                   .msg_control = &control,
                   .msg_controllen = sizeof control};
    const ssize_t size = ::recvmsg(socket, &message, MSG_CMSG_CLOEXEC);
    descriptors.clear();
    if (size < 0) return 0;
    const cmsghdr* header = CMSG_FIRSTHDR(&message);
    if (header != nullptr && header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS) {
        descriptors.resize((header->cmsg_len - CMSG_LEN(0)) / sizeof(int));
        std::memcpy(descriptors.data(), CMSG_DATA(header), descriptors.size() * sizeof(int));
    }
    return static_cast<std::size_t>(size);
}

}  // namespace rmgr::launcher
