#include "cmd/api/operations/submit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "cmd/api/instance/paths.hpp"
#include "cmd/api/job/arrays.hpp"
#include "cmd/api/job/command.hpp"
#include "cmd/api/job/inheritance.hpp"
#include "cmd/api/job/lost_values.hpp"
#include "cmd/api/options/option_values.hpp"
#include "core/base/location.hpp"
#include "core/base/text.hpp"
#include "core/launch/given_variables.hpp"
#include "core/placeholders/parameters.hpp"
#include "core/placeholders/placeholder_checks.hpp"
#include "core/pool/disks.hpp"
#include "exec/system/system.hpp"

namespace rmgr::op {
namespace {

constexpr std::size_t most_jobs = 10'000;
constexpr std::size_t most_variables = 10'000;
constexpr std::size_t most_values = 1000;  // This applies to each option except dependencies.
constexpr std::size_t longest_value = 128 * kib;  // A command line has the same limit.
constexpr std::size_t longest_token = 64;
// A part may take about as much work as 2,000 plain jobs, or as handling this many bytes.
constexpr std::size_t most_weight = mib;
constexpr std::size_t weight_of_a_job = most_weight / 2000;
constexpr std::size_t weight_of_an_item = 32;

bool is_device(const std::string& log) {
    return is_device_path(log);
}
constexpr LogCheck log_check{is_device, 2 * most_weight};

void require_at_most(std::size_t count, std::size_t most, std::string_view key) {
    if (count <= most) return;
    throw Error{ErrorKind::usage, fmt::format("{} is too long", in_quotes(key)),
                fmt::format("the limit is {}", most)};
}

void require_few_values(const JobLine& line) {
    if (line.name) require_at_most(line.name->size(), longest_value, "name");
    for (const auto& [name, values] : line.options.options) {
        require_at_most(values.size(), name.starts_with("after") ? most_dependencies : most_values,
                        name);
        for (const std::string& value : values) require_at_most(value.size(), longest_value, name);
    }
}

std::size_t weight_of(const JobOptions& options) {
    const JobSpec& spec = options.spec;
    std::size_t weight =
        (spec.rules.dependencies.size() + spec.request.use.size()) * weight_of_an_item;
    for (const auto* text : {&spec.array, &spec.notify, &spec.input, &spec.output, &spec.error,
                             &spec.queue, &spec.account, &spec.request.require,
                             &spec.request.prefer, &spec.request.site, &options.directory})
        weight += *text ? (*text)->size() : 0;
    for (const auto* words :
         {&spec.command, &spec.send, &spec.fetch, &spec.parameters.grid, &options.variables}) {
        for (const std::string& word : *words) weight += word.size() + weight_of_an_item;
    }
    // Each placeholder is compared with each name of a grid.
    return (weight + spec.name.size() + spec.cwd.size()) * (1 + spec.parameters.grid.size());
}

}  // namespace

JobLine read_job_keys(JsonValue object) {
    require_few_keys(object);
    JobLine line = job_keys_of(object);
    require_few_values(line);
    return line;
}

std::optional<std::vector<std::string>> read_environment(KeyReader& keys) {
    const auto given = keys.find("environment");
    std::vector<std::string> environment;
    if (keys.find("environment_base64") || (given && given->is_list())) {
        environment = keys.get<std::vector<std::string>>("environment").value_or(environment);
    } else if (given) {
        for (const JsonValue member : given->members())
            environment.push_back(fmt::format("{}={}", member.key(), member.spelling()));
    } else {
        return std::nullopt;
    }
    require_at_most(environment.size(), most_variables, "environment");
    for (const std::string& entry : environment) parse_variable(entry);
    validate({environment});
    return environment;
}

Error as_usage_error(const Error& error) {
    if (error.kind() != ErrorKind::protocol) return error;
    return {ErrorKind::usage, error.what(), error.hint()};
}

Submit::Submit(KeyReader& keys, std::shared_ptr<const JsonDocument> document)
    : document_(std::move(document)),
      jobs_(keys.require("jobs", R"(give a list such as [{"command": ["gzip", "a"]}])").elements()),
      cwd_(keys.get<std::string>("cwd")),
      umask_(keys.number("umask", 0, 0777).value_or(Context{}.umask)),
      token_(keys.get<std::string>("idempotency_key").value_or("")),
      submitted_by_(keys.number("submitted_by", 1, std::numeric_limits<JobId>::max())) {
    require_at_most(jobs_.size(), most_jobs, "jobs");
    require_at_most(token_.size(), longest_token, "idempotency_key");
    if (cwd_ && !cwd_->starts_with('/'))
        throw Error{ErrorKind::usage, "the working directory is not absolute",
                    "give its full path"};
    environment_ = read_environment(keys).value_or(search_path_for({.clean_environment = true}));
    if (const auto defaults = keys.find("defaults")) read_defaults(*defaults);
}

void Submit::read_defaults(JsonValue object) {
    const JobLine line = read_job_keys(object);
    if (line.shell || !line.command.empty())
        throw Error{ErrorKind::usage, "'defaults' cannot have a command", "give one to each job"};
    defaults_.apply(line.options);
    defaults_.spec.name = line.name.value_or("");
    if (jobs_.size() < 2) return;
    JobSpec spec = defaults_.spec;
    spec.cwd = absolute_path(defaults_.directory.value_or(""), cwd_.value_or("/"));
    check_logs_of_jobs_differ(spec, log_check);
}

std::string Submit::directory_for(const JobOptions& options) const {
    const auto& own = options.directory;
    if (own) require_local_path("the working directory", *own);
    if (own && own->starts_with('/')) return *own;
    if (!cwd_)
        throw Error{ErrorKind::usage, "the job has no working directory",
                    "give the request a 'cwd', with a full path"};
    return own && own != "." ? absolute_path(*own, *cwd_) : *cwd_;
}

JobOptions Submit::make_job(JsonValue object, std::vector<std::string>& warnings,
                            std::size_t& weight) const {
    require_few_keys(object);
    JobLine line = job_line_of(object);
    require_few_values(line);
    // Overlapping ranges with steps must be expanded, which is slow even if their text is short.
    const auto array = line.options.options.find("array");
    const std::string ranges = array == line.options.options.end() ? "" : join(array->second, ",");
    if (ranges.find(':') != std::string::npos && ranges.find(',') != std::string::npos)
        weight += most_weight / 16;
    JobOptions options = defaults_;
    options.apply(line.options);
    JobSpec& job = options.spec;
    set_command(job, std::move(line.command), line.shell, directory_for(options));
    if (line.name) job.name = std::move(*line.name);
    complete(job);
    const TaskRows rows = make_array(job, std::nullopt);
    check_no_value_is_lost(options, rows, [&] {
        return environment_for({.variables = options.variables,
                                .inherited = environment_,
                                .clean_environment = options.clean_environment});
    });
    if (will_be_array(job)) check_command_placeholders(job);
    check_file_placeholders(job);
    check_logs_differ(job, rows, log_check);
    if (will_be_array(job) && weight_of(options) < most_weight / 4)
        std::ranges::move(placeholder_warnings(job, rows), std::back_inserter(warnings));
    return options;
}

// The first job sets the defaults, because neighbouring jobs tend to be alike.
void Submit::begin(Part& part, const JobOptions& first) const {
    part.request.defaults = first.spec;
    part.request.hold = first.hold;
    part.request.submitted_by = submitted_by_;
    part.request.given_variables =
        records_of_variables(defaults_.variables, random_hex(salt_bytes));
    part.request.clean_environment = first.clean_environment;
    part.request.context.umask = umask_;
    part.request.context.environment =
        environment_for({.variables = defaults_.variables,
                         .inherited = environment_,
                         .clean_environment = first.clean_environment});
}

Submit::Part Submit::take_part() {
    Part part;
    const std::size_t first = taken_;
    const std::size_t weight_of_defaults = weight_of(defaults_);
    bool is_clean = false;
    for (std::size_t weight = 0; taken_ < size() && weight < most_weight; ++taken_) {
        JobOptions options;
        try {
            options = make_job(jobs_[taken_], part.warnings, weight);
        } catch (const Error& error) {
            part.refusals.emplace_back(taken_, as_usage_error(error));
            // A refused job may have cost much work before it failed.
            weight += weight_of_defaults + most_weight / 16;
            continue;
        }
        if (!part.indexes.empty() && options.clean_environment != is_clean) break;
        is_clean = options.clean_environment;
        JobSpec& spec = options.spec;
        weight += std::max(weight_of(options), weight_of_a_job);
        if ((spec.output || spec.error) && !spec.parameters.grid.empty()) weight += most_weight / 4;

        message::JobVariant job{.command = std::exchange(spec.command, {}),
                                .name = std::exchange(spec.name, {})};
        if (part.indexes.empty()) begin(part, options);
        if (spec != part.request.defaults) job.job = std::move(spec);
        if (options.variables != defaults_.variables) job.variables = std::move(options.variables);
        if (options.hold != part.request.hold) job.hold = options.hold;
        part.request.jobs.push_back(std::move(job));
        part.indexes.push_back(taken_);
    }
    // The count is part of the token, so that a key that is reused for more jobs cannot claim other
    // jobs' ids.
    if (!token_.empty())
        part.request.token = fmt::format("{}/{}/{}", first, part.indexes.size(), token_);
    return part;
}

}  // namespace rmgr::op
