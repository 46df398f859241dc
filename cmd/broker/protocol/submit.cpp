// Runs the public `submit`. A large one takes one turn of the broker's loop for each part.
#include <fmt/core.h>
#include <pwd.h>

#include <algorithm>

#include "cmd/broker/protocol/connection.hpp"
#include "cmd/broker/protocol/dispatch.hpp"
#include "cmd/io/framing.hpp"
#include "core/launch/environment.hpp"
#include "core/messages/submitting.hpp"

namespace rmgr::protocol {
namespace {

constexpr std::size_t most_warnings = 100;
constexpr std::size_t most_jobs_in_quick_part = 100;

struct JobError {
    std::size_t index = 0;
    PublicError error;

    static void fields(auto& self, auto& visit) {
        visit("index", self.index);
        PublicError::fields(self.error, visit);
    }
};

struct SubmitResult {
    std::vector<std::optional<JobId>> ids;
    std::vector<JobError> errors;
    std::vector<std::string> warnings;

    static void fields(auto& self, auto& visit) {
        visit("ids", self.ids);
        visit("errors", self.errors);
        visit("warnings", self.warnings);
    }
};

// Returns the log folder that the user's own command line would have chosen.
std::optional<std::string> log_folder_of(const control::User& user, const Instance& instance,
                                         const std::vector<std::string>& environment) {
    if (!instance.shared && !user.remote()) return std::nullopt;
    const std::string host = user.remote() ? user.remote()->node_name : host_name();
    if (const auto state = find_variable(environment, "XDG_STATE_HOME");
        state && state->starts_with('/'))
        return log_folder_in(*state, host, instance);
    std::string home{find_variable(environment, "HOME").value_or("")};
    if (home.empty()) {
        // NOLINTNEXTLINE(concurrency-mt-unsafe): one thread
        const passwd* account = ::getpwnam(user.name().c_str());
        if (account == nullptr) return std::nullopt;
        home = account->pw_dir;
    }
    return log_folder_in(fmt::format("{}/{}", home, state_below_home), host, instance);
}

class SubmitHandler {
public:
    SubmitHandler(Call& call, op::Submit jobs)
        : call_(&call),
          jobs_(std::move(jobs)),
          log_folder_(log_folder_of(call.connection().user(),
                                    *call.connection().services().instance, jobs_.environment())) {
        result_.ids.resize(jobs_.size());
        call.when_stopped([this](const Error& reason) {
            if (has_ids_) abort_with(reason);
        });
    }

    void send_part() {
        op::Submit::Part part = jobs_.take_part();
        for (const auto& [index, error] : part.refusals) refuse(index, error);
        warn(part.warnings);
        sent_ = std::move(part.indexes);
        if (sent_.empty()) {
            continue_or_finish();
            return;
        }
        if (sent_.size() > most_jobs_in_quick_part) call_->connection().spend_turn(true);
        part.request.log_folder = log_folder_;
        call_->on_next_failure([this](const Error& error) { abort_with(error); });
        call_->request(std::move(part.request),
                       [this](const message::SubmittedMany& reply) { record_reply(reply); });
        // Later operations need not wait for the last part, so that small submits can share a
        // commit.
        if (jobs_.taken() == jobs_.size()) call_->unblock_later_operations();
    }

private:
    void refuse(std::size_t index, const Error& error) {
        result_.errors.push_back({index, PublicError::from(error)});
    }

    void warn(const std::vector<std::string>& warnings) {
        for (const std::string& warning : warnings) {
            if (result_.warnings.size() < most_warnings &&
                std::ranges::count(result_.warnings, warning) == 0)
                result_.warnings.push_back(warning);
        }
    }

    void record_reply(const message::SubmittedMany& reply) {
        JobId id = reply.first_id;
        std::size_t refused = 0;
        for (std::int64_t place = 0; const std::size_t index : std::exchange(sent_, {})) {
            if (refused < reply.refusals.size() && reply.refusals[refused].index == place) {
                refuse(index, reply.refusals[refused++].cause.error());
            } else {
                result_.ids[index] = id++;
                has_ids_ = true;
            }
            ++place;
        }
        warn(reply.warnings);
        continue_or_finish();
    }

    // The remaining parts would fail too, but the client must still learn the ids of earlier parts.
    void abort_with(const Error& error) {
        if (!has_ids_) throw Error{error};
        // The error is reported only once, so that the reply fits into the socket of a stopping
        // broker.
        refuse(sent_.empty() ? jobs_.taken() : sent_.front(), error);
        finish();
    }

    void continue_or_finish() {
        if (jobs_.taken() == jobs_.size()) {
            finish();
            return;
        }
        call_->block_later_operations();
        call_->schedule([this] { send_part(); }, true);
    }

    void finish() {
        std::ranges::sort(result_.errors, {}, &JobError::index);
        call_->finish({to_json(result_)});
    }

    Call* call_;
    op::Submit jobs_;
    std::optional<std::string> log_folder_;
    std::vector<std::size_t> sent_;
    SubmitResult result_;
    bool has_ids_ = false;
};

}  // namespace

void perform(Call& call, op::Submit jobs) {
    call.connection().require_within_limit();
    call.make_state<SubmitHandler>(call, std::move(jobs)).send_part();
}

}  // namespace rmgr::protocol
