#include "tests/sim/control/fake_disk.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

#include <cstdlib>
#include <utility>

namespace rmgr::sim {
namespace {

// SQL calls this for each row that it writes, with the address of a disk's faults.
void write_row(sqlite3_context* context, int /*count*/, sqlite3_value** arguments) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    auto& faults = *reinterpret_cast<FakeDisk::Faults*>(sqlite3_value_int64(arguments[0]));
    const bool is_due = faults.rows_until_failure && (*faults.rows_until_failure)-- == 0;
    if (is_due) faults.rows_until_failure.reset();
    if (is_due || faults.is_broken) sqlite3_result_error_code(context, SQLITE_FULL);
}

int add_write_row(sqlite3* connection, char** /*error*/, const sqlite3_api_routines* /*api*/) {
    return sqlite3_create_function(connection, "write_row", 1, SQLITE_UTF8, nullptr, write_row,
                                   nullptr, nullptr);
}

}  // namespace

void FakeDisk::RecordingStore::record(std::span<const Transition> transitions,
                                      const ClusterState& cluster, WallTime now) {
    Store::record(transitions, cluster, now);
    for (const Transition& transition : transitions) {
        if (transition.event.result && transition.event.result->detail == poison)
            throw std::logic_error{"a bug in the store"};
    }
    uncommitted.insert(uncommitted.end(), transitions.begin(), transitions.end());
}

FakeDisk::FakeDisk(const Timers& timers) : timers_(&timers) {
    std::string name = std::filesystem::temp_directory_path() / "rmgr-sim-XXXXXX";
    if (::mkdtemp(name.data()) == nullptr) throw std::runtime_error{"cannot create " + name};
    folder_ = name;
    sqlite3_auto_extension(reinterpret_cast<void (*)()>(add_write_row));
}

FakeDisk::~FakeDisk() {
    close();
    std::filesystem::remove_all(folder_);
}

void FakeDisk::open() {
    // The path appears in errors, so it must be the same in every run.
    std::filesystem::current_path(folder_);
    store_.emplace("./queue.db", watermark_);
    reader_.emplace("./queue.db");
    for (Database* database : {&store_->database(), &reader_->database()})
        database->run_script("PRAGMA synchronous = OFF");
    history_.emplace(store_->database(), "/state/logs");
    eraser_.emplace(*store_);
    add_failing_triggers();
}

void FakeDisk::add_failing_triggers() {
    std::string script;
    Query tables = store_->database().query(
        "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'");
    for (std::string table; tables.next(table);) {
        for (const char* write : {"INSERT", "UPDATE", "DELETE"}) {
            script += fmt::format(
                "CREATE TEMP TRIGGER {0}_{1} BEFORE {0} ON {1} BEGIN SELECT write_row({2}); END;",
                write, table, reinterpret_cast<std::intptr_t>(&faults));
        }
    }
    store_->database().run_script(script);
}

void FakeDisk::close() {
    reader_.reset();
    eraser_.reset();
    history_.reset();
    store_.reset();
    std::filesystem::current_path("/");
}

void FakeDisk::commit(bool sync, bool is_stopping) {
    if (!faults.is_full) eraser_->erase_due(timers_->wall(), is_stopping);
    const bool has_writes = store_->database().in_transaction();
    if (has_writes && faults.failing_commits > 0) {
        --faults.failing_commits;
        throw Error{ErrorKind::storage, "the commit has failed"};
    }
    const bool crashes = has_writes && std::exchange(faults.crashes_before_sync, false);
    if (has_writes && expects_power_cut_ && !copy_ && (!sync || crashes)) {
        std::filesystem::remove(folder_ / "copy.db");
        reader_->database().run("VACUUM INTO 'copy.db'");
        copy_ = transitions_.size();
    }
    store_->commit(false);
    for (Transition& transition : std::exchange(store_->uncommitted, {}))
        transitions_.push_back(std::move(transition));
    ++batches_;
    commits_ += has_writes ? 1 : 0;
    if (crashes) throw Crash{};
    watermark_ = store_->watermark();
    if (!sync) return;
    synced_commits_ = commits_;
    synced_watermark_ = watermark_;
    copy_.reset();
}

void FakeDisk::roll_back(const Error& /*cause*/) {
    store_->roll_back();
    store_->uncommitted.clear();
    ++rollbacks_;
}

control::DiskStatus FakeDisk::inspect(bool /*is_writable*/) {
    if (!faults.is_full) return {};
    return {.space_problem = Error{ErrorKind::refused, "the disk is full"}, .needs_recheck = true};
}

std::optional<WallTime> FakeDisk::finish_erasing() {
    eraser_->clear_log(timers_->wall());
    return eraser_->next();
}

void FakeDisk::cut_power() {
    expects_power_cut_ = false;
    watermark_ = synced_watermark_;
    synced_commits_ = commits_;
    if (!copy_) return;
    std::filesystem::rename(folder_ / "copy.db", folder_ / "queue.db");
    transitions_.resize(std::exchange(copy_, std::nullopt).value());
}

}  // namespace rmgr::sim
