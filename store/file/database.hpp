// Wraps one SQLite connection. It caches prepared statements, and binds structs field by field.
#pragma once

#include <concepts>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"
#include "core/base/names.hpp"
#include "core/base/range_set.hpp"
#include "core/base/units.hpp"
#include "core/job/job.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace rmgr {

class Database;

// A query is a statement in use. A struct takes one column for each field, and an optional struct
// takes one more to say whether it is set. Durations are in seconds, and times in milliseconds
// since 1970. Each string of a list ends in a NUL. Counts are a list of `NAME=N`, and dependencies
// are a list of `CONDITION JOB[.TASK]`.
class Query {
public:
    Query(Database& database, sqlite3_stmt* statement)
        : database_(&database), statement_(statement) {}
    Query(Query&& other) noexcept;
    Query(const Query&) = delete;
    Query& operator=(const Query&) = delete;
    Query& operator=(Query&&) = delete;
    ~Query();

    template <class... Values>
    void bind(const Values&... values) {
        (put(values), ...);
    }
    // Steps to the next row, if there is one, and reads its first columns.
    template <class... Values>
    bool next(Values&... values) {
        if (!step()) return false;
        (get(values), ...);
        return true;
    }

private:
    bool step();

    void put_null();
    void put_integer(std::int64_t value);
    void put(std::integral auto value) { put_integer(static_cast<std::int64_t>(value)); }
    void put(std::string_view text);
    void put(const std::string& text) { put(std::string_view{text}); }
    void put(const std::vector<std::string>& texts);
    void put(const Counts& counts);
    void put(const std::vector<Dependency>& dependencies);
    void put(double value);
    void put(Duration duration);
    void put(WallTime time) { put(time.time_since_epoch().count()); }
    void put(const RangeSet& tasks) { put(tasks.text()); }
    void put(NamedEnum auto value) { put(name_of(value)); }
    template <HasFields Struct>
    void put(const Struct& value) {
        auto visit = [this](std::string_view /*name*/, const auto& field) { put(field); };
        Struct::fields(value, visit);
    }
    template <class Value>
    void put(const std::optional<Value>& value) {
        if constexpr (HasFields<Value>) {
            bind(value.has_value(), value.value_or(Value{}));
        } else {
            value ? put(*value) : put_null();
        }
    }

    bool skip_null();
    std::int64_t get_integer();
    std::string_view get_bytes();
    template <std::integral Integer>
    void get(Integer& value) {
        value = static_cast<Integer>(get_integer());
    }
    void get(std::string& text) { text = get_bytes(); }
    void get(std::vector<std::string>& texts);
    void get(Counts& counts);
    void get(std::vector<Dependency>& dependencies);
    void get(double& value);
    void get(Duration& duration);
    void get(WallTime& time) { time = WallTime{WallTime::duration{get_integer()}}; }
    void get(RangeSet& tasks) { tasks = readable(RangeSet::from_text(get_bytes())); }
    template <NamedEnum Enum>
    void get(Enum& value) {
        value = skip_null() ? Enum{} : readable(from_name<Enum>(get_bytes()));
    }
    template <HasFields Struct>
    void get(Struct& value) {
        auto visit = [this](std::string_view /*name*/, auto& field) { get(field); };
        Struct::fields(value, visit);
    }
    template <class Value>
    void get(std::optional<Value>& value) {
        if constexpr (HasFields<Value>) {
            const bool set = get_integer() != 0;
            get(value.emplace());
            if (!set) value.reset();
        } else {
            skip_null() ? value.reset() : get(value.emplace());
        }
    }
    template <class Value>
    Value readable(std::optional<Value> value) {
        if (!value) throw unreadable();
        return std::move(*value);
    }
    [[nodiscard]] Error unreadable() const;

    Database* database_;
    sqlite3_stmt* statement_;
    int parameter_ = 0;
    int column_ = 0;
};

// Errors are `storage` if trying again later may help, and otherwise `damaged`.
class Database {
public:
    enum class Access : std::uint8_t { read, write, create };

    Database(std::string path, Access access);
    Database(const Database&) = delete;
    Database& operator=(const Database&) = delete;
    ~Database();

    [[nodiscard]] const std::string& path() const { return path_; }

    template <class... Values>
    [[nodiscard]] Query query(std::string_view sql, const Values&... values) {
        Query query{*this, prepare(sql)};
        query.bind(values...);
        return query;
    }
    template <class... Values>
    void run(std::string_view sql, const Values&... values) {
        Query statement = query(sql, values...);
        while (statement.next()) {
        }
    }
    // Works like `run`, but first begins a transaction if none is open.
    template <class... Values>
    void write(std::string_view sql, const Values&... values) {
        begin();
        run(sql, values...);
    }

    // Returns the first column of the first row, or nothing if there is no row or the value is
    // NULL.
    template <class Value, class... Values>
    std::optional<Value> value(std::string_view sql, const Values&... values) {
        std::optional<Value> result;
        query(sql, values...).next(result);
        return result;
    }
    void run_script(const std::string& sql);

    // Does nothing within a transaction.
    void begin();
    [[nodiscard]] bool in_transaction() const;
    [[nodiscard]] std::int64_t last_rowid() const;
    // Until this is called, closing leaves the database file exactly as it was.
    void allow_checkpoints();
    // Forces every commit so far to the disk.
    void sync();
    // Checkpoints the log and empties it. Returns false if a reader or the disk prevents that.
    bool truncate_log();

    [[nodiscard]] Error failure(int code) const;

private:
    sqlite3_stmt* prepare(std::string_view sql);

    std::string path_;
    sqlite3* connection_ = nullptr;
    std::map<std::string, sqlite3_stmt*, std::less<>> statements_;
};

Error damage_in(std::string_view path, std::string_view symptom);

// Lists the columns of a struct with commas between them. In `pattern`, `$` stands for each name.
class ColumnList {
public:
    explicit ColumnList(std::string_view pattern) : pattern_(pattern) {}
    [[nodiscard]] const std::string& text() const { return text_; }

    template <class Value>
    void operator()(std::string_view name, const Value& value) {
        if constexpr (HasFields<Value>) {
            Value::fields(value, *this);
        } else {
            add(name);
            if constexpr (requires {
                              value.has_value();
                              requires HasFields<typename Value::value_type>;
                          }) {
                (*this)(name, typename Value::value_type{});
            }
        }
    }

private:
    void add(std::string_view name);

    std::string_view pattern_;
    std::string text_;
};

template <HasFields Struct>
std::string columns(std::string_view pattern = "$") {
    ColumnList list{pattern};
    list({}, Struct{});
    return list.text();
}

// `source` is what follows FROM.
template <HasFields Row>
std::vector<Row> rows_of(Database& database, const std::string& source, const auto&... values) {
    Query query = database.query("SELECT " + columns<Row>() + " FROM " + source, values...);
    std::vector<Row> found;
    for (Row row; query.next(row);) found.push_back(row);
    return found;
}

template <class Row>
std::optional<Row> first_of(const std::vector<Row>& found) {
    return found.empty() ? std::nullopt : std::optional{found.front()};
}

// Returns `INSERT INTO table (columns) VALUES (?, ...)`.
std::string insert_into(std::string_view table, std::string_view column_list,
                        std::string_view verb = "INSERT");

}  // namespace rmgr
