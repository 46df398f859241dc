#include "cmd/api/instance/instance.hpp"

#include <fmt/core.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "cmd/api/instance/machine_folder.hpp"
#include "cmd/api/instance/paths.hpp"
#include "cmd/io/socket.hpp"
#include "core/base/hash.hpp"
#include "core/base/location.hpp"
#include "core/base/text.hpp"
#include "core/launch/environment.hpp"
#include "exec/system/kernel_files.hpp"
#include "exec/system/system.hpp"

namespace rmgr {
namespace {

constexpr std::string_view uri_scheme = "unix:";

std::string absolute(std::string path) {
    while (path.size() > 1 && path.ends_with('/')) path.pop_back();
    return absolute_path(path);
}

// A shared instance's folder has a symbolic link named `socket`, and a personal one does not.
Instance shared_instance_in(const std::string& folder) {
    const std::string top = absolute(folder);
    return {top + "/state", top + "/config.toml", top + "/run/socket", true, true};
}

Instance in_folder(const std::string& folder) {
    const std::string state = absolute(folder);
    if (std::array<char, 1> link{};
        ::readlink((state + "/socket").c_str(), link.data(), link.size()) > 0)
        return shared_instance_in(state);
    return {state, state + "/config.toml", state + "/socket"};
}

std::string xdg_directory(const char* name, std::string_view below_home) {
    // The XDG specification says to ignore a relative path.
    if (const auto set = variable(name); set && set->starts_with('/')) return *set;
    auto home = variable("HOME");
    if (!home) {
        const passwd* user = ::getpwuid(::geteuid());  // NOLINT(concurrency-mt-unsafe): one thread
        if (user == nullptr) {
            throw Error{ErrorKind::refused, "cannot find your home directory",
                        "set HOME or RM_HOME"};
        }
        home = user->pw_dir;
    }
    return fmt::format("{}/{}", absolute(*home), below_home);
}

std::string personal_config() {
    return xdg_directory("XDG_CONFIG_HOME", ".config") + "/rmgr/config.toml";
}

// `what` names the option or variable that gave the text.
std::string local_folder(std::string_view what, const std::string& text) {
    if (text.starts_with(uri_scheme)) {
        throw Error{ErrorKind::usage,
                    fmt::format("{} {} is a socket's address, not a folder", what, in_quotes(text)),
                    "give the instance's folder, or put that address in RM_URI"};
    }
    // `HOST:PATH` and `HOST:PORT` count as local names only if such a file exists.
    const std::string first = text.substr(0, text.find('/'));
    if (is_remote_location(text) || (first.find(':') != std::string::npos && !path_exists(first)))
        throw remote_location(what, text,
                              "to use another machine's queue, run 'ssh HOST rmgr ...'");
    return text;
}

// The socket stays in the state folder, because XDG_RUNTIME_DIR is removed at logout and cron does
// not set it.
Instance personal() {
    Instance instance = in_folder(find_machine_folder(state_home() + "/rmgr"));
    instance.config = personal_config();
    instance.per_machine = true;
    return instance;
}

Instance named_by_uri(const std::string& uri) {
    if (!uri.starts_with(uri_scheme) || uri.size() == uri_scheme.size()) {
        throw Error{ErrorKind::usage, fmt::format("RM_URI is {}", in_quotes(uri)),
                    "it must be unix:PATH, with the path of a broker's socket"};
    }
    const std::string socket = absolute(uri.substr(uri_scheme.size()));
    if (socket == system_instance().socket) return system_instance();
    if (socket.ends_with("/run/socket")) {
        if (Instance above = in_folder(parent_of(parent_of(socket)) + '/'); above.shared)
            return above;
    }
    Instance instance = in_folder(socket.substr(0, std::max<std::size_t>(socket.rfind('/'), 1)));
    if (variable("HOME") && parent_of(instance.state) == state_home() + "/rmgr" &&
        path_exists(instance.state + "/machine"))
        instance.config = personal_config();
    instance.socket = socket;
    instance.borrowed = true;
    return instance;
}

bool is_set_up(const Instance& system) {
    return path_exists(system.start_options()) || path_exists(system.socket);
}

Instance named_by_option(const std::string& option) {
    if (option == "personal") return personal();
    if (option == "system") {
        if (is_set_up(system_instance())) return system_instance();
        throw Error{
            ErrorKind::unreachable, "no system instance is set up on this machine",
            "leave out --instance to use your personal one, or run 'sudo rmgr setup system'"};
    }
    if (option.empty())
        throw Error{ErrorKind::usage, "--instance is empty", "give it a value, or leave it out"};
    local_folder("--instance", option);
    // A mistyped word must not create an empty instance, in which the user's jobs would seem lost.
    if (option.find('/') == std::string::npos && !path_exists(option)) {
        throw Error{ErrorKind::usage, "there is no instance " + in_quotes(option),
                    "give personal, system or a folder; write a new one as a path, like ./NAME"};
    }
    return in_folder(option);
}

}  // namespace

bool holds_only_our_files(const std::string& folder) {
    constexpr auto ours =
        name_list("config.toml", "rmgr.db", "socket", "logs", "spool", "broker.", "start.lock",
                  "run", "state", "workers", "web.token", "machine");
    const auto is_ours = [&](const std::string& name) {
        return std::ranges::any_of(ours,
                                   [&](std::string_view own) { return name.starts_with(own); });
    };
    return ::access((folder + "/.").c_str(), R_OK) == 0 &&
           std::ranges::all_of(entries_of(folder), is_ours);
}

std::string state_home() {
    return xdg_directory("XDG_STATE_HOME", state_below_home);
}

std::string Instance::logs() const {
    const std::string path = state + "/logs";
    std::error_code no_link;
    const std::filesystem::path target = std::filesystem::read_symlink(path, no_link);
    return target.is_absolute() ? target.string() : path;
}

std::string Instance::start_options() const {
    return parent_of(config) + "/broker.options";
}

Instance system_instance() {
    return {"/var/lib/rmgr", "/etc/rmgr/config.toml", "/run/rmgr/socket", true, true};
}

Instance find_shared_instance(const std::optional<std::string>& option) {
    const auto folder = option ? option : variable("RM_HOME");
    if (option == "personal") {
        throw Error{ErrorKind::usage, "a personal instance cannot be shared",
                    "leave out --system or --instance"};
    }
    if (!folder || option == "system") return system_instance();
    return shared_instance_in(local_folder(option ? "--instance" : "RM_HOME", *folder));
}

// Each instance has its own log folder, because job ids repeat between instances.
std::string log_folder_in(std::string_view state_home, std::string_view host,
                          const Instance& instance) {
    const bool is_system = instance.state == system_instance().state;
    return fmt::format("{}/rmgr/{}/logs-{}", state_home, host,
                       is_system ? "system" : fingerprint(instance.state).substr(8));
}

std::optional<std::string> own_log_folder(const Instance& instance) {
    // A personal instance keeps the logs in its own folder.
    if (!instance.shared) return instance.logs();
    const Instance own = personal();
    try {
        // The folder is created and marked now, so that it is found again if the host is renamed.
        const PrivateFiles private_files;
        if (!path_exists(own.state)) prepare_state(own);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the job may need no default log
    }
    return log_folder_in(state_home(), last_name_of(own.state), instance);
}

Instance find_local_instance(const std::optional<std::string>& option) {
    std::optional<Instance> instance;
    if (option) {
        instance = named_by_option(*option);
    } else if (const auto home = variable("RM_HOME")) {
        instance = in_folder(local_folder("RM_HOME", *home));
    } else {
        if (const auto uri = variable("RM_URI")) return named_by_uri(*uri);
        return is_set_up(system_instance()) ? system_instance() : personal();
    }
    instance->borrowed = instance->shared || variable(no_start_variable) ||
                         last_name_of(parent_of(instance->state)) == "workers" ||
                         enclosing_job(*instance).has_value();
    return *instance;
}

Instance job_instance() {
    const auto uri = variable("RM_URI");
    return uri ? named_by_uri(*uri) : find_local_instance(std::nullopt);
}

void prepare_state(const Instance& instance) {
    make_directories(instance.state, 0700);
    const std::string shown = printable(instance.state);
    const std::string remedy = "set RM_HOME to a folder of your own";
    struct stat status{};
    if (::stat(instance.state.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) {
        throw Error{ErrorKind::refused, fmt::format("{} is not a folder", shown), remedy};
    }
    if (status.st_uid != ::geteuid()) {
        throw Error{ErrorKind::refused, fmt::format("{} belongs to another user", shown), remedy};
    }
    if (instance.per_machine) mark_machine_folder(instance.state);
    if ((status.st_mode & 077U) == 0) return;
    // A folder that has other uses keeps its mode, because each of our files is private anyway.
    const bool sticky = (status.st_mode & S_ISVTX) != 0;
    if (!sticky && holds_only_our_files(instance.state) &&
        ::chmod(instance.state.c_str(), 0700) == 0) {
        return;
    }
    if ((status.st_mode & S_IWOTH) != 0) {
        throw Error{ErrorKind::refused, fmt::format("anyone can write in {}", shown), remedy};
    }
}

UniqueFd connect_to_broker(const Instance& instance) {
    UniqueFd socket = connect_to(instance.socket);
    if (socket || instance.shared) return socket;
    const int code = errno;
    socket = connect_to_abstract(instance.socket);
    errno = code;
    return socket;
}

std::optional<JobId> enclosing_job(const Instance& instance) {
    const auto id = variable("RM_JOB_ID");
    const auto uri = variable("RM_URI");
    if (!id || !uri || !uri->starts_with(uri_scheme) ||
        !same_file(uri->substr(uri_scheme.size()), instance.socket)) {
        return std::nullopt;
    }
    return parse_integer(*id);
}

std::optional<TaskId> enclosing_task() {
    return parse_integer(variable("RM_TASK_ID").value_or(""));
}

void require_local_socket(const Instance& instance) {
    if (!instance.outer) return;
    throw Error{ErrorKind::unreachable, "that instance has no socket on this machine",
                "run this inside its job, or on the job's first node"};
}

}  // namespace rmgr
