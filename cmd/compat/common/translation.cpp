#include "cmd/compat/common/translation.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cmd/api/instance/paths.hpp"
#include "cmd/api/job/arrays.hpp"
#include "cmd/api/job/inheritance.hpp"
#include "cmd/cli/jobs/script_file.hpp"
#include "cmd/cli/submit/dry_run.hpp"
#include "cmd/cli/submit/job_files.hpp"
#include "cmd/io/notice.hpp"
#include "core/base/text.hpp"
#include "core/launch/environment.hpp"

namespace rmgr::compat {
namespace {

constexpr std::size_t most_ignored = 100;
constexpr std::size_t longest_ignored = 300;

template <class Offer>
const Offer* find_named(const std::vector<Offer>& offers, std::string_view name) {
    auto found = std::ranges::find(offers, name, &Offer::name);
    if (found == offers.end())
        found = std::ranges::find_if(
            offers, [&](const Offer& one) { return std::ranges::count(one.aliases, name) > 0; });
    return found == offers.end() ? nullptr : &*found;
}

}  // namespace

Translation::Translation(TargetInstance& where, std::string_view dialect) : target(&where) {
    spec().dialect = dialect;
}

void Translation::ignore(std::string_view what, std::string_view why) {
    Words& all = spec().ignored;
    std::string line = fmt::format("{}: {}", what.substr(0, longest_ignored), why);
    if (all.size() < most_ignored && std::ranges::count(all, line) == 0)
        all.push_back(std::move(line));
}

void Translation::tag(std::string_view name, std::string_view value) {
    spec().tags.push_back(fmt::format("{}={}", name, value));
}

void Translation::set(std::string_view variable, std::string_view value) {
    options.variables.push_back(fmt::format("{}={}", variable, value));
}

void Translation::run_script(const Script& script, Words command, const Words& interpreter) {
    copy = {.text = script.text};
    // The path is kept only if the file has this text, which may have come from a pipe or been
    // converted.
    if (std::string path = absolute_path(script.name, working_directory_for({}));
        cli::read_script_text(path) == script.text)
        copy->path = std::move(path);
    tag("script", command.front());
    if (!interpreter.empty()) tag("interpreter", interpreter.front());
    spec().command = std::move(command);
}

void Translation::ignore_line(const Script& script, std::string_view marker, std::string_view why,
                              std::size_t from) {
    const std::size_t found = ('\n' + script.text).find(fmt::format("\n{}", marker), from);
    if (found != std::string::npos)
        ignore(script.text.substr(found, script.text.find('\n', found) - found), why);
}

void Translation::choose_queue(std::string_view names, std::string_view what) {
    tag("queues", names);
    for (const std::string_view name : split(names, ',')) {
        if (const auto* queue = find_named(target->offer().queues, name)) {
            spec().queue = queue->name;
            return;
        }
    }
    ignore(what, "no queue has that name or alias, so the job is in the default queue");
}

void Translation::choose_account(std::string_view name, std::string_view what) {
    const std::vector<message::AccountOffer>& accounts = target->offer().accounts;
    if (const auto* account = find_named(accounts, name); account != nullptr || accounts.empty()) {
        spec().account = account != nullptr ? account->name : name;
    } else {
        ignore(what, "no account has that name or alias");
    }
}

void Translation::choose_gpu_model(std::string_view model, std::string_view what) {
    const auto has_it = [&](const std::string& name) {
        return lower_case(name).find(lower_case(model)) != std::string::npos;
    };
    if (std::ranges::any_of(target->offer().gpu_models, has_it)) {
        request().gpu_model = model;
    } else {
        ignore(what, "no GPU has that model, so the job may get any GPU");
    }
}

void Translation::use(std::string_view resource, std::int64_t count, std::string_view what) {
    if (std::ranges::count(target->offer().counted, resource) == 0) {
        ignore(what, "the config defines no such resource");
    } else if (count > 0) {
        request().use[std::string{resource}] = count;
    }
}

void Translation::require(std::string_view expression) {
    auto& all = request().require;
    all = all ? fmt::format("({}) && ({})", *all, expression) : std::string{expression};
}

void Translation::require_hosts(const Words& hosts, bool avoids) {
    if (!hosts.empty()) require(fmt::format("{}(name in {})", avoids ? "!" : "", to_json(hosts)));
}

std::int64_t Translation::nodes_for(std::int64_t tasks, std::int64_t cpus_each) const {
    if (tasks == 1) return 1;
    const std::int64_t on_one = target->offer().most_cpus / cpus_each;
    const std::int64_t nodes = on_one == 0 ? 1 : (tasks + on_one - 1) / on_one;
    return nodes <= std::ssize(target->offer().nodes) ? nodes : 1;
}

Words login_environment() {
    return context_for({.clean_environment = true}).environment;
}

void export_variables(Translation& translation, const Words& entries) {
    for (const std::string& entry : entries) {
        if (entry.find('=') != std::string::npos) {
            translation.options.variables.push_back(entry);
        } else if (const auto value = variable(entry.c_str())) {
            translation.set(entry, *value);
        }
    }
}

cli::PreparedJob submission_of(Translation& translation, std::span<const Arguments> flags) {
    JobOptions& options = translation.options;
    JobSpec& spec = options.spec;
    const std::optional<std::string> own_array = spec.array;
    if (!flags.empty()) {
        for (auto& [tasks, request] : translation.own_requests) {
            JobOptions own{.spec = {.request = request}};
            for (const Arguments& layer : flags) own.apply(layer);
            request = std::move(own.spec.request);
        }
    }
    for (const Arguments& layer : flags) options.apply(layer);
    check_gpu_choice(options.variables, spec.request);
    const bool has_own_tasks = translation.rows.count > 0 || !translation.own_requests.empty();
    if (has_own_tasks && spec.array != own_array)
        throw Error{ErrorKind::usage, "the file already defines the job's tasks",
                    "leave out --array, --each, --table and --grid"};
    spec.cwd = working_directory_for(options);
    TaskRows rows = has_own_tasks ? std::move(translation.rows) : make_array(spec, options.rows);
    if (translation.finish) translation.finish(spec);
    complete(spec);
    cli::check_input_and_logs(spec, std::string{find_variable(spec.tags, "script").value_or("")},
                              TaskValues{spec, rows}.at(1));
    const bool inherits_nothing = options.inherited && (options.inherited->empty() ||
                                                        options.inherited == login_environment());
    cli::PreparedJob submission =
        cli::make_submission({std::move(options), std::move(rows), std::move(translation.copy)},
                             translation.target->client().instance());
    submission.request.own_requests = std::move(translation.own_requests);
    submission.request.id = translation.id;
    if (inherits_nothing) submission.request.clean_environment = true;
    return submission;
}

int dry_run(TargetInstance& target, Translation job, bool json, std::span<const Arguments> flags) {
    cli::describe(target.client(), submission_of(job, flags), json);
    return exit_done;
}

Accepted submit(TargetInstance& target, const Translate& translate,
                std::span<const Arguments> flags) {
    for (;; target.lose_claim()) {
        Translation translation = translate();
        cli::PreparedJob submission;
        message::Submitted reply;
        try {
            submission = submission_of(translation, flags);
            if (translation.before_sending) translation.before_sending();
            reply = cli::send(target.client(), submission);
        } catch (const Error& error) {
            // This hint names our own options, which the other system's command does not accept.
            if (!flags.empty() || error.hint().find(" -") >= error.hint().find("'rmgr ")) throw;
            throw Error{
                error.kind(), error.what(),
                fmt::format("change the job, or give it to 'rmgr submit' and {}", error.hint())};
        }
        if (!reply.id && !translation.id)
            throw Error{ErrorKind::protocol, "the broker gave the job no id"};
        if (!reply.id) continue;
        if (translation.announce) translation.announce(*reply.id);
        return {*reply.id, std::move(submission.request.job), std::move(reply.warnings)};
    }
}

}  // namespace rmgr::compat
