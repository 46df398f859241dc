// Prepares the directory and the variables of an HTCondor job as it starts.
#include <fmt/core.h>
#include <unistd.h>

#include <sys/utsname.h>
#include <filesystem>

#include "cmd/compat/htcondor/dialect.hpp"
#include "cmd/compat/htcondor/job_details.hpp"
#include "cmd/compat/htcondor/macros.hpp"
#include "cmd/compat/htcondor/values.hpp"
#include "cmd/io/json.hpp"
#include "core/base/text.hpp"
#include "core/pool/disks.hpp"

namespace rmgr::compat::htcondor {
namespace {

namespace fs = std::filesystem;

// Hard links are used because they take no space, and because one file may be named twice.
void link_tree(const fs::path& from, const fs::path& to) {
    if (!fs::is_directory(fs::symlink_status(from))) {
        fs::create_directories(to.parent_path());
        fs::remove(to);
        fs::create_hard_link(from, to);
        return;
    }
    fs::create_directories(to);
    for (const fs::directory_entry& entry : fs::directory_iterator{from}) {
        if (!entry.path().filename().string().starts_with(own_file_prefix))
            link_tree(entry, to / entry.path().filename());
    }
}

// Sent files arrive under their relative paths, but HTCondor puts them all in one directory.
void lay_out(JobStart& start, const JobDetails& own, const fs::path& work) {
    const auto bring = [&](const fs::path& source) {
        const fs::path whole = source.has_filename() ? source : source.parent_path();
        const fs::path arrived = start.job.folder / (is_within(whole.string(), start.job.home)
                                                         ? whole.lexically_relative(start.job.home)
                                                         : whole.filename());
        const bool keeps_path = own.keeps_paths && is_within(whole.string(), own.directory);
        fs::path place =
            work / (keeps_path ? whole.lexically_relative(own.directory) : source.filename());
        link_tree(arrived, place);
        return place;
    };
    for (const std::string& input : own.inputs) bring(input);
    std::string& program = start.command.front();
    if (own.sends_program) {
        program = bring(program);
        fs::permissions(program, fs::perms::owner_exec, fs::perm_options::add);
    } else if (const fs::path arrived = work / fs::path{program}.filename();
               !fs::exists(program) && fs::exists(arrived)) {
        program = arrived;
    }
    write_output_plan(start.job.folder, {.from = work,
                                         .to = own.directory,
                                         .home = start.job.home,
                                         .named = own.outputs,
                                         .renamings = own.renamings,
                                         .only_on_success = start.tag("returns") == "on_success"});
}

// Expands `$$(Name)`, `$$(Name:default)` and `$$([expression])`.
std::string expand_machine_macros(std::string_view text, Macros& ads) {
    std::string result;
    for (std::size_t start = text.find("$$("); start != std::string_view::npos;
         start = text.find("$$(")) {
        const std::size_t close = closing_bracket(text, start + 2);
        if (close == std::string_view::npos) break;
        const std::string_view inside = text.substr(start + 3, close - start - 3);
        const bool is_expression = inside.starts_with('[') && inside.ends_with(']');
        const std::size_t colon = is_expression ? std::string_view::npos : inside.find(':');
        const Value value = ads.evaluate(is_expression ? inside.substr(1, inside.size() - 2)
                                                       : inside.substr(0, colon));
        if (value == Value{} && colon == std::string_view::npos)
            throw Error{ErrorKind::refused,
                        fmt::format("the machine has no value for $$({})", printable(inside))};
        (result += text.substr(0, start)) +=
            value == Value{} ? std::string{inside.substr(colon + 1)} : plain_text(value);
        text.remove_prefix(close + 1);
    }
    return result += text;
}

Macros write_ads(JobStart& start, const JobDetails& own) {
    const std::string node = start.get("RM_NODE");
    const std::int64_t memory = start.number("RM_MEMORY_BYTES") / mib;
    utsname system{};
    ::uname(&system);
    const std::string arch = std::data(system.machine);
    const Words machine{"Arch = " + literal_of(arch == "x86_64" ? "X86_64" : arch),
                        fmt::format("Cpus = {}", start.get("RM_CPUS")),
                        fmt::format("Memory = {}", memory),
                        "Machine = " + literal_of(node),
                        "Name = " + literal_of("slot1@" + node),
                        "OpSys = \"LINUX\"",
                        "CondorScratchDir = " + literal_of(start.get("TMPDIR"))};
    Words job{fmt::format("ClusterId = {}", start.get("RM_JOB_ID")),
              fmt::format("ProcId = {}", start.job.array ? start.number("RM_TASK_ID") : 0),
              "Owner = " + literal_of(start.job.user),
              "Iwd = " + literal_of(own.directory),
              fmt::format("NumJobStarts = {}", start.number("RM_ATTEMPT") - 1),
              fmt::format("RequestCpus = {}", start.get("RM_CPUS")),
              fmt::format("RequestMemory = {}", memory)};
    job.insert(job.end(), own.attributes.begin(), own.attributes.end());
    Macros ads{[&start] { return start.number("RM_JOB_ID"); }};
    for (const auto& [variable, lines] :
         {std::pair{"_CONDOR_JOB_AD", job}, {"_CONDOR_MACHINE_AD", machine}}) {
        write_new_file(start.own_file(variable), join(lines, "\n") + '\n', 0600);
        start.set(variable, start.own_file(variable));
        for (const std::string_view line : lines) {
            for (const char* prefix : {"MY.", "MY.TARGET."})
                ads.set_data(fmt::format("{}{}", prefix, line.substr(0, line.find(' '))),
                             std::string{line.substr(line.find('=') + 1)});
        }
    }
    return ads;
}

}  // namespace

void start(JobStart& start) try {
    const auto own = from_json<JobDetails>(start.tag("job").value_or("{}"));
    while (std::ssize(start.command) > std::max<std::int64_t>(own.word_count, 1) &&
           start.command.back().empty())
        start.command.pop_back();
    const std::string work = start.own_file("work");
    const bool is_copy = start.get("RM_SCRATCH") == start.job.folder;
    make_directories(work, 0700);
    if (is_copy) lay_out(start, own, work);
    // A transferred program needs no execute permission, so one that is not transferred needs none
    // either.
    if (std::string& program = start.command.front();
        own.sends_program && ::access(program.c_str(), X_OK) != 0) {
        const fs::path copy = work / fs::path{program}.filename();
        fs::copy_file(program, copy);
        fs::permissions(program = copy, fs::perms::owner_all);
    }
    fs::current_path(is_copy ? work : own.directory);
    for (const char* name : {"PWD", "_CONDOR_JOB_IWD"})
        start.set(name, is_copy ? work : own.directory);
    for (const char* name : {"_CONDOR_SCRATCH_DIR", "TMPDIR", "TMP", "TEMP"}) start.set(name, work);
    start.set("BATCH_SYSTEM", "HTCondor");
    start.set("_CONDOR_SLOT", "slot1");
    Macros ads = write_ads(start, own);
    for (std::string& word : start.command) word = expand_machine_macros(word, ads);
    for (const std::string_view entry : own.environment)
        start.set(entry.substr(0, entry.find('=')),
                  expand_machine_macros(entry.substr(entry.find('=') + 1), ads));
} catch (const fs::filesystem_error& failure) {
    throw system_failure("cannot prepare " + printable(failure.path1().string()),
                         failure.code().value());
}

}  // namespace rmgr::compat::htcondor
