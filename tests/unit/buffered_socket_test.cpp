// Tests of BufferedSocket, with failures of `send` that a seccomp filter injects.
#include "cmd/io/buffered_socket.hpp"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <array>
#include <cerrno>
#include <thread>

#include "cmd/io/socket.hpp"
#include "tests/unit/support.hpp"

namespace rmgr {
namespace {

// A filter cannot be removed, so it is installed in a thread that then ends.
void flush_with_error(BufferedSocket& socket, unsigned error) {
    bool is_filtered = false;
    std::thread{[&] {
        auto rules = std::to_array<sock_filter>({
            {BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)},
            {BPF_JMP | BPF_JEQ | BPF_K, 0, 1, SYS_sendto},
            {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ERRNO | error},
            {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW},
        });
        const sock_fprog program{rules.size(), rules.data()};
        is_filtered = ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
                      ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
        socket.flush();
    }}.join();
    REQUIRE(is_filtered);
}

struct ConnectedSockets {
    std::pair<UniqueFd, UniqueFd> ends = socket_pair();
    BufferedSocket writer{std::move(ends.first)};
    BufferedSocket reader{std::move(ends.second)};
};

}  // namespace

TEST_CASE_FIXTURE(ConnectedSockets, "a temporary failure of send drops no bytes") {
    for (const int error : {ENOBUFS, ENOMEM, EINTR}) {
        writer.queue("ab");
        flush_with_error(writer, static_cast<unsigned>(error));
        CHECK(writer.unsent() == 2);
        writer.queue("c");
        CHECK(writer.flush() == 3);
    }
    CHECK(reader.fill());
    CHECK(reader.input() == "abcabcabc");
}

TEST_CASE_FIXTURE(ConnectedSockets, "any other failure of send ends the stream without a gap") {
    writer.queue("a");
    writer.flush();
    writer.queue("b");
    flush_with_error(writer, EIO);
    writer.queue("c");
    writer.flush();
    CHECK(writer.is_broken());
    CHECK(writer.unsent() == 0);
    CHECK(reader.fill());
    CHECK_FALSE(reader.fill());
    CHECK(reader.input() == "a");

    reader.queue("reply");
    reader.flush();
    CHECK(writer.fill());
    CHECK(writer.input() == "reply");
}

TEST_CASE_FIXTURE(ConnectedSockets, "more bytes than the kernel holds arrive whole and in order") {
    std::string sent;
    for (int number = 0; number < 300'000; ++number) sent += std::to_string(number);
    writer.queue(sent);
    CHECK(writer.flush() < sent.size());
    std::string received;
    while (writer.unsent() > 0 || !reader.input().empty()) {
        writer.flush();
        reader.fill();
        const std::string_view part = reader.input().substr(0, 10'000);
        received += part;
        reader.consume(part.size());
    }
    CHECK((received == sent));
}

}  // namespace rmgr
