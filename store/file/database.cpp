#include "store/file/database.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "core/base/text.hpp"

namespace rmgr {
namespace {

// Only an outside reader recovering the log, or an outside writer, can make us wait.
constexpr int busy_timeout_ms = 2000;

int open_flags(Database::Access access) {
    if (access == Database::Access::read) return SQLITE_OPEN_READONLY;
    return SQLITE_OPEN_READWRITE | (access == Database::Access::create ? SQLITE_OPEN_CREATE : 0);
}

}  // namespace

Query::Query(Query&& other) noexcept
    : database_(other.database_),
      statement_(std::exchange(other.statement_, nullptr)),
      parameter_(other.parameter_) {}

Query::~Query() {
    sqlite3_reset(statement_);
}

bool Query::step() {
    column_ = 0;
    const int code = sqlite3_step(statement_);
    if (code != SQLITE_ROW && code != SQLITE_DONE) throw database_->failure(code);
    return code == SQLITE_ROW;
}

void Query::put_null() {
    sqlite3_bind_null(statement_, ++parameter_);
}

void Query::put_integer(std::int64_t value) {
    sqlite3_bind_int64(statement_, ++parameter_, value);
}

void Query::put(std::string_view text) {
    sqlite3_bind_text64(statement_, ++parameter_, text.empty() ? "" : text.data(), text.size(),
                        SQLITE_TRANSIENT, SQLITE_UTF8);
}

void Query::put(const std::vector<std::string>& texts) {
    if (texts.empty()) {
        sqlite3_bind_zeroblob(statement_, ++parameter_, 0);
        return;
    }
    std::string bytes;
    for (const std::string& text : texts) bytes.append(text) += '\0';
    sqlite3_bind_blob64(statement_, ++parameter_, bytes.data(), bytes.size(), SQLITE_TRANSIENT);
}

void Query::put(const Counts& counts) {
    std::vector<std::string> texts;
    for (const auto& [name, count] : counts) texts.push_back(fmt::format("{}={}", name, count));
    put(texts);
}

void Query::put(const std::vector<Dependency>& dependencies) {
    std::vector<std::string> texts;
    for (const Dependency& dependency : dependencies) {
        texts.push_back(fmt::format("{} {}", name_of(dependency.condition), dependency.job));
        if (dependency.task) texts.back() += fmt::format(".{}", *dependency.task);
    }
    put(texts);
}

void Query::put(double value) {
    sqlite3_bind_double(statement_, ++parameter_, value);
}

void Query::put(Duration duration) {
    put(seconds_in(duration));
}

bool Query::skip_null() {
    const bool null = sqlite3_column_type(statement_, column_) == SQLITE_NULL;
    if (null) ++column_;
    return null;
}

std::int64_t Query::get_integer() {
    return sqlite3_column_int64(statement_, column_++);
}

std::string_view Query::get_bytes() {
    const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column_));
    return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column_++))};
}

void Query::get(std::vector<std::string>& texts) {
    texts.clear();
    std::string_view bytes = get_bytes();
    for (std::size_t end = 0; (end = bytes.find('\0')) != std::string_view::npos;
         bytes.remove_prefix(end + 1)) {
        texts.emplace_back(bytes.substr(0, end));
    }
}

void Query::get(Counts& counts) {
    std::vector<std::string> texts;
    get(texts);
    counts.clear();
    for (const std::string& text : texts) {
        const std::size_t equals = text.rfind('=');
        counts[text.substr(0, equals)] = readable(parse_integer(text.substr(equals + 1)));
    }
}

void Query::get(std::vector<Dependency>& dependencies) {
    std::vector<std::string> texts;
    get(texts);
    dependencies.clear();
    for (const std::string& text : texts) {
        const auto words = split(text, ' ');
        const auto numbers = split(words.back(), '.');
        dependencies.push_back({readable(from_name<Condition>(words.front())),
                                readable(parse_integer(numbers.front())),
                                numbers.size() > 1 ? parse_integer(numbers.back()) : std::nullopt});
    }
}

void Query::get(double& value) {
    value = sqlite3_column_double(statement_, column_++);
}

void Query::get(Duration& duration) {
    duration = Duration{std::llround(sqlite3_column_double(statement_, column_++) * 1e6)};
}

Error Query::unreadable() const {
    return damage_in(database_->path(), fmt::format("the {} of a record cannot be read",
                                                    sqlite3_column_name(statement_, column_ - 1)));
}

