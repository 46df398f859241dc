#include "cmd/cli/stream/batches.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "cmd/api/job/inheritance.hpp"
#include "cmd/cli/output/print.hpp"
#include "cmd/cli/output/receipt.hpp"
#include "cmd/client/broker_wait.hpp"
#include "core/base/text.hpp"
#include "core/launch/given_variables.hpp"
#include "exec/system/polling.hpp"
#include "exec/system/system.hpp"

namespace rmgr::cli {
namespace {

constexpr std::size_t most_lines_in_batch = 2000;
constexpr std::size_t most_bytes_in_batch = mib;
constexpr std::size_t most_batches_sent = 4;

}  // namespace

Batches::Batches(Client& client, JobOptions defaults, bool json)
    : client_(&client), defaults_(std::move(defaults)), json_(json) {}

// The first job sets the batch's defaults, because neighbouring lines tend to be similar.
void Batches::begin(const std::shared_ptr<const JobTemplate>& kind) {
    JobOptions inherited = defaults_;
    inherited.clean_environment = kind->options.clean_environment;
    current_.kind = kind;
    current_.request = {
        .token = new_token(),
        .defaults = kind->options.spec,
        .context = context_for(inherited),
        .hold = kind->options.hold,
        .submitted_by = enclosing_job(client_->instance()),
        .log_folder = own_log_folder(client_->instance()),
        .given_variables = records_of_variables(defaults_.variables, random_hex(salt_bytes)),
        .clean_environment = inherited.clean_environment};
}

void Batches::add(std::int64_t line, const std::shared_ptr<const JobTemplate>& kind,
                  message::JobVariant job, std::size_t bytes) {
    const JobOptions& options = kind->options;
    if (current_.kind && current_.kind->options.clean_environment != options.clean_environment) {
        send();
    }
    if (!current_.kind) begin(kind);
    if (kind != current_.kind && options.spec != current_.request.defaults) {
        job.job = options.spec;
        if (!job.name && !options.spec.name.empty()) job.name = options.spec.name;
    }
    if (options.variables != defaults_.variables) job.variables = options.variables;
    if (options.hold != current_.request.hold) job.hold = options.hold;
    current_.bytes += bytes + (job.job || job.variables ? kind->bytes : 0);
    if (kind->script) {
        std::vector<ScriptCopy>& scripts = current_.request.scripts;
        job.script = std::ranges::find(scripts, *kind->script) - scripts.begin();
        if (job.script == std::ssize(scripts))
            current_.bytes += scripts.emplace_back(*kind->script).text.size();
    }
    current_.request.jobs.push_back(std::move(job));
    current_.outcomes.push_back({line});
    if (current_.outcomes.size() >= most_lines_in_batch || current_.bytes >= most_bytes_in_batch) {
        send();
    }
}

void Batches::refuse(std::int64_t line, std::string problem) {
    current_.outcomes.push_back({.line = line, .error = std::move(problem)});
    if (current_.outcomes.size() >= most_lines_in_batch) send();
}

void Batches::send() {
    if (current_.outcomes.empty()) return;
    const Batch& batch = sent_.emplace_back(std::exchange(current_, {}));
    if (batch.kind) {
        client_->send(batch.request);
    } else if (sent_.size() == 1) {
        report_oldest();
    }
    while (sent_.size() >= most_batches_sent) poll(false);
}

void Batches::await_input() {
    if (!is_readable(STDIN_FILENO)) send();
    while (!sent_.empty() && !poll(true)) {
    }
}

void Batches::finish() {
    send();
    while (!sent_.empty()) poll(false);
}

// Returns true if standard input can be read.
bool Batches::poll(bool for_input) {
    Link& link = client_->link();
    link.flush();
    std::array sources{link.interest(),
                       pollfd{.fd = for_input ? STDIN_FILENO : -1, .events = POLLIN}};
    poll_broker(client_->instance(), sources);
    if (sources[0].revents != 0) {
        const bool open = link.fill();
        take_replies();
        if (!open && !sent_.empty()) resend();
    }
    return sources[1].revents != 0;
}

void Batches::take_replies() {
    while (!sent_.empty()) {
        try {
            const auto frame = client_->next();
            if (!frame) return;
            record_outcomes(frame->as<message::SubmittedMany>());
        } catch (const Error& error) {
            record_outcomes(error);
        }
        report_oldest();
        while (!sent_.empty() && !sent_.front().kind) report_oldest();
    }
}

// Sending again is safe, because the broker recognizes a stored batch by its token.
void Batches::resend() {
    try {
        client_->reconnect();
    } catch (const Error& error) {
        throw Error{
            error.kind(), error.what(),
            fmt::format(
                "'rmgr queue' shows which of lines {} to {} were submitted; no later line was",
                sent_.front().outcomes.front().line, sent_.back().outcomes.back().line)};
    }
    for (const Batch& batch : sent_) {
        if (batch.kind) client_->send(batch.request);
    }
}

void Batches::record_outcomes(const message::SubmittedMany& reply) {
    for (const std::string& warning : reply.warnings) {
        if (std::ranges::count(warned_, warning) == 0)
            note(printable(warned_.emplace_back(warning)));
    }
    auto refusal = reply.refusals.begin();
    JobId id = reply.first_id;
    std::int64_t index = 0;
    for (Outcome& outcome : sent_.front().outcomes) {
        if (outcome.error) continue;
        if (refusal != reply.refusals.end() && refusal->index == index) {
            outcome.error = refusal++->message;
        } else {
            outcome.id = id++;
        }
        ++index;
    }
    if (id > reply.first_id) ids_.add(reply.first_id, id - 1);
}

void Batches::record_outcomes(const Error& failure) {
    given_up_ = true;
    for (Outcome& outcome : sent_.front().outcomes) {
        if (!outcome.error) outcome.error = failure.line();
    }
}

void Batches::report_oldest() {
    const std::string done =
        fmt::format("the good lines up to {} were sent", sent_.back().outcomes.back().line);
    std::string text;
    for (const Outcome& outcome : sent_.front().outcomes) {
        if (outcome.error) {
            print_receipt(std::exchange(text, {}), done);
            note(fmt::format("line {}: {}", outcome.line, printable(*outcome.error)));
            refused_any_ = true;
        }
        if (json_) {
            (text += to_json(outcome)) += '\n';
        } else if (outcome.id) {
            (text += std::to_string(*outcome.id)) += '\n';
        }
    }
    print_receipt(text, done);
    sent_.pop_front();
}

}  // namespace rmgr::cli
