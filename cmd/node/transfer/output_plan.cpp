#include "cmd/node/transfer/output_plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "cmd/io/json.hpp"
#include "core/base/text.hpp"
#include "core/pool/disks.hpp"
#include "exec/system/system.hpp"

namespace rmgr {
namespace {

namespace fs = std::filesystem;

std::string plan_in(const std::string& scratch) {
    return scratch + "/.rmgr-returns";
}

std::string version_of(const fs::directory_entry& file) {
    return fmt::format("{} {} {}", file.file_size(),
                       file.last_write_time().time_since_epoch().count(),
                       file.path().filename().string());
}

std::vector<fs::path> outputs_of(const OutputPlan& plan) {
    std::vector<fs::path> outputs;
    if (!plan.named) {
        for (const fs::directory_entry& entry : fs::directory_iterator{plan.from}) {
            if (entry.is_regular_file() &&
                !std::ranges::binary_search(plan.at_start, version_of(entry)))
                outputs.push_back(entry);
        }
        return outputs;
    }
    for (const std::string& name : *plan.named) {
        const fs::path path = fs::path{plan.from} / name;
        if (name.ends_with('/') && fs::is_directory(path)) {
            outputs.insert(outputs.end(), fs::directory_iterator{path}, {});
        } else {
            outputs.push_back(path.has_filename() ? path : path.parent_path());
        }
    }
    return outputs;
}

}  // namespace

void write_output_plan(const std::string& scratch, OutputPlan plan) {
    for (const fs::directory_entry& entry : fs::directory_iterator{plan.from}) {
        if (entry.is_regular_file()) plan.at_start.push_back(version_of(entry));
    }
    std::ranges::sort(plan.at_start);
    write_new_file(plan_in(scratch), to_json(plan), 0400);
}

std::optional<std::vector<TransferItem>> planned_outputs(const std::string& scratch) try {
    const auto text = read_file(plan_in(scratch));
    if (!text) return std::nullopt;
    const auto plan = from_json<OutputPlan>(*text);
    std::vector<TransferItem> items;
    if (plan.only_on_success && variable("RM_JOB_STATE") != "succeeded") return items;
    for (const fs::path& output : outputs_of(plan)) {
        const auto renaming =
            std::ranges::find_if(plan.renamings, [&](const OutputPlan::Renaming& one) {
                return one.name == output.filename() || plan.from / fs::path{one.name} == output;
            });
        const fs::path target = (renaming != plan.renamings.end() ? fs::path{renaming->path}
                                                                  : plan.to / output.filename())
                                    .lexically_normal();
        if (target != "/dev/null") items.push_back({output, target.lexically_relative(plan.home)});
    }
    return items;
} catch (const fs::filesystem_error& failure) {
    throw system_failure("cannot fetch " + printable(failure.path1().string()),
                         failure.code().value());
}

}  // namespace rmgr
