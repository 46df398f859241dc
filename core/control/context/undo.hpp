// Restores the control plane's memory when a batch cannot be committed.
//
// Whatever a batch may change is held in an Undoable or an UndoableMap. These allow a change only
// through `edit`, which first saves the old value, so no handler has to think about a rollback.
// Outside a batch nothing is saved, and a change is final.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <utility>
#include <vector>

namespace rmgr::control {

class UndoLog {
public:
    void begin() {
        ++batch_;
        open_ = true;
    }
    [[nodiscard]] bool is_open() const { return open_; }
    [[nodiscard]] std::int64_t batch() const { return batch_; }
    void add(std::function<void()> undo) { steps_.push_back(std::move(undo)); }
    void commit() {
        open_ = false;
        steps_.clear();
    }
    void roll_back() {
        open_ = false;
        for (; !steps_.empty(); steps_.pop_back()) steps_.back()();
    }

private:
    std::vector<std::function<void()>> steps_;
    std::int64_t batch_ = 0;
    bool open_ = false;
};

template <class Value>
class Undoable {
public:
    explicit Undoable(UndoLog& log, Value value = {}) : log_(&log), value_(std::move(value)) {}

    const Value& operator*() const { return value_; }
    const Value* operator->() const { return &value_; }
    Value& edit() {
        if (log_->is_open() && std::exchange(saved_in_, log_->batch()) != log_->batch())
            log_->add([this, old = value_]() mutable { value_ = std::move(old); });
        return value_;
    }

private:
    UndoLog* log_;
    Value value_;
    std::int64_t saved_in_ = 0;
};

// This saves only the entries that change, so a large map costs a batch nothing.
template <class Key, class Value>
class UndoableMap {
public:
    explicit UndoableMap(UndoLog& log) : log_(&log) {}

    const std::map<Key, Value>& operator*() const { return map_; }
    const std::map<Key, Value>* operator->() const { return &map_; }
    // The entry is created if it is missing.
    Value& edit(const Key& key) {
        save(key);
        return map_[key];
    }
    void erase(const Key& key) {
        if (!map_.contains(key)) return;
        save(key);
        map_.erase(key);
    }
    void erase_if(const auto& predicate) {
        for (auto entry = map_.begin(); entry != map_.end();) {
            const auto& [key, value] = *entry++;
            if (predicate(key, value)) erase(Key{key});
        }
    }

private:
    void save(const Key& key) {
        if (!log_->is_open()) return;
        const auto found = map_.find(key);
        if (found == map_.end()) {
            log_->add([this, key] { map_.erase(key); });
        } else {
            log_->add([this, key, old = found->second]() mutable { map_[key] = std::move(old); });
        }
    }

    UndoLog* log_;
    std::map<Key, Value> map_;
};

}  // namespace rmgr::control
