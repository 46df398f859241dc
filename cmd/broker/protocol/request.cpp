#include "cmd/broker/protocol/request.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>

#include "cmd/api/job/edits.hpp"
#include "cmd/api/options/job_ids.hpp"
#include "cmd/broker/protocol/keys.hpp"
#include "core/base/text.hpp"
#include "exec/system/signal_names.hpp"

namespace rmgr::protocol {
namespace {

using message::Action;

constexpr std::size_t longest_tag = 64;
constexpr std::size_t most_ids = 10'000;
constexpr std::int64_t highest_cursor = std::numeric_limits<std::int64_t>::max();

constexpr auto ops = name_list("submit", "show", "list", "count", "why", "usage", "cancel",
                               "signal", "hold", "release", "pause", "resume", "edit", "retry",
                               "wait", "events", "resources", "status", "end");

std::string tag_of(JsonValue tag) {
    if (!tag.is_text()) return std::to_string(tag.integer());
    if (tag.text().size() > longest_tag)
        throw tag.mismatch(fmt::format("at most {} bytes long", longest_tag));
    return to_json(tag.text());
}

// Never a fraction, which cannot tell task 10 from task 1.
std::string id_text(JsonValue id) {
    if (id.is_text()) return std::string{id.text()};
    if (const auto number = parse_integer(id.spelling())) return std::to_string(*number);
    throw id.mismatch(R"(a whole number, or a string such as "12.3")");
}

std::vector<std::string> read_ids(Keys& keys) {
    const auto list = keys.find("ids");
    if (!list) return {};
    std::vector<std::string> ids;
    std::size_t count = 0;
    for (const JsonValue id : list->elements()) {
        ids.push_back(id_text(id));
        count += 1 + static_cast<std::size_t>(std::ranges::count(ids.back(), ','));
    }
    if (count == 0)
        throw Error{ErrorKind::usage, "'ids' is empty", "name a job, or leave the key out"};
    if (count > most_ids)
        throw Error{ErrorKind::usage, "'ids' is too long",
                    fmt::format("the limit is {}", most_ids)};
    return ids;
}

Selector read_one(JsonValue id) {
    const std::string text = id_text(id);
    if (text.find_first_of(",-", 1) != std::string::npos) throw id.mismatch("one job or task");
    return parse_jobs({&text, 1});
}

Selector read_id(Keys& keys) {
    return read_one(keys.require("id", R"(name a job such as 12, or a task such as "12.3")"));
}

void read_options(Keys& keys, Arguments& arguments, std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) {
        if (auto text = keys.get<std::string>(name))
            arguments.options[std::string{name}] = {std::move(*text)};
    }
}

Arguments read_choice(Keys& keys) {
    Arguments choice{.operands = read_ids(keys)};
    read_options(keys, choice, {"name", "user", "queue"});
    if (auto states = keys.words("state"); !states.empty())
        choice.options["state"] = std::move(states);
    if (keys.flag("all")) choice.options["all"] = {};
    return choice;
}

Selector selector_of(const Arguments& choice) {
    Selector select = parse_selector(choice);
    std::ranges::sort(select.states);
    select.states.erase(std::ranges::unique(select.states).begin(), select.states.end());
    return select;
}

Selector read_filters(Keys& keys) {
    Selector select = selector_of(read_choice(keys));
    select.ended = keys.get<bool>("ended");
    return select;
}

// To be called last, so that a mistyped key is reported as that.
Selector read_required_choice(Keys& keys, std::string_view op, std::string_view verb) {
    const Arguments choice = read_choice(keys);
    keys.finish(op);
    if (!choice.operands.empty() || has_filters(choice)) return selector_of(choice);
    throw Error{ErrorKind::usage, fmt::format("no jobs to {} were named", verb),
                "give 'ids', a filter such as 'name' or 'state', or 'all'"};
}

List read_list(Keys& keys) {
    List list;
    list.page.select = read_filters(keys);
    list.page.tasks = keys.flag("tasks");
    list.page.newest_first = keys.flag("newest_first");
    list.page.limit = keys.number("limit", 1, message::page_size).value_or(message::page_size);
    if (const auto from = keys.find("from")) {
        const Selector one = read_one(*from);
        list.page.from = {one.ids.front()};
        if (!one.tasks.empty()) list.page.from->task = one.tasks.front().first;
    }
    list.live = keys.flag("live");
    return list;
}

UsageSurvey read_usage(Keys& keys) {
    Arguments arguments;
    read_options(keys, arguments, {"since", "until", "user", "account", "queue"});
    arguments.options["by"] = keys.words("by");
    return UsageSurvey{std::move(arguments)};
}

JobEdit read_amendment(JsonValue values) {
    JobLine line = read_job_keys(values);
    Arguments& changes = line.options;
    for (const auto& [name, texts] : changes.options) {
        if (!find_setting(name)->amends.empty()) continue;
        std::string key = name;
        std::ranges::replace(key, '-', '_');
        throw Error{ErrorKind::usage, fmt::format("a job's '{}' cannot be changed", key),
                    "'rmgr edit --help' lists what can"};
    }
    if (line.name) changes.options["name"] = {*line.name};
    if (line.shell) {
        changes.options["shell"] = {line.command.empty() ? "" : line.command.back()};
    } else {
        changes.operands = std::move(line.command);
    }
    return amendment_of(changes);
}

message::Change read_change(Keys& keys, Action action) {
    message::Change change{.action = action};
    if (action == Action::signal) {
        change.signal =
            parse_signal(keys.require("signal", R"(give a name such as "USR1")").spelling());
        change.reach = keys.flag("process_tree") ? SignalReach::tree : SignalReach::first;
    }
    const bool amends = action == Action::edit || action == Action::retry;
    if (const auto values = amends ? keys.find("set") : std::nullopt) {
        if (JobEdit amendment = read_amendment(*values); !amendment.changed.empty())
            change.amendment = std::move(amendment);
    }
    if (action == Action::retry) change.environment = read_environment(keys);
    if (action == Action::edit && !change.amendment)
        throw Error{ErrorKind::usage, "no change was given", R"(add "set": {"mem": "8G"}, say)"};
    change.select = read_required_choice(keys, name_of(action), name_of(action));
    return change;
}

Waiter read_waiter(Keys& keys) {
    return {keys.number("waiter", 1, std::numeric_limits<JobId>::max()),
            keys.number("waiter_task", 0, highest_task)};
}

Wait read_wait(Keys& keys) {
    Wait wait;
    wait.timeout = keys.get<Duration>("timeout_s");
    wait.follow = keys.flag("follow");
    wait.waiter = read_waiter(keys);
    wait.select = read_required_choice(keys, "wait", "wait for");
    wait.select.own = true;
    return wait;
}

Events read_events(Keys& keys) {
    Selector select = parse_jobs(read_ids(keys));
    Events events{{.ids = std::move(select.ids), .tasks = std::move(select.tasks)}};
    events.from.after = keys.number("after", 0, highest_cursor).value_or(0);
    events.from.last = keys.number("last", 0, highest_cursor);
    if (events.from.last && events.from.after > 0)
        throw Error{ErrorKind::usage, "'after' and 'last' both say where to start",
                    "give one of them"};
    events.follow = keys.flag("follow");
    events.waiter = read_waiter(keys);
    return events;
}

Resources read_resources(Keys& keys) {
    Resources resources;
    resources.which.node = keys.get<std::string>("node");
    resources.which.layouts = keys.flag("tree");
    resources.follow = keys.flag("follow");
    return resources;
}

Error no_such_op(std::string_view op) {
    return {ErrorKind::usage, fmt::format("there is no op {}", in_quotes(op)),
            did_you_mean(op, ops,
                         "use " + join(std::vector<std::string>{ops.begin(), ops.end()}, ", "))};
}

PublicRequest read_op(std::string_view op, Keys& keys, const Envelope& envelope) {
    if (std::ranges::count(ops, op) == 0) throw no_such_op(op);
    if (op == "submit") return JobList{keys, envelope.document};
    if (op == "show") return Show{read_id(keys)};
    if (op == "list") return read_list(keys);
    if (op == "count") return message::Count{{read_filters(keys)}};
    if (op == "why") return Why{read_id(keys)};
    if (op == "usage") return read_usage(keys);
    if (op == "wait") return read_wait(keys);
    if (op == "events") return read_events(keys);
    if (op == "resources") return read_resources(keys);
    if (op == "status") return message::Status{};
    if (op == "end") return End{tag_of(keys.require("request", "give the tag of the one to end"))};
    return read_change(keys, from_name<Action>(op).value());
}

}  // namespace

Envelope open_envelope(std::string_view line) {
    try {
        Envelope envelope{std::make_shared<const JsonDocument>(line)};
        const auto tag = envelope.document->root().member("tag");
        envelope.tag = tag ? tag_of(*tag) : "null";
        return envelope;
    } catch (const Error& error) {
        if (!error.hint().empty()) throw;
        throw Error{error.kind(), error.what(),
                    R"(write one object a line in UTF-8, like {"tag": 1, "op": "status"})"};
    }
}

PublicRequest read_request(const Envelope& envelope) {
    try {
        Keys keys{envelope.document->root()};
        keys.find("tag");
        const std::string_view op = keys.require("op", R"(write {"op": "status"}, say)").text();
        PublicRequest request = read_op(op, keys, envelope);
        keys.finish(op);
        return request;
    } catch (const Error& error) {
        throw as_usage_error(error);
    }
}

}  // namespace rmgr::protocol
