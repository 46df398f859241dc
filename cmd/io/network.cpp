// Resolves addresses, opens TCP sockets, and lists this machine's addresses.
#include "cmd/io/network.hpp"

#include <fmt/core.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>
#include <memory>
#include <vector>

#include "core/base/text.hpp"

namespace rmgr {
namespace {

using AddressList = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

AddressList look_up(const Address& address, int flags) {
    const addrinfo hints{.ai_flags = flags | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    const int code = ::getaddrinfo(address.host.empty() ? nullptr : address.host.c_str(),
                                   address.port.c_str(), &hints, &found);
    if (code == 0) return {found, ::freeaddrinfo};
    throw Error{ErrorKind::unreachable,
                fmt::format("cannot find the host {}: {}", in_quotes(address.host),
                            lower_case(::gai_strerror(code))),
                "check the name, or give an IP address"};
}

std::vector<const addrinfo*> address_entries(const AddressList& found) {
    std::vector<const addrinfo*> entries;
    for (const addrinfo* entry = found.get(); entry != nullptr; entry = entry->ai_next)
        entries.push_back(entry);
    return entries;
}

UniqueFd socket_for(const addrinfo& entry) {
    return UniqueFd{::socket(entry.ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
}

void set_option(int socket, int level, int option, int value) {
    ::setsockopt(socket, level, option, &value, sizeof value);
}

}  // namespace

UniqueFd listen_on(const Address& address) {
    const AddressList found = look_up(address, AI_PASSIVE);
    std::vector<const addrinfo*> entries = address_entries(found);
    // IPv6's wildcard address is tried first, because it accepts IPv4 connections too.
    if (address.host.empty() && entries.back()->ai_family == AF_INET6)
        std::swap(entries.front(), entries.back());
    int code = 0;
    for (const addrinfo* entry : entries) {
        UniqueFd socket = socket_for(*entry);
        set_option(socket.get(), SOL_SOCKET, SO_REUSEADDR, 1);
        set_option(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, 0);
        if (socket && ::bind(socket.get(), entry->ai_addr, entry->ai_addrlen) == 0 &&
            ::listen(socket.get(), SOMAXCONN) == 0)
            return socket;
        code = errno;
        if (code == EADDRINUSE) break;
    }
    throw system_failure("cannot listen on " + address.text(), code,
                         "give an address of this machine, and a free port above 1023");
}

UniqueFd dial(const Address& address, std::size_t turn) {
    const AddressList found = look_up(address, 0);
    const std::vector<const addrinfo*> entries = address_entries(found);
    const addrinfo& entry = *entries[turn % entries.size()];
    UniqueFd socket = socket_for(entry);
    if (!socket ||
        (::connect(socket.get(), entry.ai_addr, entry.ai_addrlen) != 0 && errno != EINPROGRESS))
        throw system_failure("cannot connect");
    set_no_delay(socket.get());
    return socket;
}

void set_no_delay(int socket) {
    set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
}

std::vector<std::string> own_addresses() {
    ifaddrs* first = nullptr;
    if (::getifaddrs(&first) != 0) throw system_failure("cannot list this machine's addresses");
    const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> list{first, ::freeifaddrs};
    std::vector<std::string> found;
    for (const int family : {AF_INET, AF_INET6}) {
        for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
            std::array<char, NI_MAXHOST> host{};
            if (entry->ifa_addr != nullptr && std::cmp_equal(entry->ifa_addr->sa_family, family) &&
                (entry->ifa_flags & (IFF_UP | IFF_LOOPBACK)) == IFF_UP &&
                ::getnameinfo(entry->ifa_addr, sizeof(sockaddr_in6), host.data(), host.size(),
                              nullptr, 0, NI_NUMERICHOST) == 0)
                found.emplace_back(host.data());
        }
    }
    // An address with a zone, such as fe80::1%eth0, is valid only on one link.
    std::erase_if(found,
                  [](const std::string& host) { return host.find('%') != std::string::npos; });
    if (found.empty()) found.emplace_back("127.0.0.1");
    return found;
}

Address local_address(int socket) {
    sockaddr_storage storage{};
    // NOLINTNEXTLINE(*-reinterpret-cast): the socket API
    auto* address = reinterpret_cast<sockaddr*>(&storage);
    socklen_t size = sizeof storage;
    std::array<char, NI_MAXHOST> host{};
    std::array<char, NI_MAXSERV> port{};
    if (::getsockname(socket, address, &size) == 0)
        ::getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
                      NI_NUMERICHOST | NI_NUMERICSERV);
    return {host.data(), port.data()};
}

}  // namespace rmgr
