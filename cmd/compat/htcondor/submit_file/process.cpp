#include "cmd/compat/htcondor/submit_file/process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>

#include "cmd/api/instance/paths.hpp"
#include "cmd/api/job/inheritance.hpp"
#include "cmd/api/rows/text_file.hpp"
#include "cmd/cli/submit/job_files.hpp"
#include "cmd/compat/htcondor/values.hpp"
#include "core/base/text.hpp"
#include "exec/system/kernel_files.hpp"

namespace rmgr::compat::htcondor {
namespace {

constexpr auto refused_keys =
    name_list("container_image", "docker_image", "singularity_image", "grid_resource",
              "cron_minute", "cron_hour", "cron_day_of_month", "cron_month", "cron_day_of_week",
              "output_destination", "output_directory", "checkpoint_exit_code", "noop_job",
              "remote_initialdir", "pre_cmd", "post_cmd");

std::string path_in(const std::string& directory, const std::string& name) {
    if (name.find("://") != std::string::npos)
        throw Error{ErrorKind::usage, in_quotes(name) + " is a URL",
                    "only files are transferred, so let the job download or upload it"};
    if (name.find("$$(") != std::string::npos)
        throw Error{ErrorKind::usage, "a file's name cannot depend on the machine",
                    "$$() works in arguments and environment"};
    return std::filesystem::path{absolute_path(name, directory)}.lexically_normal();
}

// The kernel would look for an interpreter whose name ends in a carriage return.
void check_first_line(const std::string& path) {
    const UniqueFd file{::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
    std::string start(256, '\0');
    if (::read(file.get(), start.data(), start.size()) < 0)
        throw system_failure("cannot read " + printable(path));
    if (start.starts_with(byte_order_mark) ||
        (start.starts_with("#!") && start.find('\r') < start.find('\n')))
        throw Error{ErrorKind::usage,
                    printable(path) + " is a script with CRLF line endings or a byte order mark",
                    "convert it with dos2unix"};
}

}  // namespace

ProcessMaker::ProcessMaker(const Description& description)
    : description_(&description), submitted_in_(working_directory_for({})) {}

Transfer ProcessMaker::transfer() const {
    Transfer transfer = Transfer::if_needed;
    description_->with({"should_transfer_files"}, [&](const std::string& value) {
        const std::string word = lower_case(value);
        if (word == "yes" || word == "true") transfer = Transfer::yes;
        if (word == "no" || word == "false") transfer = Transfer::no;
        if (transfer == Transfer::if_needed && word != "if_needed")
            throw Error{ErrorKind::usage, in_quotes(value) + " is not a valid value",
                        "give YES, NO or IF_NEEDED"};
    });
    description_->with({"universe"}, [&](const std::string& value) {
        const std::string word = lower_case(value);
        if (word == "local" || word == "scheduler") transfer = Transfer::no;
        if (!allows({"vanilla", "local", "scheduler"}, word))
            throw Error{ErrorKind::usage,
                        fmt::format("the {} universe is not supported", in_quotes(value)),
                        "use vanilla, with a script that starts what the job needs"};
    });
    return transfer;
}

std::string ProcessMaker::readable(const std::string& name, const std::string& directory) {
    std::string path = path_in(directory, name);
    if (checked_.insert(path).second && ::access(path.c_str(), R_OK) != 0) {
        const int code = errno;
        throw system_failure("Can't open " + in_quotes(path), code);
    }
    return path;
}

void ProcessMaker::take_command(Process& process, Transfer transfer) {
    const bool travels = description_->is_on("transfer_executable", true);
    description_->with(
        {"shell"}, [&](const std::string& value) { process.command = {"/bin/sh", "-c", value}; });
    if (!process.command.empty() && description_->text({"executable"}).empty()) return;
    description_->with({"executable", "cmd"}, [&](const std::string& value) {
        const std::string path = path_in(submitted_in_, value);
        // A program that is not transferred may exist only on the job's machine, or among its
        // inputs.
        const bool is_here = path_exists(path);
        if (!is_here && travels)
            throw Error{ErrorKind::usage,
                        fmt::format("Executable file {} does not exist", printable(path)),
                        "PATH is not searched"};
        if (is_here && checked_.insert(path).second) check_first_line(path);
        process.command = {path};
        process.details.sends_program = travels && transfer != Transfer::no;
        if (process.details.sends_program) process.send = {path};
    });
    if (process.command.empty())
        throw Error{ErrorKind::usage, "No 'executable' parameter was provided"};
    description_->with({"arguments", "args"}, [&](const std::string& value) {
        std::ranges::move(parse_arguments(value), std::back_inserter(process.command));
    });
}

void ProcessMaker::take_transfers(Process& process) {
    JobDetails& own = process.details;
    own.keeps_paths = description_->is_on("preserve_relative_paths");
    description_->with({"transfer_input_files"}, [&](const std::string& value) {
        for (const std::string& name : list_items(unquoted(value)))
            own.inputs.push_back(readable(name, own.directory));
    });
    process.send.insert(process.send.end(), own.inputs.begin(), own.inputs.end());
    description_->with({"transfer_output_files"}, [&](const std::string& value) {
        own.outputs = list_items(unquoted(value));
    });
    description_->with({"transfer_output_remaps"}, [&](const std::string& value) {
        for (const std::string& item : list_items(unquoted(value), ';')) {
            const Words sides = list_items(item, '=');
            if (sides.size() != 2)
                throw Error{ErrorKind::usage, in_quotes(item) + " is not NAME = PATH"};
            own.renamings.push_back({sides[0], path_in(own.directory, sides[1])});
        }
    });
    for (const std::string& name : own.outputs.value_or(Words{})) {
        if (own.keeps_paths && !name.ends_with('/'))
            own.renamings.push_back({name, path_in(own.directory, name)});
    }
}

Process ProcessMaker::make(Transfer transfer) {
    const Description& description = *description_;
    for (const std::string_view key : refused_keys) {
        description.with({key}, [&](const std::string& value) {
            if (lower_case(value) != "false")
                throw Error{ErrorKind::usage,
                            "it is not supported, and the job would not be the same without it"};
        });
    }
    Process process{.details = {.directory = submitted_in_}};
    JobDetails& own = process.details;
    description.with({"initial_dir", "iwd"}, [&](const std::string& value) {
        own.directory = readable(value + '/', submitted_in_);
        if (own.directory.size() > 1) own.directory.pop_back();
    });
    take_command(process, transfer);
    own.word_count = std::ssize(process.command);
    const auto take_log = [&](Description::Keys keys) {
        std::string path;
        description.with(keys, [&](const std::string& value) {
            path = path_in(own.directory, value);
            if (checked_.insert('>' + path).second) cli::check_log(path, path);
        });
        return path;
    };
    description.with({"input", "stdin"}, [&](const std::string& value) {
        process.input = readable(value, own.directory);
    });
    process.output = take_log({"output", "stdout"});
    process.error = take_log({"error", "stderr"});
    if (std::string log = take_log({"log", "user_log"}); !log.empty() && log != "/dev/null")
        own.log = std::move(log);
    description.with({"environment", "env"},
                     [&](const std::string& value) { own.environment = parse_environment(value); });
    const Macros::Table& all = description.macros().all();
    for (auto entry = all.lower_bound("my."); entry != all.end() && entry->first.starts_with("my.");
         ++entry) {
        description.with({entry->first}, [&](const std::string& value) {
            own.attributes.push_back(fmt::format("{} = {}", entry->second.key.substr(3), value));
        });
    }
    if (transfer != Transfer::no) take_transfers(process);
    return process;
}

}  // namespace rmgr::compat::htcondor
