#include "cmd/api/operations/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>

#include "cmd/api/job/edits.hpp"
#include "cmd/api/operations/key_reader.hpp"
#include "cmd/api/options/job_ids.hpp"
#include "core/base/text.hpp"
#include "exec/system/signal_names.hpp"

namespace rmgr::op {
namespace {

using message::Action;

constexpr std::size_t longest_tag = 64;
constexpr std::size_t most_ids = 10'000;
constexpr std::int64_t highest_cursor = std::numeric_limits<std::int64_t>::max();

std::string tag_of(JsonValue tag) {
    if (!tag.is_text()) return std::to_string(tag.integer());
    if (tag.text().size() > longest_tag)
        throw tag.mismatch(fmt::format("at most {} bytes long", longest_tag));
    return to_json(tag.text());
}

// An id cannot be a fraction, because the number 12.10 equals 12.1.
std::string id_in(JsonValue id) {
    if (id.is_text()) return std::string{id.text()};
    if (const auto number = parse_integer(id.spelling())) return std::to_string(*number);
    throw id.mismatch(R"(a whole number, or a string such as "12.3")");
}

std::vector<std::string> read_ids(KeyReader& keys) {
    const auto list = keys.find("ids");
    if (!list) return {};
    std::vector<std::string> ids;
    std::size_t count = 0;
    for (const JsonValue id : list->elements()) {
        ids.push_back(id_in(id));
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
    const std::string text = id_in(id);
    if (text.find_first_of(",-", 1) != std::string::npos) throw id.mismatch("one job or task");
    return parse_jobs({&text, 1});
}

void read_options(KeyReader& keys, Arguments& arguments,
                  std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) {
        if (auto text = keys.get<std::string>(name))
            arguments.options[std::string{name}] = {std::move(*text)};
    }
}

Arguments read_choice(KeyReader& keys) {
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

Selector read_filters(KeyReader& keys) {
    Selector select = selector_of(read_choice(keys));
    select.ended = keys.get<bool>("ended");
    return select;
}

// Call this after all other keys are read, so that a mistyped filter is reported as an unknown key.
Selector read_required_choice(KeyReader& keys, std::string_view op, std::string_view verb) {
    const Arguments choice = read_choice(keys);
    keys.finish(op);
    if (!choice.operands.empty() || has_filters(choice)) return selector_of(choice);
    throw Error{ErrorKind::usage, fmt::format("no jobs to {} were named", verb),
                "give 'ids', a filter such as 'name' or 'state', or 'all'"};
}

List read_list(KeyReader& keys) {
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

Usage read_usage(KeyReader& keys) {
    Arguments arguments;
    read_options(keys, arguments, {"since", "until", "user", "account", "queue"});
    arguments.options["by"] = keys.words("by");
    return Usage{std::move(arguments)};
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

message::Change read_change(KeyReader& keys, Action action) {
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
        throw Error{ErrorKind::usage, "no change was given",
                    R"(add a key such as "set": {"mem": "8G"})"};
    change.select = read_required_choice(keys, name_of(action), name_of(action));
    return change;
}

Waiter read_waiter(KeyReader& keys) {
    return {keys.number("waiter", 1, std::numeric_limits<JobId>::max()),
            keys.number("waiter_task", 0, highest_task)};
}

Wait read_wait(KeyReader& keys) {
    Wait wait;
    wait.timeout = keys.get<Duration>("timeout_s");
    wait.follow = keys.flag("follow");
    wait.waiter = read_waiter(keys);
    wait.select = read_required_choice(keys, "wait", "wait for");
    wait.select.own = true;
    return wait;
}

Events read_events(KeyReader& keys) {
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

Resources read_resources(KeyReader& keys) {
    Resources resources;
    resources.which.node = keys.get<std::string>("node");
    resources.which.layouts = keys.flag("tree");
    resources.follow = keys.flag("follow");
    return resources;
}

using Document = std::shared_ptr<const JsonDocument>;

struct Entry {
    std::string_view name;
    Operation (*parse)(KeyReader& keys, const Document& document);
};

template <auto read>
constexpr Entry entry(std::string_view name) {
    return {name, [](KeyReader& keys, const Document&) -> Operation { return read(keys); }};
}

template <Action action>
constexpr Entry change(std::string_view name) {
    return {name, [](KeyReader& keys, const Document&) -> Operation {
                return read_change(keys, action);
            }};
}

template <class OfOneJob>
OfOneJob read_with_id(KeyReader& keys) {
    return {read_one(keys.require("id", R"(name a job such as 12, or a task such as "12.3")"))};
}

Operation read_submit(KeyReader& keys, const Document& document) {
    return Submit{keys, document};
}

message::Count read_count(KeyReader& keys) {
    return {{read_filters(keys)}};
}

message::Status read_status(KeyReader& /*keys*/) {
    return {};
}

End read_end(KeyReader& keys) {
    return {tag_of(keys.require("request", "give the tag of the request to end"))};
}

constexpr std::array operations{
    Entry{"submit", read_submit},
    entry<read_with_id<Show>>("show"),
    entry<read_list>("list"),
    entry<read_count>("count"),
    entry<read_with_id<Why>>("why"),
    entry<read_usage>("usage"),
    change<Action::cancel>("cancel"),
    change<Action::signal>("signal"),
    change<Action::hold>("hold"),
    change<Action::release>("release"),
    change<Action::pause>("pause"),
    change<Action::resume>("resume"),
    change<Action::edit>("edit"),
    change<Action::retry>("retry"),
    entry<read_wait>("wait"),
    entry<read_events>("events"),
    entry<read_resources>("resources"),
    entry<read_status>("status"),
    entry<read_end>("end"),
};

const Entry& find_operation(std::string_view name) {
    const auto* const found = std::ranges::find(operations, name, &Entry::name);
    if (found != operations.end()) return *found;
    std::vector<std::string_view> known(operations.size());
    std::ranges::transform(operations, known.begin(), &Entry::name);
    throw Error{
        ErrorKind::usage, fmt::format("there is no op {}", in_quotes(name)),
        did_you_mean(name, known,
                     "use " + join(std::vector<std::string>{known.begin(), known.end()}, ", "))};
}

}  // namespace

RequestLine parse_request_line(std::string_view line) {
    try {
        RequestLine parsed{std::make_shared<const JsonDocument>(line)};
        const auto tag = parsed.document->root().member("tag");
        parsed.tag = tag ? tag_of(*tag) : "null";
        return parsed;
    } catch (const Error& error) {
        if (!error.hint().empty()) throw;
        throw Error{error.kind(), error.what(),
                    R"(write one object on each line in UTF-8, like {"tag": 1, "op": "status"})"};
    }
}

Operation parse_operation(const RequestLine& parsed) {
    try {
        KeyReader keys{parsed.document->root()};
        keys.find("tag");
        const std::string_view op = keys.require("op", R"(write it like {"op": "status"})").text();
        Operation request = find_operation(op).parse(keys, parsed.document);
        keys.finish(op);
        return request;
    } catch (const Error& error) {
        throw as_usage_error(error);
    }
}

}  // namespace rmgr::op
