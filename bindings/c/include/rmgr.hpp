// rmgr.h for C++17 and later: objects own their handles, and failures are thrown.
#pragma once

#include <rmgr.h>

#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace rmgr {

using Words = std::vector<std::string>;
using Timeout = std::optional<std::chrono::duration<double>>;

class Error : public std::runtime_error {
public:
    Error(std::string code, const std::string& message, std::string hint)
        : std::runtime_error(message), code_(std::move(code)), hint_(std::move(hint)) {}

    [[nodiscard]] const std::string& code() const { return code_; }
    [[nodiscard]] const std::string& hint() const { return hint_; }

private:
    std::string code_;
    std::string hint_;
};

// `ids` has 0 for each job that was not submitted.
class SubmitError : public Error {
public:
    SubmitError(const Error& first, std::vector<std::int64_t> ids)
        : Error(first), ids_(std::move(ids)) {}

    [[nodiscard]] const std::vector<std::int64_t>& ids() const { return ids_; }

private:
    std::vector<std::int64_t> ids_;
};

// Copies and elements share the reply that they came from.
class Value {
public:
    explicit Value(rmgr_value* owned) : value_(owned, rmgr_free) {}

    // Empty where rmgr_text() gives NULL.
    [[nodiscard]] std::string text(const char* path = "") const {
        const char* found = rmgr_text(value_.get(), path);
        return found != nullptr ? found : "";
    }
    [[nodiscard]] std::int64_t integer(const char* path = "") const {
        return rmgr_integer(value_.get(), path);
    }
    [[nodiscard]] double number(const char* path = "") const {
        return rmgr_number(value_.get(), path);
    }
    [[nodiscard]] std::vector<Value> elements(const char* path = "") const {
        std::vector<Value> all;
        while (const rmgr_value* element = rmgr_at(value_.get(), path, all.size())) {
            all.push_back(Value{*this, element});
        }
        return all;
    }
    [[nodiscard]] std::string json(const char* path = "") const {
        const std::unique_ptr<char, void (*)(void*)> line{rmgr_json(value_.get(), path), std::free};
        return line ? line.get() : "null";
    }

private:
    Value(const Value& whole, const rmgr_value* part) : value_(whole.value_, part) {}

    std::shared_ptr<const rmgr_value> value_;
};

struct Job {
    Words command;
    Words options = {};  // NOLINT(*-redundant-member-init): -Wextra lets a caller omit it
};

class Client {
public:
    explicit Client(const char* instance = nullptr) : client_(rmgr_connect(instance), rmgr_close) {
        if (!client_) throw std::bad_alloc{};
        if (rmgr_error_code(handle()) != nullptr) throw error();
    }

    [[nodiscard]] rmgr_client* handle() const { return client_.get(); }

    std::int64_t submit(const Words& command, const Words& options = {}) {
        return checked(rmgr_submit(handle(), listed(command).data(), listed(options).data()));
    }

    std::vector<std::int64_t> submit_many(const std::vector<Job>& jobs,
                                          const Words& defaults = {}) {
        std::vector<std::vector<const char*>> lists;
        lists.reserve(2 * jobs.size());
        std::vector<const char* const*> commands;
        std::vector<const char* const*> options;
        for (const Job& job : jobs) {
            commands.push_back(lists.emplace_back(listed(job.command)).data());
            options.push_back(lists.emplace_back(listed(job.options)).data());
        }
        std::vector<std::int64_t> ids(jobs.size());
        if (rmgr_submit_many(handle(), jobs.size(), commands.data(), options.data(),
                             listed(defaults).data(), ids.data()) < 0) {
            throw SubmitError{error(), std::move(ids)};
        }
        return ids;
    }

    bool wait(std::int64_t id, const char* tasks = nullptr, Timeout timeout = {}) {
        return checked(rmgr_wait(handle(), id, tasks, seconds(timeout))) == 1;
    }
    bool cancel(std::int64_t id, const char* tasks = nullptr) {
        return checked(rmgr_cancel(handle(), id, tasks)) == 1;
    }
    Value show(std::int64_t id, const char* task = nullptr) {
        return checked(rmgr_show(handle(), id, task));
    }
    Value resources() { return checked(rmgr_resources(handle())); }
    Value request(const std::string& json, Timeout timeout = {}) {
        return checked(rmgr_request(handle(), json.c_str(), seconds(timeout)));
    }
    void send(const std::string& json) {
        static_cast<void>(checked(rmgr_send(handle(), json.c_str())));
    }
    int fd() { return static_cast<int>(checked(rmgr_fd(handle()))); }

    // These two give nothing when the time runs out.
    std::optional<Value> next_event(std::int64_t id, std::int64_t& cursor, Timeout timeout = {}) {
        return unless_late(rmgr_next_event(handle(), id, &cursor, seconds(timeout)));
    }
    std::optional<Value> receive(Timeout timeout = {}) {
        return unless_late(rmgr_receive(handle(), seconds(timeout)));
    }

private:
    static std::vector<const char*> listed(const Words& words) {
        std::vector<const char*> list;
        list.reserve(words.size() + 1);
        for (const std::string& word : words) list.push_back(word.c_str());
        list.push_back(nullptr);
        return list;
    }
    static double seconds(Timeout timeout) {
        if (!timeout) return -1;
        return timeout->count() > 0 ? timeout->count() : 0;
    }

    [[nodiscard]] Error error() const {
        return {rmgr_error_code(handle()), rmgr_error_message(handle()), rmgr_error_hint(handle())};
    }
    [[nodiscard]] std::int64_t checked(std::int64_t result) const {
        if (result < 0) throw error();
        return result;
    }
    [[nodiscard]] Value checked(rmgr_value* result) const {
        if (result == nullptr) throw error();
        return Value{result};
    }
    [[nodiscard]] std::optional<Value> unless_late(rmgr_value* result) const {
        if (result == nullptr && error().code() == "timeout") return std::nullopt;
        return checked(result);
    }

    std::unique_ptr<rmgr_client, void (*)(rmgr_client*)> client_;
};

}  // namespace rmgr
