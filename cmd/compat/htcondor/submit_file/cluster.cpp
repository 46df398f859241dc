#include "cmd/compat/htcondor/submit_file/cluster.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "cmd/compat/htcondor/dialect.hpp"
#include "cmd/compat/htcondor/event_log.hpp"
#include "cmd/compat/htcondor/submit_file/process.hpp"
#include "cmd/io/json.hpp"
#include "core/base/text.hpp"
#include "core/placeholders/parameters.hpp"
#include "core/placeholders/placeholders.hpp"
#include "core/pool/disks.hpp"

namespace rmgr::compat::htcondor {
namespace {

using Processes = std::vector<Process>;

// Each value that differs between the jobs becomes a column of the array's rows.
class Columns {
public:
    explicit Columns(const Processes& processes) : processes_(&processes) {}

    using Field = std::function<std::string(const Process&)>;
    struct Place {
        std::string text;
        bool is_column = false;
    };
    Place add(const std::string& name, const Field& field) {
        std::string first = field(processes_->front());
        if (std::ranges::all_of(*processes_,
                                [&](const Process& process) { return field(process) == first; }))
            return {std::move(first)};
        names_.push_back(name);
        fields_.push_back(field);
        return {fmt::format("{{{}}}", name), true};
    }
    // A job with a shorter list is padded with `filler`.
    std::vector<Place> add_list(std::string_view name, Words Process::* list,
                                const std::string& filler) {
        std::size_t longest = 0;
        for (const Process& process : *processes_)
            longest = std::max(longest, (process.*list).size());
        if (longest > most_parameters)
            throw Error{ErrorKind::usage,
                        fmt::format("a job has more than {} arguments or files", most_parameters),
                        "list them in a file"};
        std::vector<Place> places(longest);
        for (std::size_t index = 0; index < places.size(); ++index)
            places[index] = add(fmt::format("{}{}", name, index), [=](const Process& process) {
                return index < (process.*list).size() ? (process.*list)[index] : filler;
            });
        return places;
    }
    [[nodiscard]] TaskRows rows() const {
        TaskRows rows{.column_names = names_,
                      .count = names_.empty() ? 0 : std::ssize(*processes_)};
        for (const Process& process : *processes_) {
            for (const Field& field : fields_) (rows.values += field(process)) += '\0';
        }
        return rows;
    }

private:
    const Processes* processes_;
    Words names_;
    std::vector<Field> fields_;
};

std::string common_directory(const Processes& processes) {
    std::string common = processes.front().details.directory;
    const auto widen_to = [&](const std::string& path) {
        while (!common.empty() && !is_within(path, common)) common.resize(common.rfind('/'));
    };
    for (const Process& process : processes) {
        widen_to(process.details.directory);
        // Files can be fetched only to paths below the job's directory.
        for (const OutputPlan::Renaming& renaming : process.details.renamings) {
            if (renaming.path != "/dev/null") widen_to(renaming.path);
        }
    }
    return common.empty() ? "/" : common;
}

void assemble(Translation& job, const Processes& processes, Transfer transfer) {
    JobSpec& spec = job.spec();
    if (processes.size() > 1) spec.array = fmt::format("0-{}", processes.size() - 1);
    job.options.directory = common_directory(processes);
    Columns columns{processes};
    const auto stream = [&](const char* name, std::string Process::* path) {
        return columns.add(name, [=](const Process& process) {
            return (process.*path).empty() ? "/dev/null" : process.*path;
        });
    };
    const auto sender = std::ranges::find_if(
        processes, [](const Process& process) { return !process.send.empty(); });
    const auto command = columns.add_list("word", &Process::command, "");
    const auto send = columns.add_list("file", &Process::send,
                                       sender == processes.end() ? "" : sender->send.front());
    const std::array streams{stream("input", &Process::input), stream("output", &Process::output),
                             stream("error", &Process::error)};
    const auto details =
        columns.add(fmt::format("{}job", tag_column_prefix),
                    [](const Process& process) { return to_json(process.details); });
    if (!details.is_column) job.tag("job", details.text);
    job.rows = columns.rows();
    spec.parameters = {job.rows.column_names, job.rows.count};

    const auto path_of = [&](const Columns::Place& place) {
        return place.is_column ? place.text : literal_path(place.text, spec);
    };
    for (const Columns::Place& word : command)
        spec.command.push_back(word.is_column ? word.text : literal_word(word.text, spec));
    for (const Columns::Place& file : send) spec.send.push_back(path_of(file));
    if (streams[0].text != "/dev/null") spec.input = path_of(streams[0]);
    // If neither log is named, the default log is used so that `rmgr logs` works.
    if (streams[1].text != "/dev/null" || streams[2].text != "/dev/null") {
        spec.output = path_of(streams[1]);
        spec.error = path_of(streams[2]);
    }
    if (transfer != Transfer::no) spec.fetch = {"."};
    spec.copies_if_needed = transfer == Transfer::if_needed;
    if (spec.copies_if_needed && !processes.front().details.renamings.empty())
        job.ignore("transfer_output_remaps",
                   "on a machine that shares the directory, nothing is transferred without "
                   "should_transfer_files = YES");
    const std::string& program = processes.front().command.front();
    if (spec.name.empty()) spec.name = program.substr(program.rfind('/') + 1, longest_name);
}

void arrange_logs(Translation& job, const Processes& processes) {
    auto submit_events = std::make_shared<SubmitEvents>();
    for (std::int64_t number = 0; const Process& process : processes) {
        if (process.details.log) submit_events->add(*process.details.log, number);
        ++number;
    }
    if (!submit_events->locked_log()) return;
    job.spec().rules.watched = true;
    job.tag("gate", submit_events->locked_log().value_or(""));
    job.before_sending = [submit_events] { submit_events->prepare(); };
    job.announce = [submit_events](JobId id) { submit_events->write(id); };
}

void list_unused(const Description& description, Translation& job) {
    // These values only request what happens anyway.
    const auto accept = [&](std::string_view key, const Words& values) {
        description.with({key}, [&](const std::string& value) {
            if (!allows(values, lower_case(value))) job.ignore(fmt::format("{} = {}", key, value));
        });
    };
    accept("notification", {"never"});
    accept("when_to_transfer_output", {"on_exit", "on_success"});
    accept("machine_count", {"1"});
    for (const char* key : {"stream_output", "stream_error", "copy_to_spool"}) accept(key, {});
    description.with({"job_flavour"}, [&](const std::string& value) {
        job.choose_queue(value, "+JobFlavour = " + value);
    });
    for (const auto& [key, definition] : description.macros().all()) {
        if (!definition.is_used && !definition.text.empty())
            job.ignore(fmt::format("{} = {}", definition.key, definition.text),
                       "rmgr has no equivalent, and no macro uses it");
    }
}

}  // namespace

Translation translate_cluster(TargetInstance& target, const Script& script,
                              const Additions& additions) {
    Translation job{target, dialect};
    Macros macros{[&] { return job.id.emplace(target.claim_id()); }};
    macros.set_data("SUBMIT_FILE", script.name);
    const Description description{macros};
    ProcessMaker maker{description};
    Processes processes;
    Words shared;
    Transfer transfer = Transfer::no;
    Request common;
    std::map<Request, RangeSet> requests;
    std::size_t bytes = 0;
    for_each_job(script, additions, macros, [&] {
        if (processes.empty()) {
            shared = shared_settings(description);
            transfer = maker.transfer();
            translate_shared(description, job);
            common = job.request();
        }
        require_shared(description, shared, job);
        processes.push_back(maker.make(transfer));
        const std::size_t own = to_json(processes.back().details).size();
        bytes += own + join(processes.back().command, " ").size();
        if (own > most_tag_bytes / 2 || bytes > most_row_bytes / 2)
            throw Error{
                ErrorKind::usage,
                script.name + ": the jobs' variables, attributes and lists of files are too long",
                "the limit is 32K for a job and 256M for all; transfer a folder, not each file"};
        job.request() = common;
        translate_request(description, job);
        requests[job.request()].add(std::ssize(processes));
    });
    if (processes.empty())
        throw Error{ErrorKind::usage, script.name + ": the queue statement makes no job",
                    "check whether its list is empty, or its pattern matches nothing"};
    job.request() = std::ranges::max_element(requests, {}, [](const auto& entry) {
                        return entry.second.size();
                    })->first;
    requests.erase(job.request());
    for (auto& [request, tasks] : requests) job.own_requests.push_back({std::move(tasks), request});
    if (processes.size() == 1) job.spec().rules.max_running.reset();
    list_unused(description, job);
    assemble(job, processes, transfer);
    arrange_logs(job, processes);
    return job;
}

Translation translate_script(TargetInstance& target, const Script& script, const Words& command) {
    return translate_cluster(target, script, {.before = {command.begin() + 1, command.end()}});
}

}  // namespace rmgr::compat::htcondor
