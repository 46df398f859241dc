// A public `submit`. A large one takes a turn of the broker's loop for each part.
#include <fmt/core.h>
#include <pwd.h>

#include <algorithm>

#include "cmd/broker/protocol/conversation.hpp"
#include "cmd/broker/protocol/operations.hpp"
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

struct Outcome {
    std::vector<std::optional<JobId>> ids;
    std::vector<JobError> errors;
    std::vector<std::string> warnings;

    static void fields(auto& self, auto& visit) {
        visit("ids", self.ids);
        visit("errors", self.errors);
        visit("warnings", self.warnings);
    }
};

// Where the user's own command line would have had them.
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

class Submitting {
public:
    Submitting(Exchange& exchange, JobList jobs)
        : exchange_(&exchange),
          jobs_(std::move(jobs)),
          log_folder_(log_folder_of(exchange.conversation().user(),
                                    *exchange.conversation().desk().instance,
                                    jobs_.environment())) {
        outcome_.ids.resize(jobs_.size());
        exchange.when_stopped([this](const Error& news) {
            if (has_ids_) give_up(news);
        });
    }

    void send_part() {
        JobList::Part part = jobs_.take_part();
        for (const auto& [index, error] : part.refusals) refuse(index, error);
        warn(part.warnings);
        sent_ = std::move(part.indexes);
        if (sent_.empty()) {
            go_on();
            return;
        }
        if (sent_.size() > most_jobs_in_quick_part) exchange_->conversation().spend_turn(true);
        part.request.log_folder = log_folder_;
        exchange_->ask(
            std::move(part.request), [this](const message::SubmittedMany& reply) { settle(reply); },
            [this](const Error& error) { give_up(error); });
        // Small submits that follow each other can then share a sync.
        exchange_->hold_the_line(jobs_.taken() < jobs_.size());
    }

private:
    void refuse(std::size_t index, const Error& error) {
        outcome_.errors.push_back({index, PublicError::from(error)});
    }

    void warn(const std::vector<std::string>& warnings) {
        for (const std::string& warning : warnings) {
            if (outcome_.warnings.size() < most_warnings &&
                std::ranges::count(outcome_.warnings, warning) == 0)
                outcome_.warnings.push_back(warning);
        }
    }

    void settle(const message::SubmittedMany& reply) {
        JobId id = reply.first_id;
        std::size_t refused = 0;
        for (std::int64_t place = 0; const std::size_t index : std::exchange(sent_, {})) {
            if (refused < reply.refusals.size() && reply.refusals[refused].index == place) {
                refuse(index, reply.refusals[refused++].cause.error());
            } else {
                outcome_.ids[index] = id++;
                has_ids_ = true;
            }
            ++place;
        }
        warn(reply.warnings);
        go_on();
    }

    // The next part would fare no better. The client must still learn the ids of earlier ones.
    void give_up(const Error& error) {
        if (!has_ids_) throw Error{error};
        // Only once, so that the reply fits into the socket of a broker that is leaving.
        refuse(sent_.empty() ? jobs_.taken() : sent_.front(), error);
        finish();
    }

    void go_on() {
        if (jobs_.taken() == jobs_.size()) {
            finish();
            return;
        }
        exchange_->hold_the_line(true);
        exchange_->proceed([this] { send_part(); }, true);
    }

    void finish() {
        std::ranges::sort(outcome_.errors, {}, &JobError::index);
        exchange_->finish({to_json(outcome_)});
    }

    Exchange* exchange_;
    JobList jobs_;
    std::optional<std::string> log_folder_;
    std::vector<std::size_t> sent_;
    Outcome outcome_;
    bool has_ids_ = false;
};

}  // namespace

void perform(Exchange& exchange, JobList jobs) {
    exchange.conversation().require_within_limit();
    exchange.keep<Submitting>(exchange, std::move(jobs)).send_part();
}

}  // namespace rmgr::protocol
