// A Unix user, as the broker knows one: by the credentials of a connection, or as a job's owner.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/error.hpp"
#include "core/job/attempt.hpp"
#include "exec/launcher/identity.hpp"

namespace rmgr {

class Submitter;

class Person {
public:
    // Where a connection comes from that a worker has passed on.
    struct Afar {
        NodeId node = 0;
        std::string node_name;
        // Set if the worker's word for who it is does not count. It can then only work for the
        // attempts on that node.
        std::optional<Error> doubt;
    };

    explicit Person(UserId id);
    Person(UserId id, std::string name, Afar afar)
        : id_(id), name_(std::move(name)), afar_(std::move(afar)) {}

    Person(const Person& user, std::shared_ptr<const Submitter> submitter)
        : id_(user.id_), name_(user.name_), submitter_(std::move(submitter)) {}

    // Set on a personal instance, if the connected process differs from the broker.
    [[nodiscard]] const Submitter* submitter() const { return submitter_.get(); }
    [[nodiscard]] const std::optional<Afar>& afar() const { return afar_; }
    [[nodiscard]] NodeId node() const { return afar_ ? afar_->node : local_node; }
    [[nodiscard]] UserId id() const { return id_; }
    [[nodiscard]] const std::string& name() const { return name_; }
    // Looked up once, when first needed. Not set for an id that has none.
    [[nodiscard]] const std::optional<launcher::Account>& account() const;
    // By name, or through a group as `@name`.
    [[nodiscard]] bool is_among(const std::vector<std::string>& users) const;

private:
    UserId id_;
    std::string name_;
    std::optional<Afar> afar_;
    std::shared_ptr<const Submitter> submitter_;
    mutable std::optional<std::optional<launcher::Account>> account_;
    mutable std::map<std::string, bool> memberships_;
};

}  // namespace rmgr