Database::Database(std::string path, Access access) : path_(std::move(path)) {
    const int code = sqlite3_open_v2(path_.c_str(), &connection_,
                                     open_flags(access) | SQLITE_OPEN_NOMUTEX, nullptr);
    if (code != SQLITE_OK) {
        const Error error = failure(code);
        sqlite3_close(connection_);
        throw Error{error};
    }
    sqlite3_busy_timeout(connection_, busy_timeout_ms);
    sqlite3_db_config(connection_, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
}

Database::~Database() {
    for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
    sqlite3_close(connection_);
}

sqlite3_stmt* Database::prepare(std::string_view sql) {
    if (const auto found = statements_.find(sql); found != statements_.end()) return found->second;
    sqlite3_stmt* statement = nullptr;
    const int code = sqlite3_prepare_v3(connection_, sql.data(), static_cast<int>(sql.size()),
                                        SQLITE_PREPARE_PERSISTENT, &statement, nullptr);
    if (code != SQLITE_OK) throw failure(code);
    return statements_.emplace(sql, statement).first->second;
}

void Database::run_script(const std::string& sql) {
    const int code = sqlite3_exec(connection_, sql.c_str(), nullptr, nullptr, nullptr);
    if (code != SQLITE_OK) throw failure(code);
}

void Database::begin() {
    if (!in_transaction()) run("BEGIN IMMEDIATE");
}

bool Database::in_transaction() const {
    return sqlite3_get_autocommit(connection_) == 0;
}

std::int64_t Database::last_rowid() const {
    return sqlite3_last_insert_rowid(connection_);
}

void Database::allow_checkpoints() {
    sqlite3_db_config(connection_, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);
}

// This sync is what synchronous=FULL adds to NORMAL. That setting must be chosen before a
// transaction begins, but we know only at its end whether it must be durable.
void Database::sync() {
    sqlite3_file* log = nullptr;
    sqlite3_file_control(connection_, "main", SQLITE_FCNTL_JOURNAL_POINTER,
                         static_cast<void*>(&log));
    if (log == nullptr || log->pMethods == nullptr ||
        log->pMethods->xSync(log, SQLITE_SYNC_NORMAL | SQLITE_SYNC_DATAONLY) != SQLITE_OK) {
        // The kernel may have dropped the pages, so a later successful sync would prove nothing.
        throw Error{ErrorKind::system, fmt::format("cannot flush {} to its disk", printable(path_)),
                    "check that disk"};
    }
}

bool Database::truncate_log() {
    sqlite3_busy_timeout(connection_, 0);
    const int code = sqlite3_wal_checkpoint_v2(connection_, "main", SQLITE_CHECKPOINT_TRUNCATE,
                                               nullptr, nullptr);
    sqlite3_busy_timeout(connection_, busy_timeout_ms);
    return code == SQLITE_OK;
}

Error Database::failure(int code) const {
    const int cause = sqlite3_system_errno(connection_);
    const std::string path = printable(path_);
    switch (code & 0xff) {
        case SQLITE_FULL:
        case SQLITE_IOERR:
        case SQLITE_CANTOPEN:
            if ((code & 0xff) == SQLITE_FULL || cause == ENOSPC || cause == EDQUOT) {
                return {ErrorKind::storage, fmt::format("cannot write {}: the disk is full", path),
                        "free some space there; nothing that was accepted is lost"};
            }
            return {ErrorKind::storage,
                    fmt::format("cannot use {}: {}", path,
                                cause != 0 ? strerrordesc_np(cause) : sqlite3_errstr(code)),
                    "check that file and its disk"};
        case SQLITE_BUSY:
        case SQLITE_LOCKED:
            return {ErrorKind::storage, fmt::format("another program has locked {}", path),
                    "close that program"};
        case SQLITE_READONLY:
        case SQLITE_PERM:
        case SQLITE_NOMEM:
        case SQLITE_PROTOCOL:
            return {ErrorKind::storage,
                    fmt::format("cannot write {}: {}", path, sqlite3_errstr(code)),
                    "check that file and its disk"};
        default: return damage_in(path_, sqlite3_errmsg(connection_));
    }
}

Error damage_in(std::string_view path, std::string_view symptom) {
    return {ErrorKind::damaged,
            fmt::format("the database {} is damaged ({})", printable(path), printable(symptom)),
            "move it and its -wal and -shm files away, and then restore a backup or start "
            "with an empty queue"};
}

void ColumnList::add(std::string_view name) {
    if (!text_.empty()) text_ += ", ";
    for (const char letter : pattern_) text_ += letter == '$' ? name : std::string_view{&letter, 1};
}

std::string insert_into(std::string_view table, std::string_view column_list,
                        std::string_view verb) {
    std::string marks = "?";
    for (auto count = std::ranges::count(column_list, ','); count > 0; --count) marks += ", ?";
    return fmt::format("{} INTO {} ({}) VALUES ({})", verb, table, column_list, marks);
}

}  // namespace rmgr
