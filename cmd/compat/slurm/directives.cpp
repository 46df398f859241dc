#include "cmd/compat/slurm/directives.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cmd/compat/slurm/dialect.hpp"
#include "core/base/text.hpp"

namespace rmgr::compat::slurm {
namespace {

using Meanings = std::initializer_list<std::pair<std::string_view, std::string_view>>;

// Calls `visit` with the rest of each line that starts with `marker`, and with the line's number.
void for_each_directive(std::string_view text, std::string_view marker, const auto& visit) {
    for (std::size_t number = 1;
         const auto line : split(text.substr(0, first_command(text)), '\n')) {
        if (line.starts_with(marker)) visit(line.substr(marker.size()), number);
        ++number;
    }
}

void add_as(Options& options, const Meanings& meanings, std::string_view key,
            const std::string& value, const std::string& place) {
    const auto* const found = std::ranges::find(meanings, key, &Meanings::value_type::first);
    if (found != meanings.end()) {
        options.set(std::string{found->second}, value, place);
    } else {
        options.set(std::string{key.substr(std::min(key.find_first_not_of('-'), key.size()))},
                    value, place, Handling::ignored);
    }
}

void add_pbs_resources(Options& options, std::string_view list, const std::string& place) {
    for (const std::string& item : list_items(list)) {
        const bool has_parts = item.starts_with("nodes=") || item.starts_with("select=");
        for (const std::string& part : has_parts ? list_items(item, ':') : Words{item}) {
            const std::size_t equals = std::min(part.find('='), part.size());
            add_as(options,
                   {{"walltime", "time"},
                    {"mem", "mem"},
                    {"pmem", "mem-per-cpu"},
                    {"nodes", "nodes"},
                    {"select", "nodes"},
                    {"ppn", "ntasks-per-node"},
                    {"mpiprocs", "ntasks-per-node"},
                    {"ncpus", "mincpus"},
                    {"ngpus", "gpus-per-node"}},
                   part.substr(0, equals), part.substr(std::min(equals + 1, part.size())), place);
        }
    }
}

void add_foreign(Options& options, bool is_pbs, const Words& words, const std::string& place) {
    for (auto word = words.begin(); word != words.end();) {
        const std::string& key = *word++;
        std::string value = word != words.end() && !word->starts_with('-') ? *word++ : "";
        if (is_pbs && key == "-l") {
            add_pbs_resources(options, value, place);
        } else if (is_pbs) {
            add_as(options,
                   {{"-N", "job-name"},
                    {"-o", "output"},
                    {"-e", "error"},
                    {"-q", "partition"},
                    {"-A", "account"},
                    {"-t", "array"},
                    {"-J", "array"},
                    {"-h", "hold"},
                    {"-v", "export"}},
                   key, key == "-v" ? "ALL," + value : value, place);
        } else {
            if (key == "-W" && value.find(':') != std::string::npos) value += ":00";
            add_as(options,
                   {{"-J", "job-name"},
                    {"-o", "output"},
                    {"-e", "error"},
                    {"-q", "partition"},
                    {"-n", "ntasks"},
                    {"-W", "time"},
                    {"-M", "mem-per-cpu"},
                    {"-cwd", "chdir"},
                    {"-x", "exclusive"}},
                   key, value, place);
        }
    }
}

}  // namespace

std::size_t first_command(std::string_view text) {
    std::size_t start = 0;
    while (start < text.size()) {
        const std::string_view line = text.substr(start, text.find('\n', start) - start);
        if (!trim(line).empty() && !trim(line).starts_with('#')) return start;
        start += line.size() + 1;
    }
    return text.size();
}

std::optional<std::size_t> first_directive(std::string_view text) {
    std::optional<std::size_t> first;
    for_each_directive(text, "#SBATCH", [&](std::string_view /*rest*/, std::size_t line) {
        first = first.value_or(line);
    });
    return first;
}

void read_directives(const Script& script, Options& options, bool others) {
    const auto each = [&](std::string_view marker, const auto& take) {
        for_each_directive(script.text, marker, [&](std::string_view rest, std::size_t line) {
            const std::string place = script.place(line);
            take(with_place(place, [&] { return split_directive(rest, true); }), place);
        });
    };
    for (const std::string_view marker : {"#BSUB", "#PBS"}) {
        if (others)
            each(marker, [&](const Words& words, const std::string& place) {
                add_foreign(options, marker == "#PBS", words, place);
            });
    }
    each("#SBATCH", [&](const Words& words, const std::string& place) {
        const Words stray = options.read(words, Options::Operands::end_options, place);
        if (stray.empty()) return;
        throw Error{ErrorKind::usage,
                    fmt::format("{}: Invalid directive found in batch script: {}", place,
                                printable(stray.front())),
                    stray.front() == "hetjob"
                        ? "heterogeneous jobs are not supported"
                        : "write it like #SBATCH --mem=4G, with plain hyphens, spaces and quotes"};
    });
}

}  // namespace rmgr::compat::slurm
