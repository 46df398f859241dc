#include "cmd/client/system_start.hpp"

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/client/broker_start.hpp"
#include "cmd/client/nested.hpp"
#include "cmd/io/socket.hpp"
#include "core/base/text.hpp"
#include "exec/cgroup/setup.hpp"
#include "exec/launcher/launcher.hpp"
#include "exec/process/priority.hpp"
#include "exec/process/self.hpp"
#include "exec/system/kernel_files.hpp"
#include "exec/system/ownership.hpp"

namespace rmgr {
namespace {

// Prepares the folder of a shared instance that does not use the system's standard paths.
void provide_top_folder(const Instance& instance, uid_t service) {
    const std::string top = parent_of(instance.state);
    const std::string remedy = "give a shared instance a new folder, such as one below /srv";
    make_directories(top, 0755);
    if (path_exists(top + "/rmgr.db"))
        throw Error{ErrorKind::refused, printable(top) + " holds a personal instance", remedy};
    struct stat status{};
    // A folder that has other uses keeps its mode.
    if (::lstat(top.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
        (status.st_uid == 0 || status.st_uid == service) && holds_only_our_files(top))
        ::chmod(top.c_str(), 0755);
    if (const auto how = open_to_others(top, service))
        throw Error{ErrorKind::refused, *how, remedy};
    const std::string link = top + "/socket";
    if (::symlink("run/socket", link.c_str()) != 0 && !find_instance(top).shared)
        throw system_failure("cannot create the link " + printable(link), EEXIST, remedy);
}

// A hierarchy that has no cgroup of that name keeps this process's own cgroup.
std::vector<OwnCgroup> starting_cgroups(const std::optional<std::string>& name) {
    std::vector<OwnCgroup> own = own_cgroups();
    bool found = false;
    for (OwnCgroup& hierarchy : own) {
        if (!name || !path_exists(hierarchy.mount_point + *name)) continue;
        hierarchy.folder = hierarchy.mount_point + *name;
        found = true;
    }
    if (!name || found) return own;
    throw Error{ErrorKind::refused, "there is no cgroup " + in_quotes(*name),
                "start rmgr-jobs.service first, or leave out --cgroup"};
}

void start_launcher(PrivilegedSetup& setup) {
    const CgroupLayout& layout = setup.cgroup;
    launcher::Settings settings{
        setup.allowed,
        {layout.kind == Confinement::cgroup2, {}, layout.folder_of("devices").value_or("")}};
    for (const CgroupFolder& folder : layout.folders)
        settings.cgroups.folders.push_back(folder.path);
    auto [ours, theirs] = socket_pair(SOCK_SEQPACKET);
    setup.launcher_pid = ::fork();
    if (setup.launcher_pid < 0) throw system_failure("cannot start the launcher");
    // The launcher shares the lock, so the next broker waits until the launcher has removed its
    // cgroups.
    if (setup.launcher_pid == 0) launcher::serve(theirs.get(), setup.lock.get(), settings);
    setup.launcher = std::move(ours);
}

}  // namespace

void PrivilegedSetup::dismiss_launcher() {
    launcher.reset();
    ::waitpid(launcher_pid, nullptr, 0);
}

std::vector<std::string> provide_folders(const Instance& instance,
                                         const launcher::Account& service) {
    ::umask(022);
    std::vector<std::string> changed;
    const auto provide = [&](const std::string& path, const launcher::Account& owner, mode_t mode) {
        if (provide_folder(path, owner.uid, owner.gid, mode)) changed.push_back(path);
    };
    if (instance.state == system_instance().state) {
        provide(parent_of(instance.config), {}, 0755);
    } else {
        provide_top_folder(instance, service.uid);
    }
    provide(instance.state, service, 0700);
    provide(parent_of(instance.socket), service, 0755);
    return changed;
}

std::optional<PrivilegedSetup> hand_over_from_root(const Instance& instance,
                                                   const SystemOptions& options) {
    options.check();
    require_root("start a shared instance");
    const launcher::Account service = options.service_account();
    PrivilegedSetup setup{options, options.allowed(service.uid)};
    ::close_range(STDERR_FILENO + 1, ~0U, 0);
    lift_soft_limits();
    reset_priority();
    provide_folders(instance, service);
    {
        const ActingAs acting{service.uid};
        setup.lock = claim_instance(instance);
    }
    if (!setup.lock) return std::nullopt;
    // If the config's folder is read-only, the options are not saved. Only `rmgr start` needs them.
    if (::access(parent_of(instance.config).c_str(), W_OK) == 0) options.save(instance);
    setup.cgroup =
        set_up_shared_cgroups(starting_cgroups(options.cgroup), instance.spool(), service.uid);
    start_launcher(setup);
    setup.listener = listen_for_all(instance.socket, service.uid);
    if (::chdir("/") != 0 || !launcher::become(service))
        throw system_failure("cannot become " + in_quotes(service.name));
    return setup;
}

}  // namespace rmgr
