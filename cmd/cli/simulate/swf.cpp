#include "cmd/cli/simulate/swf.hpp"

#include <fmt/core.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <memory>

#include "cmd/api/rows/text_file.hpp"
#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "exec/system/system.hpp"

namespace rmgr::cli {
namespace {

constexpr std::size_t longest_swf_line = 64 * kib;
constexpr std::string_view blanks = " \t";

enum Field : std::uint8_t {  // NOLINT(*-enum-initial-value): places in a line
    submit_time = 1,
    run_time = 3,
    allocated_cpus = 4,
    requested_cpus = 7,
    requested_time = 8,
    user_id = 11,
    executable = 13,
    field_count = 18,
};

// Reads a file's lines through zlib, which also accepts a file that is not compressed.
class Lines {
public:
    explicit Lines(const std::string& path)
        : name_(path == "-" ? "standard input" : printable(path)),
          file_(path == "-" ? ::gzdopen(::dup(STDIN_FILENO), "r") : ::gzopen(path.c_str(), "re"),
                ::gzclose) {
        if (!file_) throw unreadable();
    }

    // Accepts LF, CRLF and CR as line endings.
    bool next(std::string& line) {
        line.clear();
        ++number_;
        int byte = 0;
        while ((byte = gzgetc(file_.get())) >= 0) {
            const bool after_return = std::exchange(saw_return_, byte == '\r');
            if (byte == '\n' && after_return) continue;
            if (byte == '\n' || byte == '\r') return true;
            line += static_cast<char>(byte);
            if (line.size() > longest_swf_line)
                throw error("it is too long", "is this an SWF trace?");
        }
        int code = Z_OK;
        ::gzerror(file_.get(), &code);
        if (code == Z_ERRNO) throw unreadable();
        if (code != Z_OK)
            throw error("the gzip data is damaged or cut short", "fetch the file again");
        return !line.empty();
    }

    [[nodiscard]] Error error(std::string_view problem, std::string remedy) const {
        return {ErrorKind::refused, fmt::format("{}, line {}: {}", name_, number_, problem),
                std::move(remedy)};
    }
    [[nodiscard]] const std::string& name() const { return name_; }

private:
    [[nodiscard]] Error unreadable() const {
        const int code = errno;
        return system_failure("cannot read " + name_, code, "name an SWF trace, or give --history");
    }

    std::string name_;
    std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
    std::int64_t number_ = 0;
    bool saw_return_ = false;
};

std::array<double, field_count> fields_of(std::string_view line, const Lines& lines) {
    const std::string form = "a job is 18 numbers with spaces between, and a comment starts with ;";
    if (line.find('\0') != std::string_view::npos)
        throw lines.error("this is not plain text", "save the trace as UTF-8, or gzip that");
    std::array<double, field_count> fields{};
    std::size_t count = 0;
    for (; !(line = trim(line)).empty() && line.front() != ';'; ++count) {
        const std::string_view word = line.substr(0, line.find_first_of(blanks));
        line.remove_prefix(word.size());
        double value = 0;
        const auto [end, code] = std::from_chars(word.begin(), word.end(), value);
        if (code != std::errc{} || end != word.end() || !std::isfinite(value))
            throw lines.error(
                fmt::format("field {} is {}, not a number", count + 1, in_quotes(word)), form);
        if (count < field_count) fields.at(count) = value;
    }
    if (count != field_count)
        throw lines.error(fmt::format("it has {}", counted(static_cast<long long>(count), "field")),
                          form);
    for (const Field field : {submit_time, run_time, requested_time}) {
        if (fields.at(field) > seconds_in(longest_duration) ||
            (field == submit_time && fields.at(field) < 0))
            throw lines.error(fmt::format("field {} is out of range", field + 1),
                              "it is in seconds, and the limit is 100 years");
    }
    return fields;
}

Duration duration_of(double seconds) {
    return std::chrono::round<std::chrono::milliseconds>(std::chrono::duration<double>{seconds});
}

// Returns nothing for a job that never ran.
std::optional<TraceJob> job_of(const std::array<double, field_count>& fields) {
    const double cpus =
        fields[requested_cpus] > 0 ? fields[requested_cpus] : fields[allocated_cpus];
    if (fields[run_time] <= 0 || cpus <= 0 || cpus > most_cpus) return std::nullopt;
    TraceJob job{.arrival = WallTime{} + std::chrono::floor<WallTime::duration>(
                                             duration_of(fields[submit_time])),
                 .run_times = {duration_of(fields[run_time])}};
    SchedulingSpec& spec = job.spec;
    spec.request.cpus = static_cast<std::int64_t>(std::ceil(cpus));
    if (fields[requested_time] > 0) spec.request.time_limit = duration_of(fields[requested_time]);
    spec.owner.user = fmt::format("{}", fields[user_id]);
    spec.similarity.name = static_cast<std::uint32_t>(std::clamp(fields[executable], 0.0, 1e9)) + 1;
    return job;
}

std::optional<std::int64_t> machine_size_in(std::string_view comment) {
    const std::size_t colon = comment.find(':');
    if (colon == std::string_view::npos ||
        lower_case(trim(comment.substr(1, colon - 1))) != "maxprocs")
        return std::nullopt;
    const std::string_view rest = trim(comment.substr(colon + 1));
    const auto size = parse_integer(rest.substr(0, rest.find_first_of(blanks)));
    return size > 0 && size <= most_cpus ? size : std::nullopt;
}

}  // namespace

Workload read_swf(const std::string& path, std::optional<std::int64_t> cpus) {
    Lines lines{path};
    Workload workload;
    std::int64_t largest = 1;
    for (std::string text; lines.next(text);) {
        if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
        const std::string_view line = trim(text);
        if (line.starts_with(';') && !cpus) cpus = machine_size_in(line);
        if (line.empty() || line.starts_with(';')) continue;
        auto job = job_of(fields_of(line, lines));
        if (!job) {
            ++workload.left_out;
            continue;
        }
        if (workload.jobs.size() == most_trace_jobs)
            throw lines.error(fmt::format("the trace has over {} jobs", most_trace_jobs),
                              "replay a part of it");
        largest = std::max(largest, job->spec.request.cpus);
        workload.jobs.push_back(std::move(*job));
    }
    if (workload.jobs.empty()) {
        throw Error{ErrorKind::refused, lines.name() + " has no job that ran",
                    "a job needs a run time (field 4) and processors (field 8 or 5)"};
    }
    std::ranges::stable_sort(workload.jobs, {}, &TraceJob::arrival);
    for (JobId id = 0; TraceJob & job : workload.jobs) job.id = ++id;
    workload.nodes.push_back({"machine", {cpus.value_or(largest), 0, most_cpus}});
    return workload;
}

}  // namespace rmgr::cli
