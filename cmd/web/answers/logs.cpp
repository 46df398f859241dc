// Relays a job's log from a helper process to an HTTP client.
#include <fmt/core.h>
#include <sys/socket.h>

#include <array>
#include <filesystem>

#include "cmd/io/json.hpp"
#include "cmd/io/socket.hpp"
#include "cmd/web/answers/answers.hpp"
#include "cmd/web/answers/log_reader.hpp"
#include "core/base/text.hpp"
#include "core/job/roles.hpp"

namespace rmgr::web {
namespace {

std::vector<std::string> arguments_for(const Backend& backend, const Call& call) {
    std::error_code no_directory;
    std::vector<std::string> words{std::string{log_reader_role},
                                   std::filesystem::current_path(no_directory)};
    if (const auto& option = backend.instance_option()) words.push_back("--instance=" + *option);
    for (const auto& [key, json] : call.keys) {
        if (key != "id" && json != "false")
            words.push_back(json == "true" ? "--" + key : fmt::format("--{}={}", key, json));
    }
    const auto id = from_json<std::string>(call.keys.at("id"));
    if (id.find('\0') != std::string::npos)
        throw Error{ErrorKind::usage, in_quotes(id) + " is not a job id"};
    words.insert(words.end(), {"--", id});
    return words;
}

class LogRelay : public Work {
public:
    LogRelay(Backend& backend, Connection& client, const Call& call)
        : backend_(&backend),
          client_(&client),
          follows_(call.is_set("follow")),
          timeout_(backend.loop(), [this] { time_out(); }) {
        // This throws if the broker was stopped, which the helper would otherwise start again.
        backend.connect();
        auto [log, log_end] = socket_pair();
        auto [outcome, outcome_end] = socket_pair();
        log_ = std::move(log);
        outcome_ = std::move(outcome);
        watcher_.emplace(backend.loop(), log_.get(),
                         [this] { client_->attempt([this] { advance(); }); });
        helper_ = backend.helpers().start(arguments_for(backend, call),
                                          std::array{-1, log_end.get(), -1, outcome_end.get()});
        listen(true);
    }
    LogRelay(const LogRelay&) = delete;
    LogRelay& operator=(const LogRelay&) = delete;
    ~LogRelay() override { backend_->helpers().kill(helper_); }

    void resume() override { listen(true); }

private:
    void listen(bool wanted) {
        if (!watcher_) return;
        watcher_->watch(wanted, false);
        wanted && !follows_ ? timeout_.start(backend_->timeout()) : timeout_.stop();
    }

    void advance() {
        constexpr std::string_view type = "text/plain; charset=utf-8";
        std::array<char, 64 * kib> buffer;  // NOLINT(*-member-init): filled by recv
        const ssize_t count = ::recv(log_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
        if (count < 0 && errno == EAGAIN) return;
        if (count > 0) {
            client_->begin(type);
            client_->write({buffer.data(), static_cast<std::size_t>(count)});
            listen(!client_->is_congested());
            return;
        }
        watcher_.reset();
        timeout_.stop();
        const ssize_t size = ::recv(outcome_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
        if (size <= 0)
            throw Error{ErrorKind::system, "the log's reader was killed", "send the request again"};
        const auto outcome = from_json<LogOutcome>({buffer.data(), static_cast<std::size_t>(size)});
        if (outcome.failure) throw outcome.failure->error();
        client_->begin(type);
        client_->end();
    }

    void time_out() {
        client_->fail(
            {ErrorKind::timeout,
             "nothing of the log could be read for " + format_duration(backend_->timeout()),
             "its disk, its machine or the broker may have hung"});
    }

    Backend* backend_;
    Connection* client_;
    bool follows_;
    UniqueFd log_;
    UniqueFd outcome_;
    std::optional<FdWatcher> watcher_;
    Timer timeout_;
    pid_t helper_ = 0;
};

}  // namespace

std::unique_ptr<Work> answer_with_log(Backend& backend, Connection& client, const Call& call) {
    return std::make_unique<LogRelay>(backend, client, call);
}

}  // namespace rmgr::web
