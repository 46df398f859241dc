#include "cmd/node/transfer/archive.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>

#include <set>

#include "cmd/io/socket.hpp"
#include "core/base/text.hpp"
#include "tests/unit/scratch_folder.hpp"
#include "tests/unit/support.hpp"

namespace rmgr {
namespace {

namespace fs = std::filesystem;

// The bytes of the next frame, or none at the end.
std::string next_frame(int socket) {
    std::string bytes(frame_header_size, '\0');
    if (::recv(socket, bytes.data(), bytes.size(), MSG_WAITALL) <= 0) return {};
    bytes.resize(Frame::size_of(bytes).value());
    ::recv(socket, &bytes[frame_header_size], bytes.size() - frame_header_size, MSG_WAITALL);
    return bytes;
}

void put(int socket, std::string_view bytes) {
    ::send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

std::string frame_of(const auto& message, Ref ref = 0) {
    std::string bytes;
    append_frame(bytes, message, ref);
    return bytes;
}

// What is sent from the folder `from` is recorded, and then played to the folder `to`.
struct Transfer : ScratchFolder {
    std::string recording;

    Transfer() { fs::create_directory(root / "to"); }

    // A thread stands in for the broker, and then for the other end. Returns what `near` throws.
    std::string call(const std::function<void(RoutedConnection&)>& near,
                     const std::function<void(int)>& far) const {
        const Instance instance{.socket = root / "socket", .borrowed = true};
        const UniqueFd listener = listen_at(instance.socket);
        const std::jthread other_end{[&] {
            pollfd caller{listener.get(), POLLIN};
            ::poll(&caller, 1, -1);
            const UniqueFd socket{::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)};
            next_frame(socket.get());  // Hello
            put(socket.get(),
                frame_of(message::Connected{}, Frame{next_frame(socket.get())}.ref()));
            far(socket.get());
        }};
        RoutedConnection line = RoutedConnection::open(instance, {});
        return error_of([&] { near(line); });
    }

    // Each item's `from` is below the folder `from`.
    std::string send(std::vector<TransferItem> items) {
        for (TransferItem& item : items) item.from = root / "from" / item.from;
        const auto near = [&](RoutedConnection& line) {
            try {
                send_files(line, items);
            } catch (const Error& error) {
                line.fail(error);
                throw;
            }
        };
        recording.clear();
        return call(near, [&](int socket) {
            for (std::string bytes; !(bytes = next_frame(socket)).empty();) {
                recording += bytes;
                if (Frame{bytes}.is<message::Failure>()) return;
                if (Frame{bytes}.is<message::Done>()) put(socket, bytes);
            }
        });
    }

    // With `kept`, the line breaks after so many bytes.
    [[nodiscard]] std::string receive(const std::vector<std::string>& allowed = {"."},
                                      std::optional<std::size_t> kept = {}) const {
        return call(
            [&](RoutedConnection& line) { receive_files(line, {root / "to", {}, allowed}, false); },
            [&](int socket) {
                put(socket, recording.substr(0, kept.value_or(recording.size())));
                if (kept) return;
                while (!next_frame(socket).empty()) continue;
            });
    }

    // Such as `a/ a/file=content link>target`.
    [[nodiscard]] std::string listing(const std::string& folder = "to") const {
        std::set<std::string> found;
        for (const fs::directory_entry& entry : fs::recursive_directory_iterator{root / folder}) {
            const std::string name = entry.path().lexically_relative(root / folder);
            if (entry.is_symlink()) {
                found.insert(name + '>' + fs::read_symlink(entry).string());
            } else {
                found.insert(name +
                             (entry.is_directory() ? "/" : '=' + read_file(entry.path()).value()));
            }
        }
        return join(std::vector(found.begin(), found.end()), " ");
    }
};

}  // namespace

TEST_CASE_FIXTURE(Transfer, "files, folders and links arrive as they were") {
    write("from/d/e/f", "text");
    write("from/d/none", "");
    write("from/d/x\xff\n", "odd");
    fs::create_directory(root / "from/d/empty");
    fs::create_symlink("../nowhere", root / "from/d/link");
    fs::create_symlink("d/e/f", root / "from/named");
    REQUIRE(::mkfifo((root / "from/d/fifo").c_str(), 0600) == 0);
    CHECK(send({{"d", "d"}, {"named", "g/h"}}).empty());
    CHECK(receive().empty());
    CHECK(listing() ==
          "d/ d/e/ d/e/f=text d/empty/ d/link>../nowhere d/none= d/x\xff\n=odd g/ g/h=text");
    CHECK(send({{"d/fifo", "fifo"}}) == Mentions{"d/fifo is neither a file nor a folder"});
}

TEST_CASE_FIXTURE(Transfer, "modes and times are kept, but for set-id bits, on a second try too") {
    write("from/d/f", "text");
    const auto time = fs::last_write_time(root) - std::chrono::hours{1000};
    fs::permissions(root / "from/d/f", fs::perms{04751});
    fs::permissions(root / "from/d", fs::perms{0550});
    for (const char* name : {"from/d/f", "from/d"}) fs::last_write_time(root / name, time);
    CHECK(send({{".", "."}}).empty());
    CHECK(receive().empty());
    CHECK(receive().empty());
    CHECK(fs::status(root / "to/d/f").permissions() == fs::perms{0751});
    CHECK(fs::status(root / "to/d").permissions() == fs::perms{0550});
    for (const char* name : {"to/d/f", "to/d"}) CHECK(fs::last_write_time(root / name) == time);
    for (const char* name : {"from/d", "to/d"}) fs::permissions(root / name, fs::perms::owner_all);
}

TEST_CASE_FIXTURE(Transfer, "a file of many chunks arrives whole") {
    std::string content;
    for (int line = 0; line < 100'000; ++line) content += fmt::format("{}\n", line);
    write("from/f", content);
    CHECK(send({{"f", "f"}}).empty());
    CHECK(receive().empty());
    CHECK((read_file(root / "to/f") == content));
}

TEST_CASE_FIXTURE(Transfer, "a missing file is named, and keeps no other back") {
    write("from/f", "text");
    CHECK(send({{"gone", "gone"}, {"f", "f"}}) == "there is no 'gone'");
    CHECK(receive() == "there is no 'gone'");
    CHECK(listing() == "f=text");
}

TEST_CASE_FIXTURE(Transfer, "a name that escapes the folder, or was not requested, is refused") {
    write("from/f", "text");
    const auto refuses = [&](const std::string& name, const std::string& allowed) {
        CHECK(send({{"f", name}}).empty());
        CHECK(receive({allowed}) == in_quotes(name) + " was sent, but was not requested");
    };
    for (const std::string name : {"../f", "a/../../f", "a//f", "a/", ".", ""}) refuses(name, ".");
    refuses(root / "f", ".");
    refuses(std::string{"..\0/f", 5}, ".");
    refuses("outer", "out");
    refuses("out", "out/f");
    CHECK(listing().empty());
    CHECK_FALSE(fs::exists(root / "f"));
}

TEST_CASE_FIXTURE(Transfer, "nothing is written through a link") {
    write("outside/f", "kept");
    write("from/d/f", "new");
    fs::create_symlink("../outside", root / "from/d/link");
    fs::create_symlink("../outside/f", root / "to/f");
    CHECK(send({{"d", "."}, {"d/f", "link/f"}}).empty());
    CHECK(receive() ==
          Mentions{"a part of the path is a file or a link, and links are not followed"});
    CHECK(listing() == "f=new link>../outside");
    CHECK(listing("outside") == "f=kept");
}

TEST_CASE_FIXTURE(Transfer, "wherever the line breaks, a file is the old one or the new one") {
    write("from/f", "new");
    write("to/f", "old");
    CHECK(send({{"f", "f"}}).empty());
    const std::size_t file_ends = recording.size() - frame_of(message::Done{}).size();
    for (std::size_t kept = 0; kept < recording.size(); ++kept) {
        CAPTURE(kept);
        REQUIRE(receive({"f"}, kept) == "the connection to the other machine broke");
        REQUIRE(listing() == std::string{kept < file_ends ? "f=old" : "f=new"});
    }
}

}  // namespace rmgr
