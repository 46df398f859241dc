#include "tests/sim/control/coverage.hpp"

#include <fmt/core.h>

#include "core/control/context/input.hpp"
#include "core/control/context/output.hpp"

namespace rmgr::sim {

template <class... Types>
void Coverage::add_missing(std::vector<std::string>& names, std::string_view kind,
                           std::type_identity<std::variant<Types...>> /*table*/) const {
    for (std::size_t index = 0; const std::type_info* type : {&typeid(Types)...}) {
        // The broker answers a Hello by itself.
        if (!alternatives_.contains({typeid(std::variant<Types...>), index++}) &&
            *type != typeid(message::Hello))
            names.push_back(fmt::format("the {} {}", kind, name_of_type(*type)));
    }
}

std::vector<std::string> Coverage::missing() const {
    std::vector<std::string> all;
    add_missing(all, "input", std::type_identity<control::Input>{});
    add_missing(all, "request", std::type_identity<message::Request>{});
    add_missing(all, "report", std::type_identity<WorkerReport>{});
    add_missing(all, "reply", std::type_identity<message::Reply>{});
    add_missing(all, "order", std::type_identity<WorkerOrder>{});
    add_missing(all, "action", std::type_identity<control::Action>{});
    for (const std::string_view name : names(EventKind{})) {
        if (!events_.contains(from_name<EventKind>(name).value()))
            all.push_back(fmt::format("the event {}", name));
    }
    return all;
}

}  // namespace rmgr::sim
