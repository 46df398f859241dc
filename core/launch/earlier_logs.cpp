#include "core/launch/earlier_logs.hpp"

#include "core/base/path.hpp"

namespace rmgr {

EarlierLogs places_for_logs(std::string_view log_directory, const AttemptKey& key, bool in_array) {
    const std::string output = default_log(log_directory, key, in_array);
    return {output, output.substr(0, output.rfind('.')) + ".err"};
}

EarlierLogs logs_to_keep(const JobSpec& spec, std::string_view log_directory, const AttemptKey& key,
                         const LogPaths& before, const LogPaths& after) {
    if (spec.appends) return {};
    const auto is_replaced = [](const auto& was, const auto& is) {
        return was && was == is && !is_device_path(*was);
    };
    EarlierLogs kept = places_for_logs(log_directory, key, spec.array.has_value());
    if (!is_replaced(before.output, after.output)) kept.output.reset();
    if (!is_replaced(before.error, after.error) || before.error == before.output)
        kept.error.reset();
    return kept;
}

}  // namespace rmgr
