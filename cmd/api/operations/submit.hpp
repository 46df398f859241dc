// Turns the jobs of a public `submit` into SubmitMany requests, one part at a time. The jobs are
// read like the lines of `submit --stream`, but without using any file, directory or variable of
// this process.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cmd/api/job/job_lines.hpp"
#include "cmd/api/operations/key_reader.hpp"
#include "cmd/api/options/job_options.hpp"
#include "core/messages/submitting.hpp"

namespace rmgr::op {

// Reads keys that need not describe a whole job.
JobLine read_job_keys(JsonValue object);
// Returns nothing if the request gives no environment.
std::optional<std::vector<std::string>> read_environment(KeyReader& keys);
// A value of the wrong type is reported to the client like any other bad value.
Error as_usage_error(const Error& error);

class Submit {
public:
    struct Part {
        message::SubmitMany request;  // This may have no jobs.
        // These are the positions of the request's jobs in the client's list.
        std::vector<std::size_t> indexes;
        std::vector<std::pair<std::size_t, Error>> refusals;
        std::vector<std::string> warnings;
    };

    // `document` keeps the JSON of `keys` alive.
    Submit(KeyReader& keys, std::shared_ptr<const JsonDocument> document);

    [[nodiscard]] std::size_t size() const { return jobs_.size(); }
    [[nodiscard]] std::size_t taken() const { return taken_; }
    [[nodiscard]] const std::vector<std::string>& environment() const { return environment_; }
    // The same request always has the same parts, with the same tokens.
    Part take_part();

private:
    void read_defaults(JsonValue object);
    [[nodiscard]] std::string directory_for(const JobOptions& options) const;
    [[nodiscard]] JobOptions make_job(JsonValue object, std::vector<std::string>& warnings,
                                      std::size_t& weight) const;
    void begin(Part& part, const JobOptions& first) const;

    std::shared_ptr<const JsonDocument> document_;
    std::vector<JsonValue> jobs_;
    JobOptions defaults_;
    std::optional<std::string> cwd_;
    std::vector<std::string> environment_;
    std::int64_t umask_ = 0;
    std::string token_;
    std::optional<JobId> submitted_by_;
    std::size_t taken_ = 0;
};

}  // namespace rmgr::op
