#include "store/maintenance.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <limits>

#include "core/base/text.hpp"
#include "store/file/migrations.hpp"
#include "store/file/schema.hpp"
#include "store/store.hpp"

namespace rmgr {
namespace {

void require_content(const std::string& database) {
    struct stat status{};
    if (::stat(database.c_str(), &status) != 0) {
        throw Error{ErrorKind::refused,
                    fmt::format("cannot read {}: {}", printable(database), strerrordesc_np(errno)),
                    errno == ENOENT ? "this instance has never run" : ""};
    }
    if (status.st_size == 0) throw damage_in(database, "it is empty");
}

Error cannot_write(const std::string& destination) {
    if (errno == EEXIST) {
        return {ErrorKind::refused, fmt::format("{} already exists", printable(destination)),
                "a backup never overwrites, so choose another name"};
    }
    return {ErrorKind::refused,
            fmt::format("cannot write {}: {}", printable(destination), strerrordesc_np(errno)),
            "choose another place"};
}

// Erases the environments that are due, because no broker may have run recently. A copy in an older
// format is left unchanged, so that the version that wrote it can restore it.
void erase_due_environments(const std::string& temporary) {
    if (Database{temporary, Database::Access::read}.value<std::int64_t>("PRAGMA user_version") !=
        schema_version)
        return;
    Store store{temporary};
    store.erase_environments(
        std::chrono::floor<WallTime::duration>(std::chrono::system_clock::now()),
        std::numeric_limits<std::int64_t>::max());
    store.commit(false);
}

void copy(Database& source, const std::string& temporary) {
    try {
        source.run("VACUUM INTO ?", temporary);
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::storage) throw;
        throw Error{ErrorKind::storage, fmt::format("cannot write {}", printable(temporary)),
                    "check that its disk has room"};
    }
    erase_due_environments(temporary);
    // By the time the copy is restored, no worker remembers what was running. Without an epoch
    // those attempts count as lost, and not as never launched.
    Database{temporary, Database::Access::write}.run_script(
        "PRAGMA journal_mode = MEMORY; PRAGMA synchronous = FULL;"
        "UPDATE nodes SET epoch = ''; REPLACE INTO counters VALUES ('backup', unixepoch());");
}

}  // namespace

void back_up(const std::string& database, const std::string& destination) {
    require_content(database);
    Database source{database, Database::Access::read};
    check_version(source);

    // The name is claimed first, and the finished copy then replaces our own empty file.
    const int claim = ::open(destination.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (claim < 0) throw cannot_write(destination);
    ::close(claim);
    // A leading ./ keeps SQLite from reading the name as a URI.
    std::string temporary = (destination.starts_with('/') ? "" : "./") + destination + ".XXXXXX";
    try {
        const int file = ::mkostemp(temporary.data(), O_CLOEXEC);
        if (file < 0) throw cannot_write(destination);
        ::close(file);
        copy(source, temporary);
        if (::rename(temporary.c_str(), destination.c_str()) != 0) throw cannot_write(destination);
    } catch (const Error&) {
        ::unlink(temporary.c_str());
        ::unlink(destination.c_str());
        throw;
    }
    sync_parent(destination);
}

void check_database(const std::string& database, const Watermark& reached) {
    require_content(database);
    Database connection{database, Database::Access::read};
    check_version(connection);
    check_pages(connection);
    check_watermark(connection, reached);
}

}  // namespace rmgr
