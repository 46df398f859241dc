#include "core/launch/transfer_list.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/path.hpp"
#include "core/base/text.hpp"
#include "core/placeholders/file_expansion.hpp"

namespace rmgr {

TransferList transfer_list_of(const JobSpec& spec, std::optional<JobId> job, TaskId task,
                              std::span<const std::string> values) {
    const std::string home = normalised_path(spec.cwd);
    const auto expanded = [&](const std::string& pattern) {
        return expand_file(pattern, FileUse::input, spec, job, task, values);
    };
    const auto below_home = [&](const std::string& path) {
        return path == home ? "." : path.substr(home.size() + 1);
    };
    TransferList transfer_list{spec.cwd};
    for (const std::string& pattern : spec.send) {
        TransferItem item{expanded(pattern)};
        const std::string path = normalised_path(item.from);
        item.name = is_within(path, home) ? below_home(path) : path.substr(path.rfind('/') + 1);
        const auto same = std::ranges::find(transfer_list.send, item.name, &TransferItem::name);
        if (same != transfer_list.send.end() && normalised_path(same->from) == path) continue;
        if (same != transfer_list.send.end() || item.name.empty()) {
            throw Error{
                ErrorKind::usage,
                fmt::format("{} has no name of its own in the scratch directory",
                            in_quotes(item.from)),
                "a path outside the job's directory is copied under its base name, so rename it"};
        }
        transfer_list.send.push_back(std::move(item));
    }
    // Otherwise every file that the job writes would be deleted with the scratch directory.
    const bool fetches_all = spec.fetch.empty() && !spec.send.empty() && !spec.dialect;
    if (fetches_all) transfer_list.fetch.emplace_back(".");
    transfer_list.protects_home = fetches_all;
    for (const std::string& pattern : spec.fetch) {
        const std::string path = normalised_path(expanded(pattern));
        if (!is_within(path, home)) {
            throw Error{
                ErrorKind::usage,
                fmt::format("--fetch {} leads out of the job's directory", in_quotes(pattern)),
                "name it as the job does in its scratch directory, such as results/"};
        }
        transfer_list.fetch.push_back(below_home(path));
    }
    for (TransferItem& item : transfer_list.send) {
        const std::string path = normalised_path(item.from);
        item.returns =
            fetches_all || (is_within(path, home) &&
                            std::ranges::any_of(transfer_list.fetch, [&](const std::string& name) {
                                const std::string fetched =
                                    normalised_path(fmt::format("{}/{}", home, name));
                                return is_within(fetched, path) || is_within(path, fetched);
                            }));
    }
    return transfer_list;
}

}  // namespace rmgr
