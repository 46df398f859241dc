// Reads the config file, and decides whether it can be trusted.
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <utility>

#include "cmd/api/config/config_file.hpp"
#include "core/base/text.hpp"
#include "core/config/config.hpp"
#include "exec/system/ownership.hpp"
#include "exec/system/system.hpp"

namespace rmgr {

Config load_config(const std::string& path, const Config& defaults) {
    const UniqueFd file{::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
    if (!file && (errno == ENOENT || errno == ENOTDIR)) return defaults;
    struct stat status{};
    if (file && ::fstat(file.get(), &status) == 0 &&
        (!S_ISREG(status.st_mode) || std::cmp_greater(status.st_size, largest_config))) {
        throw Error{
            ErrorKind::refused, fmt::format("{} cannot be used as a config file", printable(path)),
            fmt::format("it must be a plain file of at most {}", format_size(largest_config))};
    }
    const auto text = file ? read_all(file.get()) : std::nullopt;
    if (!text) {
        const int code = errno;
        throw system_failure("cannot read " + printable(path), code);
    }
    return parse_config(*text, path, defaults);
}

Config load_config(const Instance& instance) {
    Config defaults;
    if (instance.shared) {
        defaults.limits.cpu = CpuLimit::hard;
        defaults.limits.memory_per_cpu.reset();
    }
    return load_config(instance.config, defaults);
}

Config load_trusted_config(const Instance& instance, uid_t service) {
    const auto check = [&](const std::optional<std::string>& path) {
        const auto how = instance.shared && path ? open_to_others(*path, service) : std::nullopt;
        if (!how) return;
        throw Error{ErrorKind::refused,
                    fmt::format("{} cannot be trusted: {}", printable(*path), *how),
                    "whoever can change it could act as every user, so let only root write to it"};
    };
    check(instance.config);
    std::optional<ActingAs> acting;
    if (instance.shared && service != 0 && ::geteuid() == 0) acting.emplace(service);
    if (instance.shared && ::faccessat(AT_FDCWD, instance.config.c_str(), R_OK, AT_EACCESS) != 0 &&
        errno == EACCES) {
        throw Error{
            ErrorKind::refused,
            fmt::format("{} cannot read {}", user_name_of(::geteuid()), printable(instance.config)),
            "it holds no secret, so run: chmod a+r " + shell_word(instance.config)};
    }
    Config config = load_config(instance);
    check(config.hooks.prolog);
    check(config.hooks.epilog);
    return config;
}

}  // namespace rmgr
