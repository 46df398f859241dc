// A Unix user, as the broker knows one: by the credentials of a connection, or as a job's owner.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/job.hpp"
#include "exec/launcher/identity.hpp"

namespace rmgr {

class Person {
public:
    explicit Person(UserId id);

    [[nodiscard]] UserId id() const { return id_; }
    [[nodiscard]] const std::string& name() const { return name_; }
    // Looked up once, when first needed. Not set for an id that has none.
    [[nodiscard]] const std::optional<launcher::Account>& account() const;
    // By name, or through a group as `@name`.
    [[nodiscard]] bool is_among(const std::vector<std::string>& users) const;

private:
    UserId id_;
    std::string name_;
    mutable std::optional<std::optional<launcher::Account>> account_;
    mutable std::map<std::string, bool> memberships_;
};

}  // namespace rmgr
