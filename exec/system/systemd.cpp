#include "exec/system/systemd.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/base/text.hpp"
#include "exec/system/kernel_files.hpp"

namespace rmgr {
namespace {

// Returns the main file and then the drop-ins, in the order in which they override each other.
std::string logind_settings() {
    std::optional<std::string> main;
    std::map<std::string, std::string> drop_ins;
    for (const std::string_view root : {"/etc", "/run", "/usr/local/lib", "/usr/lib"}) {
        const std::string file = fmt::format("{}/systemd/logind.conf", root);
        if (!main) main = read_file(file);
        for (const std::string& name : entries_of(file + ".d")) {
            if (name.ends_with(".conf")) drop_ins.emplace(name, fmt::format("{}.d/{}", file, name));
        }
    }
    std::string settings = main.value_or("");
    for (const auto& [name, path] : drop_ins) settings += '\n' + read_file(path).value_or("");
    return settings;
}

// Distributions compile in different defaults, which the main file shows in comments.
std::string setting(std::string_view settings, std::string_view key,
                    std::string_view fallback = {}) {
    std::optional<std::string_view> value;
    for (std::string_view line : split(settings, '\n')) {
        const bool comment = line.starts_with('#');
        if (comment) line.remove_prefix(1);
        const std::size_t equals = line.find('=');
        if (equals == std::string_view::npos || trim(line.substr(0, equals)) != key) continue;
        if (!comment || !value) value = trim(line.substr(equals + 1));
    }
    return std::string{value.value_or(fallback)};
}

}  // namespace

bool logout_kills_session(const std::string& user) {
    const std::string settings = logind_settings();
    const auto among = [](const std::string& list, std::string_view word) {
        return std::ranges::count(words_of(list), word) > 0;
    };
    if (among(setting(settings, "KillExcludeUsers", "root"), user)) return false;
    if (const std::string only = setting(settings, "KillOnlyUsers"); !only.empty())
        return among(only, user);
    return among("1 yes true on", lower_case(setting(settings, "KillUserProcesses")));
}

bool systemd_is_running() {
    return path_exists("/run/systemd/system");  // this is what sd_booted(3) does
}

bool is_systemd_unit(std::string_view folder) {
    return (folder.ends_with(".scope") || folder.ends_with(".service")) && systemd_is_running();
}

// libsystemd is loaded on demand, because a shared library slows the start-up of every command.
void notify_readiness() {
    void* library = variable("NOTIFY_SOCKET") ? ::dlopen("libsystemd.so.0", RTLD_LAZY) : nullptr;
    void* notify = library != nullptr ? ::dlsym(library, "sd_notify") : nullptr;
    // NOLINTNEXTLINE(*-reinterpret-cast): as dlsym demands
    if (notify != nullptr) reinterpret_cast<int (*)(int, const char*)>(notify)(1, "READY=1");
}

}  // namespace rmgr
