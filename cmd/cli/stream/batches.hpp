// Collects the jobs of --stream into batches, and keeps a few batches in flight to the broker.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cmd/api/options/job_options.hpp"
#include "cmd/client/client.hpp"

namespace rmgr::cli {

// Holds what is common to all lines that differ only in their arguments and names.
struct JobTemplate {
    JobOptions options;  // without a command
    std::optional<ScriptCopy> script;
    std::string program;
    std::size_t bytes = 0;  // the size that it adds to a message
};

class Batches {
public:
    // Each line's outcome is printed in order: its id, or with `json` an object.
    Batches(Client& client, JobOptions defaults, bool json);

    void add(std::int64_t line, const std::shared_ptr<const JobTemplate>& kind,
             message::JobVariant job, std::size_t bytes);
    void refuse(std::int64_t line, std::string problem);
    // Returns when standard input can be read. If it has to wait, it first sends the current batch.
    void await_input();
    void finish();

    [[nodiscard]] const RangeSet& ids() const { return ids_; }
    [[nodiscard]] bool refused_any() const { return refused_any_; }
    // Returns whether the broker refused a whole batch, and so would refuse the next one too.
    [[nodiscard]] bool given_up() const { return given_up_; }

private:
    struct Outcome {
        std::int64_t line = 0;
        std::optional<JobId> id;
        std::optional<std::string> error;

        static void fields(auto& self, auto& visit) {
            visit("line", self.line);
            visit("id", self.id);
            visit("error", self.error);
        }
    };
    struct Batch {
        message::SubmitMany request;
        std::shared_ptr<const JobTemplate> kind;  // of its defaults
        std::vector<Outcome> outcomes;
        std::size_t bytes = 0;
    };

    void begin(const std::shared_ptr<const JobTemplate>& kind);
    void send();
    bool poll(bool for_input);
    void take_replies();
    void resend();
    void record_outcomes(const message::SubmittedMany& reply);
    void record_outcomes(const Error& failure);
    void report_oldest();

    Client* client_;
    JobOptions defaults_;
    bool json_;
    Batch current_;
    std::deque<Batch> sent_;
    std::vector<std::string> warned_;
    RangeSet ids_;
    bool refused_any_ = false;
    bool given_up_ = false;
};

}  // namespace rmgr::cli
