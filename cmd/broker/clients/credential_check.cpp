#include "cmd/broker/clients/credential_check.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <grp.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "cmd/io/socket.hpp"
#include "core/base/path.hpp"
#include "core/base/text.hpp"
#include "exec/system/kernel_files.hpp"
#include "exec/system/mount_table.hpp"

namespace rmgr {
namespace {

// Sandboxes mount these folders anew, even if they share the machine's files.
constexpr auto kernel_folders = name_list("/proc", "/sys", "/dev");
// These folders matter only to a job that names them.
constexpr auto private_folders = name_list("/", "/tmp", "/var/tmp");
constexpr std::size_t max_words = 1000;

const Credentials& brokers_credentials() {
    static const Credentials own = own_credentials();
    return own;
}

std::string group_name(std::int64_t id) {
    const group* found = ::getgrgid(static_cast<gid_t>(id));  // NOLINT(concurrency-mt-unsafe)
    return found != nullptr ? printable(found->gr_name) : std::to_string(id);
}

bool has_other_view(const Credentials& credentials) {
    return !credentials.view.empty() && credentials.view != brokers_credentials().view;
}

// From Linux 5.6 on, links are followed as a process with that root would follow them.
std::optional<struct stat> status_below(int root, const std::string& path) {
    open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
    UniqueFd file{static_cast<int>(::syscall(SYS_openat2, root, path.c_str(), &how, sizeof how))};
    if (!file && (errno == ENOSYS || errno == EPERM))
        file.reset(::openat(root, ('.' + path).c_str(), O_PATH | O_CLOEXEC));
    struct stat status{};
    return file && ::fstat(file.get(), &status) == 0 ? std::optional{status} : std::nullopt;
}

}  // namespace

std::shared_ptr<const CredentialCheck> CredentialCheck::if_different(int socket) {
    Credentials theirs = credentials_of_peer(socket);
    if (theirs == brokers_credentials()) return nullptr;
    return std::make_shared<const CredentialCheck>(std::move(theirs), peer_of(socket).pid);
}

CredentialCheck::CredentialCheck(Credentials credentials, pid_t pid)
    : credentials_(std::move(credentials)), process_(fmt::format("/proc/{}", pid)) {
    if (has_other_view(credentials_))
        root_.reset(::open((process_ + "/root").c_str(), O_PATH | O_CLOEXEC));
}

// A group that only the broker has does the job no harm.
void CredentialCheck::check_groups() const {
    const Credentials& own = brokers_credentials();
    if (credentials_.group != own.group) {
        throw Error{ErrorKind::refused,
                    fmt::format("the job would run with the broker's group {}, not with your {}",
                                group_name(own.group), group_name(credentials_.group)),
                    "run 'rmgr restart' from this shell to give all jobs your group; running jobs "
                    "are not affected"};
    }
    RangeSet missing = credentials_.groups;
    missing.remove(own.groups);
    if (missing.empty()) return;
    throw Error{
        ErrorKind::refused,
        fmt::format("the job would lack your group {}, because the broker was started without it",
                    group_name(missing.front())),
        "run 'rmgr restart' from this shell; running jobs are not affected"};
}

// A file that does not exist yet is judged by its folder.
void CredentialCheck::check_path(std::string path) const {
    if (std::ranges::any_of(kernel_folders, [&](auto folder) { return is_within(path, folder); }))
        return;
    for (; path.size() > 1; path.resize(path.rfind('/'))) {
        const auto theirs = status_below(root_.get(), path);
        if (!theirs) continue;
        struct stat ours{};
        if (::stat(path.c_str(), &ours) == 0 && ours.st_dev == theirs->st_dev &&
            ours.st_ino == theirs->st_ino)
            return;
        throw Error{ErrorKind::refused,
                    fmt::format("the job would not see your {}, because you and the broker are not "
                                "in the same container or mount namespace",
                                in_quotes(path)),
                    "submit from where the broker was started, or set RM_HOME to a new folder for "
                    "a queue of your own here"};
    }
}

// A script may use any folder that is mounted only for its submitter.
void CredentialCheck::check_mounts() const {
    check_path("/usr");
    const std::string own_table = read_file("/proc/self/mountinfo").value_or("");
    const std::string their_table = read_file(process_ + "/mountinfo").value_or("");
    const std::vector<MountLine> own = parse_mount_table(own_table);
    for (const MountLine& mount : parse_mount_table(their_table)) {
        const auto is_same = [&](const MountLine& other) {
            return other.point == mount.point && other.device == mount.device &&
                   other.root == mount.root;
        };
        if (std::ranges::any_of(own, is_same) ||
            std::ranges::count(private_folders, mount.point) > 0 ||
            is_within(mount.point, "/run") || is_within(mount.point, "/etc"))
            continue;
        check_path(mount.point);
    }
}

void CredentialCheck::check(const JobSpec& job) const {
    check_groups();
    if (!root_) return;
    check_path(job.cwd);
    if (!mounts_agree_) check_mounts();
    mounts_agree_ = true;
    std::string text = join(job.command, " ");
    for (const auto* file : {&job.input, &job.output, &job.error})
        (text += ' ') += file->value_or("");
    std::ranges::replace_if(
        text,
        [](char byte) {
            return std::string_view{"=<>;|&()'\"\t"}.find(byte) != std::string_view::npos;
        },
        ' ');
    std::vector<std::string_view> words = words_of(text);
    words.resize(std::min(words.size(), max_words));
    for (const std::string_view word : words)
        check_path(word.starts_with('/') ? std::string{word} : fmt::format("{}/{}", job.cwd, word));
}

}  // namespace rmgr
