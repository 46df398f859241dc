#include "cmd/node/transfer/archive.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>

#include "core/base/text.hpp"
#include "core/pool/disks.hpp"

namespace rmgr {
namespace {

namespace fs = std::filesystem;

enum class Kind : std::uint8_t { file, folder, link };
constexpr auto names(Kind /*tag*/) {
    return name_list("file", "folder", "link");
}

// A file's entry is followed by its chunks and then an empty chunk. A folder's entry comes after
// those of its contents.
struct Entry {
    static constexpr std::string_view type = "entry";
    Kind kind = Kind::file;
    std::string name;
    std::uint32_t mode = 0;
    std::int64_t changed = 0;  // in nanoseconds
    std::string target;
    bool returns = false;
    // The fingerprint that the file had on the submitting machine. Empty if it was never sent.
    std::string original;

    static void fields(auto& self, auto& visit) {
        visit("kind", self.kind);
        visit("name", self.name);
        visit("mode", self.mode);
        visit("changed", self.changed);
        visit("target", self.target);
        visit("returns", self.returns);
        visit("original", self.original);
    }
};

struct Chunk {
    static constexpr std::string_view type = "chunk";

    static void fields(auto& /*self*/, auto& /*visit*/) {}
};

constexpr std::int64_t a_second = 1'000'000'000;

[[noreturn]] void cannot(std::string_view action, std::string_view path, std::string hint = {}) {
    const int code = errno;
    throw system_failure(fmt::format("cannot {} {}", action, printable(path)), code,
                         std::move(hint));
}

void send_content(RoutedConnection& connection, const Entry& entry, const std::string& path) {
    const UniqueFd file{::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
    if (!file) cannot("read", path);
    connection.send(entry);
    std::string buffer(128 * kib, '\0');
    for (ssize_t count = 1; count > 0;) {
        count = ::read(file.get(), buffer.data(), buffer.size());
        if (count < 0) cannot("read", path);
        connection.send(Chunk{}, {buffer.data(), static_cast<std::size_t>(count)});
    }
}

std::int64_t nanoseconds(const timespec& time) {
    return (time.tv_sec * a_second) + time.tv_nsec;
}

std::size_t fingerprint(const std::string& name, const struct stat& status) {
    return std::hash<std::string>{}(fmt::format("{} {} {} {} {} {}", status.st_ino, status.st_mode,
                                                status.st_size, nanoseconds(status.st_mtim),
                                                nanoseconds(status.st_ctim), name));
}

void send_tree(RoutedConnection& connection, const TransferItem& item, const SentFiles& sent,
               bool named) {
    const auto& [path, name, returns, may_be_missing] = item;
    struct stat status{};
    if ((named ? ::stat(path.c_str(), &status) : ::lstat(path.c_str(), &status)) != 0)
        cannot("read", path);
    if (std::ranges::binary_search(sent.untouched, fingerprint(name, status))) return;
    Entry entry{Kind::file, name,   status.st_mode & ACCESSPERMS, nanoseconds(status.st_mtim),
                {},         returns};
    if (returns) entry.original = std::to_string(fingerprint(name, status));
    if (const auto known = sent.originals.find(std::hash<std::string>{}(name));
        known != sent.originals.end())
        entry.original = std::to_string(known->second);
    std::error_code failure;
    if (S_ISREG(status.st_mode)) {
        send_content(connection, entry, path);
        return;
    }
    if (S_ISDIR(status.st_mode)) {
        entry.kind = Kind::folder;
        for (const fs::directory_entry& child : fs::directory_iterator{path, failure}) {
            const std::string last = child.path().filename();
            if (last.starts_with(own_file_prefix)) continue;
            send_tree(
                connection,
                {child.path(), name == "." ? last : fmt::format("{}/{}", name, last), returns},
                sent, false);
        }
    } else if (S_ISLNK(status.st_mode)) {
        entry.kind = Kind::link;
        entry.target = fs::read_symlink(path, failure);
    } else if (named) {
        throw Error{ErrorKind::refused, printable(path) + " is neither a file nor a folder"};
    } else {
        return;  // a socket, a FIFO or a device
    }
    errno = failure.value();
    if (failure) cannot("read", path);
    if (name != ".") connection.send(entry);
}

bool is_allowed(const std::string& name, std::span<const std::string> allowed) {
    const auto escapes = [](std::string_view part) {
        return part.empty() || part == "." || part == "..";
    };
    return !name.empty() && name.find('\0') == std::string::npos &&
           std::ranges::none_of(split(name, '/'), escapes) &&
           std::ranges::any_of(
               allowed, [&](const std::string& top) { return top == "." || is_within(name, top); });
}

std::string plain(const std::string& path) {
    return fs::path{path}.lexically_normal();
}

bool have_same_content(const std::string& path, const std::string& other) {
    std::ifstream one{path, std::ios::binary};
    std::ifstream two{other, std::ios::binary};
    using Reader = std::istreambuf_iterator<char>;
    return one && two && std::equal(Reader{one}, Reader{}, Reader{two}, Reader{});
}

// Whether something would be lost if the file `fetched` took the place of `path`.
bool would_lose(const Entry& entry, const std::string& path, const std::string& fetched) {
    struct stat status{};
    // Python's cache differs in every scratch directory, and Python can always make it again.
    if (::lstat(path.c_str(), &status) != 0 || entry.name.ends_with(".pyc")) return false;
    const auto is_original = [&] {
        return std::to_string(fingerprint(entry.name, status)) == entry.original;
    };
    if (is_original() || (::stat(path.c_str(), &status) == 0 && is_original())) return false;
    if (std::error_code none; entry.kind == Kind::link)
        return fs::read_symlink(path, none) != entry.target;
    // Two tasks that append the same line make equal files. An equal time as well means that an
    // interrupted transfer has already brought this file.
    if (!entry.original.empty() && nanoseconds(status.st_mtim) != entry.changed) return true;
    return !S_ISREG(status.st_mode) || !have_same_content(path, fetched);
}

class Receiver {
public:
    Receiver(RoutedConnection& connection, const TransferList& wanted, bool durable)
        : connection_(&connection),
          wanted_(&wanted),
          top_(::open(wanted.home.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)),
          durable_(durable) {
        if (!top_) cannot("enter", wanted.home);
    }

    void take(const Entry& entry) {
        if (!is_allowed(entry.name, wanted_->fetch))
            throw Error{ErrorKind::refused,
                        in_quotes(entry.name) + " was sent, but was not requested"};
        const std::string path = plain(wanted_->home + '/' + entry.name);
        if (entry.kind == Kind::link) check_link(entry, path);
        if (entry.kind == Kind::file && std::ranges::count(wanted_->logs, path, plain) > 0) {
            while (!connection_->receive().payload().empty()) {
            }
            return;
        }
        const std::vector<std::string_view> parts = split(entry.name, '/');
        const UniqueFd place = enter(
            std::span{parts}.first(parts.size() - (entry.kind == Kind::folder ? 0 : 1)), path);
        if (entry.kind == Kind::folder) {
            set_attributes(place.get(), entry);
            return;
        }
        const std::string temporary = ".rmgr-" + random_hex(8);
        try {
            if (entry.kind == Kind::file) write(place.get(), temporary, entry, path);
            if (entry.kind == Kind::link &&
                ::symlinkat(entry.target.c_str(), place.get(), temporary.c_str()) != 0)
                cannot("write", path);
            put_in_place(place.get(), temporary, entry, path);
        } catch (const Error&) {
            ::unlinkat(place.get(), temporary.c_str(), 0);
            throw;
        }
        if (durable_) ::fsync(place.get());
        if (struct stat status{}; entry.returns && ::lstat(path.c_str(), &status) == 0) {
            returning_.untouched.push_back(fingerprint(entry.name, status));
            returning_.originals[std::hash<std::string>{}(entry.name)] =
                std::strtoull(entry.original.c_str(), nullptr, 10);
        }
    }

    void require_no_conflict() const {
        if (set_aside_.empty()) return;
        throw Error{ErrorKind::refused,
                    "the job wrote a file that was not sent, or that has changed in its directory "
                    "since; that file was kept, and the job's version is " +
                        some_of(set_aside_, 3),
                    "give each task its own file, or name the file with --fetch to overwrite it"};
    }

    SentFiles returning() && {
        std::ranges::sort(returning_.untouched);
        return std::move(returning_);
    }

private:
    void put_in_place(int place, const std::string& temporary, const Entry& entry,
                      const std::string& path) {
        std::string suffix;
        if (wanted_->protects_home) {
            // The lock keeps other tasks out until `place` is closed.
            ::flock(place, LOCK_EX);
            if (would_lose(entry, path, fs::path{path}.replace_filename(temporary))) {
                suffix = ".fetched-" + random_hex(4);
                set_aside_.push_back(in_quotes(entry.name + suffix));
            }
        }
        const std::string name = fs::path{path}.filename().string() + suffix;
        if (::renameat(place, temporary.c_str(), place, name.c_str()) != 0) cannot("write", path);
    }

    void check_link(const Entry& entry, const std::string& path) const {
        const auto is_behind = [&](const std::string& other) {
            return is_within(plain(other), path);
        };
        if (std::error_code none; fs::read_symlink(path, none) == entry.target) return;
        if (std::ranges::any_of(wanted_->logs, is_behind) ||
            std::ranges::any_of(wanted_->send, is_behind, &TransferItem::from))
            throw Error{ErrorKind::refused,
                        in_quotes(entry.name) +
                            " was fetched as a link, but it is on the path to the job's log or to "
                            "a file that it sends",
                        "make the job write a copy there instead of a link"};
    }

    // A folder that an earlier try has made read-only is made writable until its own entry arrives.
    [[nodiscard]] UniqueFd enter(std::span<const std::string_view> folders,
                                 const std::string& path) const {
        UniqueFd place{::openat(top_.get(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
        std::string walked;
        for (const std::string_view part : folders) {
            const std::string name{part};
            walked += (walked.empty() ? "" : "/") + name;
            ::mkdirat(place.get(), name.c_str(), ACCESSPERMS);
            place.reset(::openat(place.get(), name.c_str(),
                                 O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
            if (!place)
                cannot("write", path,
                       errno == ENOTDIR
                           ? "a part of the path is a file or a link, and links are not followed"
                           : "");
            if (struct stat status{}; ::fstat(place.get(), &status) == 0 &&
                                      (status.st_mode & S_IWUSR) == 0 &&
                                      is_allowed(walked, wanted_->fetch))
                ::fchmod(place.get(), status.st_mode | S_IWUSR);
        }
        return place;
    }

    void write(int place, const std::string& name, const Entry& entry,
               const std::string& path) const {
        const UniqueFd file{
            ::openat(place, name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)};
        if (!file) cannot("write", path);
        for (Frame chunk = connection_->receive(); !chunk.payload().empty();
             chunk = connection_->receive()) {
            if (!write_all(file.get(), chunk.payload())) cannot("write", path);
        }
        set_attributes(file.get(), entry);
        if (durable_ && ::fsync(file.get()) != 0) cannot("write", path);
    }

    static void set_attributes(int file, const Entry& entry) {
        const std::array<timespec, 2> times{
            {{0, UTIME_NOW}, {entry.changed / a_second, entry.changed % a_second}}};
        ::fchmod(file, entry.mode & ACCESSPERMS);
        ::futimens(file, times.data());
    }

    RoutedConnection* connection_;
    const TransferList* wanted_;
    UniqueFd top_;
    bool durable_;
    SentFiles returning_;
    std::vector<std::string> set_aside_;
};

}  // namespace

void send_files(RoutedConnection& connection, std::span<const TransferItem> items,
                const SentFiles& sent) {
    std::optional<Error> missing;
    for (const TransferItem& item : items) {
        if (::access(item.from.c_str(), F_OK) == 0 || errno != ENOENT) {
            send_tree(connection, item, sent, true);
        } else if (!missing && !item.may_be_missing) {
            missing = Error{ErrorKind::refused, "there is no " + in_quotes(item.name)};
        }
    }
    if (missing) throw Error{*missing};
    connection.send(message::Done{});
    connection.receive();
}

SentFiles receive_files(RoutedConnection& connection, const TransferList& wanted, bool durable) {
    Receiver receiver{connection, wanted, durable};
    for (Frame frame = connection.receive(); !frame.is<message::Done>();
         frame = connection.receive())
        receiver.take(frame.as<Entry>());
    receiver.require_no_conflict();
    connection.send(message::Done{});
    try {
        connection.flush();
    } catch (const Error& error) {
        // The sender may already have read Done and closed the connection.
        if (error.kind() != ErrorKind::unreachable) throw;
    }
    return std::move(receiver).returning();
}

}  // namespace rmgr
