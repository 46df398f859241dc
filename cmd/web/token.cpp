#include "cmd/web/token.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "cmd/client/nested.hpp"
#include "core/base/hash.hpp"
#include "core/base/text.hpp"
#include "exec/system/kernel_files.hpp"

namespace rmgr::web {
namespace {

constexpr std::size_t token_bytes = 32;

std::string path_for(const Instance& instance) {
    if (!instance.shared && !instance.outer) return instance.state + "/web.token";
    return fmt::format("{}/web.{}.token", find_instance("personal").state,
                       fingerprint(instance.socket).substr(8));
}

// The comparison takes constant time, so its duration does not reveal where the secrets differ.
bool same_secret(std::string_view one, std::string_view other) {
    if (one.size() != other.size()) return false;
    volatile int difference = 0;
    for (std::size_t index = 0; index < one.size(); ++index)
        difference = difference | (one[index] ^ other[index]);
    return difference == 0;
}

}  // namespace

TokenFile::TokenFile(const Instance& instance) : path_(path_for(instance)) {}

std::string TokenFile::read() const {
    const std::string remedy = "'rmgr web token --renew' makes another";
    const UniqueFd file{::open(path_.c_str(), O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC)};
    struct stat status{};
    if (!file || ::fstat(file.get(), &status) != 0)
        throw system_failure("cannot read the token in " + printable(path_), errno, remedy);
    if (status.st_uid != ::geteuid() || (status.st_mode & 077U) != 0) {
        throw Error{ErrorKind::refused,
                    fmt::format("the token in {} is open to other users", printable(path_)),
                    remedy};
    }
    std::string token{trim(read_all(file.get()).value_or(""))};
    if (token.size() != 2 * token_bytes)
        throw Error{ErrorKind::refused, fmt::format("{} holds no token", printable(path_)), remedy};
    return token;
}

// A reader never sees a partial token. If two processes create the first token, only one succeeds.
void TokenFile::write(bool replace) const {
    const PrivateFiles private_files;
    make_directories(parent_of(path_), 0700);
    const std::string fresh = path_ + '.' + random_hex(4);
    const UniqueFd file{::open(fresh.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)};
    const auto name_it = replace ? ::rename : ::link;
    const bool done = file && write_all(file.get(), random_hex(token_bytes) + '\n') &&
                      ::fsync(file.get()) == 0 &&
                      (name_it(fresh.c_str(), path_.c_str()) == 0 || errno == EEXIST);
    const int code = errno;
    ::unlink(fresh.c_str());
    if (!done) throw system_failure("cannot write a token to " + printable(path_), code);
}

std::string TokenFile::obtain() const {
    if (!path_exists(path_)) write(false);
    return read();
}

void TokenFile::renew() const {
    write(true);
}

bool TokenFile::accepts(std::string_view token) const {
    try {
        return same_secret(read(), token);
    } catch (const Error&) {
        // A stranger must not learn about the file. 'rmgr web token' tells its owner.
        return false;
    }
}

}  // namespace rmgr::web
