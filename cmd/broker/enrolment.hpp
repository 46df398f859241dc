// Which queue and account a new job gets, and what its queue asks of it.
#pragma once

#include <string>
#include <vector>

#include "core/job.hpp"
#include "core/policy.hpp"
#include "core/pool.hpp"

namespace rmgr {

class Person {
public:
    explicit Person(UserId id);

    [[nodiscard]] UserId id() const { return id_; }
    [[nodiscard]] const std::string& name() const { return name_; }
    // By name, or through a group as `@name`.
    [[nodiscard]] bool is_among(const std::vector<std::string>& users) const;

private:
    UserId id_;
    std::string name_;
    UserId group_ = 0;
};

const QueueSettings& queue_of(const JobSpec& spec, const Policies& policies);

// Fills in the queue, the account, and the queue's defaults. Throws if the person may not use them.
void enrol(JobSpec& spec, const Person& person, const Policies& policies);
// Both throw if the job's queue could never run the request.
void check_time(const Request& request, const JobSpec& spec, const Policies& policies);
void check_size(const Request& request, const JobSpec& spec, const Policies& policies,
                const Pool& pool);

}  // namespace rmgr
