#include "store/tables/notifications.hpp"

#include <fmt/core.h>

namespace rmgr {

void Notifications::job_ended(JobId job, const TaskCounts& counts) {
    if (!expected_.contains(job)) return;
    database_->write(
        fmt::format("INSERT INTO notifications ({}, job, user) SELECT {}, id, user FROM jobs"
                    " WHERE id = ? AND notify NOTNULL",
                    columns<TaskCounts>(), columns<TaskCounts>("?")),
        counts, job);
    known_empty_ = false;
}

// Only a job's oldest notification runs, so any number of later events can collect in a second one.
void Notifications::add_event(JobId job, std::int64_t sequence) {
    const auto second = database_->value<std::int64_t>(
        "SELECT id FROM notifications WHERE job = ? AND first_event NOTNULL ORDER BY id LIMIT 1 "
        "OFFSET 1",
        job);
    if (second) {
        database_->write("UPDATE notifications SET last_event = ? WHERE id = ?", sequence, *second);
    } else {
        database_->write(
            "INSERT INTO notifications (job, user, first_event, last_event) SELECT id, user, ?1, "
            "?1 FROM jobs WHERE id = ?2",
            sequence, job);
    }
    known_empty_ = false;
}

std::vector<Notification> Notifications::oldest(std::int64_t most) {
    if (known_empty_) return {};
    static const std::string sql = fmt::format(
        "SELECT {} FROM notifications AS due WHERE user = ? AND (first_event ISNULL OR id = "
        "(SELECT min(id) FROM notifications WHERE job = due.job AND first_event NOTNULL)) ORDER BY "
        "id LIMIT ?",
        columns<Notification>());
    const auto user_after = [&](const std::string& user) {
        return database_->value<std::string>("SELECT min(user) FROM notifications WHERE user > ?",
                                             user);
    };
    std::vector<Notification> due;
    for (auto user = user_after(""); user; user = user_after(*user)) {
        Query query = database_->query(sql, *user, most);
        for (Notification notification; query.next(notification);) due.push_back(notification);
    }
    known_empty_ = due.empty();
    return due;
}

std::optional<Notification> Notifications::remove(std::int64_t id) {
    const std::string sql =
        fmt::format("SELECT {} FROM notifications WHERE id = ?", columns<Notification>());
    Notification notification;
    if (!database_->query(sql, id).next(notification)) return std::nullopt;
    database_->write("DELETE FROM notifications WHERE id = ?", id);
    return notification;
}

RangeSet Notifications::jobs() {
    RangeSet jobs;
    if (known_empty_) return jobs;
    Query query = database_->query("SELECT job FROM notifications ORDER BY job");
    for (JobId job = 0; query.next(job);) jobs.add(job);
    return jobs;
}

}  // namespace rmgr
