// Counts what the simulations have exercised, so that a new message cannot be left out of them.
#pragma once

#include <cxxabi.h>

#include <cstdlib>
#include <memory>
#include <set>
#include <string>
#include <typeindex>
#include <variant>
#include <vector>

#include "core/job/event_record.hpp"

namespace rmgr::sim {

// Returns the name of the type without its namespaces.
inline std::string name_of_type(const std::type_info& type) {
    const std::unique_ptr<char, decltype(&std::free)> text{
        abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), &std::free};
    const std::string name = text.get();
    return name.substr(name.rfind(':') + 1);
}

template <class... Types>
std::string name_of_alternative(const std::variant<Types...>& variant) {
    return name_of_type(*std::array{&typeid(Types)...}.at(variant.index()));
}

class Coverage {
public:
    // A request is noted only when it has succeeded.
    template <class... Types>
    void note(const std::variant<Types...>& variant) {
        alternatives_.emplace(typeid(variant), variant.index());
    }
    void note(EventKind kind) { events_.insert(kind); }

    // Names each input, request, report, reply, order, action and event that was never noted.
    [[nodiscard]] std::vector<std::string> missing() const;

private:
    template <class... Types>
    void add_missing(std::vector<std::string>& names, std::string_view kind,
                     std::type_identity<std::variant<Types...>> table) const;

    std::set<std::pair<std::type_index, std::size_t>> alternatives_;
    std::set<EventKind> events_;
};

}  // namespace rmgr::sim
