#include "cmd/node/executor/helper_link.hpp"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "core/launch/launch.hpp"
#include "exec/system/kernel_files.hpp"
#include "exec/system/polling.hpp"
#include "exec/system/shortage.hpp"

namespace rmgr {
namespace {

using launcher::Report;

// `device` is a path or MAJOR:MINOR. Returns nothing if there is no device at that path.
std::optional<std::uint32_t> device_number(const std::string& device) {
    if (device.starts_with('/')) {
        struct stat status{};
        if (::stat(device.c_str(), &status) != 0 || !S_ISCHR(status.st_mode)) return std::nullopt;
        return major(status.st_rdev) << launcher::minor_bits | minor(status.st_rdev);
    }
    const auto parts = split(device, ':');
    return parse_integer(parts.front()).value_or(0) << launcher::minor_bits |
           parse_integer(parts.back()).value_or(0);
}

}  // namespace

UniqueFd request_helper(int launcher) {
    auto [ours, theirs] = socket_pair(SOCK_SEQPACKET);
    if (!launcher::send_packet(launcher, std::array<std::byte, 1>{}, std::array{theirs.get()}))
        throw_failure("cannot reach the launcher", errno);
    return std::move(ours);
}

HelperLink::HelperLink(UniqueFd socket, const CgroupLayout& cgroup) : socket_(std::move(socket)) {
    last_name_of(cgroup.folders.at(0).path).copy(blank_.cgroup.data(), blank_.cgroup.size());
}

void HelperLink::send(const launcher::Request& request, std::span<const int> descriptors) const {
    if (!launcher::send_packet(fd(), std::as_bytes(std::span{&request, 1}), descriptors))
        throw HelperGone{};
}

std::optional<Report> HelperLink::receive(int flags) const {
    Report report;
    const ssize_t size = ::recv(fd(), &report, sizeof report, flags);
    if (size < 0 && errno == EAGAIN) return std::nullopt;
    if (size != sizeof report) throw HelperGone{};
    return report;
}

void HelperLink::start_agent(const RunAs& run_as, std::span<const int> descriptors) {
    launcher::Request request = blank_;
    if (run_as.user.size() >= request.user.size() ||
        run_as.closed_devices.size() > launcher::max_numbers) {
        throw Error{
            ErrorKind::refused,
            fmt::format(
                "the launcher accepts user names of at most {} bytes, and at most {} devices",
                request.user.size() - 1, launcher::max_numbers)};
    }
    request.verb = launcher::Verb::start;
    std::ranges::copy(run_as.user, request.user.begin());
    for (const std::string& device : run_as.closed_devices) {
        if (const auto number = device_number(device))
            request.numbers.at(request.count++) = *number;
    }
    send(request, descriptors);
}

int HelperLink::signal(std::span<const pid_t> pids, int signal) {
    launcher::Request request = blank_;
    request.verb = launcher::Verb::signal;
    request.signal = static_cast<std::uint32_t>(signal);
    int reached = 0;
    for (; !pids.empty(); pids = pids.subspan(request.count)) {
        request.count = static_cast<std::uint32_t>(std::min(pids.size(), launcher::max_numbers));
        std::ranges::copy(pids.first(request.count), request.numbers.begin());
        send(request);
        Report report;
        while ((report = receive(0).value()).kind != Report::Kind::signalled)
            reports_.push_back(report);
        reached += report.value;
    }
    return reached;
}

std::optional<Report> HelperLink::next_report(Duration timeout) {
    if (has_report()) {
        const Report report = reports_.front();
        reports_.pop_front();
        return report;
    }
    if (timeout > Duration{}) await_readable(fd(), Clock::now() + timeout);
    return receive(MSG_DONTWAIT);
}

}  // namespace rmgr
