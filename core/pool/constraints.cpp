#include "core/pool/constraints.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/base/text.hpp"

namespace rmgr {
namespace {

Value number(std::int64_t count) {
    return static_cast<double>(count);
}

Value list_of(const std::vector<std::string>& words) {
    return std::vector<Value>(words.begin(), words.end());
}

Value label_value(std::string_view text) {
    double value = 0;
    const auto [rest, failure] = std::from_chars(text.begin(), text.end(), value);
    if (failure != std::errc{} || text.find_first_of("-0123456789") != 0) return std::string{text};
    if (rest == text.end()) return value;
    const std::size_t unit = std::string_view{"KMGT"}.find(*rest);
    if (unit == std::string_view::npos || std::next(rest) != text.end()) return std::string{text};
    return std::ldexp(value, 10 * static_cast<int>(unit + 1));
}

}  // namespace

std::string NodeConstraints::site() const {
    const auto found = attributes.find("site");
    return found == attributes.end() ? "" : std::get<std::string>(found->second);
}

bool names_site(std::string_view list, std::string_view site) {
    return std::ranges::any_of(split(list, ','), [&](std::string_view each) {
        return lower_case(trim(each)) == lower_case(site);
    });
}

Attributes attributes_of(const Machine& machine) {
    const Traits& traits = machine.traits;
    const std::vector<Gpu>& gpus = machine.topology.gpus;
    Attributes attributes{{"name", machine.name},
                          {"site", traits.site},
                          {"os", traits.os},
                          {"distribution", traits.distribution},
                          {"arch", traits.arch},
                          {"cpu_model", traits.cpu_model},
                          {"features", list_of(traits.features)},
                          {"labels", list_of(traits.labels)},
                          {"load", traits.load},
                          {"cpus", number(machine.cpus)},
                          {"memory", number(machine.memory)},
                          {"gpus", number(std::ssize(gpus))}};
    if (!gpus.empty()) {
        // A job may get any of the GPUs, so the smallest one describes the machine.
        const Gpu& smallest = *std::ranges::min_element(gpus, {}, &Gpu::memory);
        attributes.insert({{"gpu_model", smallest.model}, {"gpu_memory", number(smallest.memory)}});
    }
    for (const std::string_view label : traits.labels) {
        if (const std::size_t equals = label.find('='); equals != std::string_view::npos)
            attributes.emplace(lower_case(trim(label.substr(0, equals))),
                               label_value(trim(label.substr(equals + 1))));
    }
    return attributes;
}

Attributes attributes_of(const Request& request, const Owner& owner) {
    Attributes attributes{{"user", owner.user},
                          {"queue", owner.queue},
                          {"account", owner.account},
                          {"cpus", number(request.cpus)},
                          {"memory", number(request.memory.value_or(0))},
                          {"gpus", number(request.gpus)},
                          {"nodes", number(request.node_count)}};
    if (request.time_limit) attributes.emplace("time", seconds_in(*request.time_limit));
    return attributes;
}

}  // namespace rmgr
