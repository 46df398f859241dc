#include "cmd/client/nested.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cmd/client/client.hpp"
#include "core/base/text.hpp"

namespace rmgr {

bool is_job_path(std::string_view text) {
    return text.find_first_of("0123456789") == 0 &&
           text.find_first_not_of("0123456789.:") == std::string_view::npos;
}

Instance instance_in_job(const Instance& outer, const message::NestedInstance& nest) {
    if (!nest.folder)
        throw Error{
            ErrorKind::refused,
            fmt::format("the instance in job {} is {}'s", nest.id_text(), printable(nest.user)),
            "only its owner can use an instance"};
    if (nest.paused)
        throw Error{ErrorKind::unreachable, fmt::format("job {} is paused", nest.id_text()),
                    "resume it first"};
    Instance inner{*nest.folder, *nest.folder + "/config.toml", *nest.folder + "/socket", true};
    if (!nest.is_here || outer.outer) {
        inner.outer = std::make_shared<const Instance>(outer);
        inner.job = nest.key;
    }
    return inner;
}

Instance instance_in_job(Instance outer, std::string_view path) {
    std::string above;
    for (const std::string_view job : split(path, ':')) {
        const auto nests =
            Client{outer, Client::Start::never}.call(message::ListNested{}).instances;
        const auto nest = std::ranges::find(nests, job, &message::NestedInstance::id_text);
        if (nest == nests.end()) {
            const auto task = std::ranges::find_if(
                nests, [&](const auto& each) { return each.key.job == parse_integer(job); });
            throw Error{
                ErrorKind::unreachable, fmt::format("no instance runs in job {}{} now", above, job),
                task != nests.end()
                    ? fmt::format("name a task of it, such as {}{}", above, task->id_text())
                    : fmt::format(
                          "'rmgr status --tree' shows those that run; for a folder, write ./{}",
                          path)};
        }
        outer = instance_in_job(outer, *nest);
        (above += job) += ':';
    }
    return outer;
}

Instance find_instance(const std::optional<std::string>& option) {
    if (option && is_job_path(*option))
        return instance_in_job(find_local_instance(std::nullopt), *option);
    return find_local_instance(option);
}

}  // namespace rmgr
