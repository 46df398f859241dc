#include "cmd/api/instance/machine_folder.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "cmd/io/socket.hpp"
#include "core/base/hash.hpp"
#include "core/base/text.hpp"
#include "exec/process/identity.hpp"
#include "exec/process/processes.hpp"
#include "exec/system/kernel_files.hpp"
#include "exec/system/ownership.hpp"

namespace rmgr {
namespace {

// The kernel gives its first pid namespace this number on every boot.
constexpr std::string_view host_pid_namespace = "pid:[4026531836]";

struct Identity {
    std::string name;
    std::string id;  // This is a digest, because /etc/machine-id is meant to stay private.
    std::string boot;
    std::string pid_namespace;
    std::string net_namespace;
    // The following members are slow to find, and are left empty where the ones above are enough.
    std::string init_start;
    std::string cards;  // These are digests of the permanent addresses of the network cards.
    std::string disk;   // This is "local" if the folder is on one of the machine's own disks.

    bool operator==(const Identity&) const = default;
};

// The file `machine` has one line for each of these members, in this order.
constexpr std::array lines{
    &Identity::name,          &Identity::id,         &Identity::boot,  &Identity::pid_namespace,
    &Identity::net_namespace, &Identity::init_start, &Identity::cards, &Identity::disk};

std::optional<Identity> read_mark(const std::string& folder) {
    const std::string text = read_file(folder + "/machine").value_or("");
    const auto values = split(text, '\n');
    if (values.size() < lines.size()) return std::nullopt;
    Identity mark;
    for (std::size_t index = 0; index < lines.size(); ++index)
        mark.*lines.at(index) = values[index];
    return mark;
}

// Describes the machine as it appears to the process with that folder in /proc.
Identity basic_identity(const std::string& process = "/proc/self") {
    const auto namespace_of = [&](const char* kind) {
        std::error_code ignored;
        return std::filesystem::read_symlink(process + "/ns/" + kind, ignored).string();
    };
    const std::string id = read_file(process + "/root/etc/machine-id").value_or("");
    return {host_name(), fingerprint(trim(id)), boot_id(), namespace_of("pid"),
            namespace_of("net")};
}

std::string network_cards() {
    std::vector<std::string> cards;
    for (const std::string& name : entries_of("/sys/class/net")) {
        const std::string card = "/sys/class/net/" + name;
        if (path_exists(card + "/device") && number_in_file(card + "/addr_assign_type") == 0)
            cards.push_back(fingerprint(read_file(card + "/address").value_or("")));
    }
    std::ranges::sort(cards);
    return join(cards, " ");
}

// Only file systems known to be local count, because virtual machines share folders in many ways.
bool is_on_local_disk(const std::string& folder) {
    constexpr std::uint32_t zfs = 0x2fc12fc1;
    constexpr auto local_types = std::to_array<std::uint32_t>(
        {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC,
         ECRYPTFS_SUPER_MAGIC, OVERLAYFS_SUPER_MAGIC, TMPFS_MAGIC, zfs});
    struct statfs disk{};
    return ::statfs(folder.c_str(), &disk) == 0 &&
           std::ranges::count(local_types, static_cast<std::uint32_t>(disk.f_type)) > 0;
}

Identity full_identity(const std::string& parent) {
    Identity self = basic_identity();
    self.init_start = std::to_string(find_process(1).value_or(Process{}).start_tick);
    self.cards = network_cards();
    self.disk = is_on_local_disk(parent) ? "local" : "remote";
    return self;
}

bool is_same_system(const Identity& one, const Identity& other) {
    return one.id == other.id && one.boot == other.boot &&
           one.pid_namespace == other.pid_namespace && one.net_namespace == other.net_namespace;
}

bool has_broker(const std::string& folder) {
    const UniqueFd lock{::open((folder + "/broker.lock").c_str(), O_RDONLY | O_CLOEXEC)};
    return lock && ::flock(lock.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

bool is_ours(const std::string& folder, const Identity& mark, const Identity& self) {
    const bool same_name = mark.name == self.name || last_name_of(folder) == self.name;
    const bool same_id = mark.id == self.id;
    // On one running kernel, other namespaces and another name mean another container.
    if (mark.boot == self.boot)
        return same_id &&
               (same_name || (is_same_system(mark, self) && mark.init_start == self.init_start));
    const bool same_card = std::ranges::any_of(words_of(mark.cards), [&](std::string_view card) {
        return self.cards.find(card) != std::string::npos;
    });
    // A file server may keep a lock for a while after its owner has gone down.
    if (same_name && same_id && same_card) return true;
    // The boot id differs, so this may be the same machine after a reboot, unless a broker holds
    // the lock.
    if (has_broker(folder)) return false;
    // A machine without a disk, or one that was installed again, has a new id.
    if (same_name) return same_id || same_card;
    return same_id && mark.pid_namespace == self.pid_namespace &&
           (same_card || (mark.disk == "local" && self.disk == "local"));
}

// The first release wrote no mark, so its folders must be recognised in other ways.
bool was_used_here(const std::string& folder, const Identity& self) {
    if (const UniqueFd socket = connect_to(folder + "/socket"))
        return is_same_system(basic_identity(fmt::format("/proc/{}", peer_of(socket.get()).pid)),
                              self);
    // The boot id is not enough in a container, or on a system that is younger than the folder.
    const std::string record = folder + "/broker.hardware";
    std::error_code ignored;
    return self.pid_namespace == host_pid_namespace &&
           read_file(record).value_or("").find(self.boot) != std::string::npos &&
           std::filesystem::last_write_time("/etc/machine-id", ignored) <
               std::filesystem::last_write_time(record, ignored);
}

void write_mark(const std::string& folder, const Identity& self) try {
    std::string text;
    for (const auto line : lines) text += self.*line + '\n';
    if (owner_of_file(folder) == ::geteuid()) provide_file(folder + "/machine", text, 0600);
} catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next command tries again
}

}  // namespace

std::string find_machine_folder(const std::string& parent) {
    std::string by_name = parent + '/' + host_name();
    const std::optional<Identity> mark_by_name = read_mark(by_name);
    if (mark_by_name && is_same_system(*mark_by_name, basic_identity())) return by_name;

    const Identity self = full_identity(parent);
    const auto claim = [&](const std::string& folder, const std::optional<Identity>& mark) {
        // A sandbox that has the host's name uses the host's folder, and leaves the mark alone.
        if (!mark || (mark != self && (mark->boot != self.boot || is_same_system(*mark, self))))
            write_mark(folder, self);
        return folder;
    };
    if (mark_by_name && is_ours(by_name, *mark_by_name, self)) return claim(by_name, mark_by_name);
    std::vector<std::string> unmarked;
    for (const std::string& name : entries_of(parent)) {
        std::string folder = fmt::format("{}/{}", parent, name);
        const auto mark = read_mark(folder);
        if (mark && is_ours(folder, *mark, self)) return claim(folder, mark);
        if (!mark) unmarked.push_back(std::move(folder));
    }
    if (!mark_by_name && path_exists(by_name)) return claim(by_name, {});
    for (const std::string& folder : unmarked) {
        if (was_used_here(folder, self)) return claim(folder, {});
    }
    if (!mark_by_name) return by_name;
    return claim(by_name + '-' + fingerprint(self.id + self.boot).substr(8), {});
}

void mark_machine_folder(const std::string& folder) {
    write_mark(folder, full_identity(parent_of(folder)));
}

}  // namespace rmgr
