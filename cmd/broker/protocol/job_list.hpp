// The jobs of a public `submit`, made into messages a part at a time. They are read as lines of
// `submit --stream` are, but with no look at any file, nor at our own directory or environment.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cmd/api/job/job_lines.hpp"
#include "cmd/api/options/job_options.hpp"
#include "cmd/broker/protocol/keys.hpp"
#include "core/messages/submitting.hpp"

namespace rmgr::protocol {

// The keys of a job, which need not make a whole one.
JobLine read_job_keys(JsonValue object);
// Not set if the request has none.
std::optional<std::vector<std::string>> read_environment(Keys& keys);
// To a client, a value of the wrong type is no different from any other bad value.
Error as_usage_error(const Error& error);

class JobList {
public:
    struct Part {
        message::SubmitMany request;       // it may have no jobs
        std::vector<std::size_t> indexes;  // of those, in the list
        std::vector<std::pair<std::size_t, Error>> refusals;
        std::vector<std::string> warnings;
    };

    // `document` holds the keys.
    JobList(Keys& keys, std::shared_ptr<const JsonDocument> document);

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

}  // namespace rmgr::protocol
