#include "cmd/api/instance/system_options.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <limits>
#include <utility>

#include "cmd/api/instance/join_token.hpp"
#include "cmd/io/json.hpp"
#include "cmd/io/network.hpp"
#include "core/base/text.hpp"
#include "exec/system/kernel_files.hpp"
#include "exec/system/ownership.hpp"

namespace rmgr {
namespace {

bool is_plain(std::string_view word, std::string_view also) {
    const std::string letters = "abcdefghijklmnopqrstuvwxyz0123456789_.-@" + std::string{also};
    return !word.empty() && word.front() != '-' &&
           lower_case(word).find_first_not_of(letters) == std::string::npos;
}

void add_entry(launcher::Allowed& allowed, std::string_view entry) {
    const auto refusal = [&](std::string_view problem) {
        return Error{ErrorKind::usage,
                     fmt::format("--allow has {}, which {}", in_quotes(entry), problem),
                     "list names, groups and ranges of ids, as in: alice,@lab,2000-2999"};
    };
    if (!is_plain(entry, "") || entry == "@") throw refusal("is not a valid name");
    if (entry == "root" || entry == "0") throw refusal("can never have jobs");
    if (entry.find_first_not_of("0123456789-") != std::string_view::npos) {
        const bool is_group = entry.starts_with('@');
        (is_group ? allowed.groups : allowed.users).emplace_back(entry.substr(is_group ? 1 : 0));
        return;
    }
    const std::size_t dash = entry.find('-');
    const auto first = parse_integer(entry.substr(0, dash));
    const auto last = parse_integer(entry.substr(dash + 1));
    if (!first || !last || *first > *last ||
        std::cmp_greater_equal(*last, std::numeric_limits<uid_t>::max()))
        throw refusal("is not a range of user ids");
    allowed.ranges.emplace_back(*first, *last);
}

}  // namespace

void SystemOptions::check() const {
    if (!is_plain(user, "")) {
        throw Error{ErrorKind::usage, fmt::format("{} is not a valid user name", in_quotes(user)),
                    "give a name such as rmgr"};
    }
    if (cgroup && (!cgroup->starts_with('/') || !is_plain(*cgroup, "/:") ||
                   cgroup->find("..") != std::string::npos)) {
        throw Error{ErrorKind::usage, fmt::format("{} is not a cgroup path", in_quotes(*cgroup)),
                    "write it as /proc/self/cgroup would, like /system.slice/rmgr-jobs.service"};
    }
    if (join) Address::parse(*join);
    if (name) check_node_name(*name);
    static_cast<void>(allowed(0));
}

launcher::Account SystemOptions::service_account() const {
    auto account = launcher::find_account(user.c_str());
    if (!account) {
        throw Error{ErrorKind::refused, fmt::format("there is no user {}", in_quotes(user)),
                    "'rmgr setup system' makes one, or name another with --user"};
    }
    if (account->uid == 0) {
        throw Error{ErrorKind::refused, "the service user cannot be root",
                    "name an account that is used for nothing else"};
    }
    return std::move(*account);
}

launcher::Allowed SystemOptions::allowed(uid_t service) const {
    launcher::Allowed result{.service = service};
    for (const std::string_view entry : split(allow, ',')) add_entry(result, entry);
    return result;
}

std::vector<std::string> SystemOptions::command_for(const Instance& instance) const {
    const bool is_system = instance.state == system_instance().state;
    std::vector<std::string> words{join ? "worker" : "broker",
                                   "--system",
                                   "--instance",
                                   is_system ? "system" : parent_of(instance.state),
                                   "--user",
                                   user,
                                   "--allow",
                                   allow};
    if (cgroup) words.insert(words.end(), {"--cgroup", *cgroup});
    if (join) words.insert(words.end(), {"--join", *join});
    if (name) words.insert(words.end(), {"--name", *name});
    return words;
}

bool SystemOptions::save(const Instance& instance) const {
    return provide_file(instance.start_options(), to_json(*this) + '\n', 0644);
}

std::optional<SystemOptions> SystemOptions::load(const Instance& instance) {
    const std::string path = instance.start_options();
    const UniqueFd file{::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)};
    if (!file && errno == ENOENT) return std::nullopt;
    const std::string remedy =
        "remove it, and run 'rmgr setup system' or 'rmgr broker --system' again";
    struct stat status{};
    if (!file || ::fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_uid != 0 || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
        throw Error{ErrorKind::refused, printable(path) + " is not a file that only root can write",
                    remedy};
    }
    try {
        return from_json<SystemOptions>(read_all(file.get()).value_or(""));
    } catch (const Error& error) {
        throw Error{ErrorKind::refused, fmt::format("{}: {}", printable(path), error.what()),
                    remedy};
    }
}

void require_root(std::string_view action) {
    if (::geteuid() == 0) return;
    throw Error{ErrorKind::refused, fmt::format("only root can {}", action),
                "run this command with sudo"};
}

}  // namespace rmgr
