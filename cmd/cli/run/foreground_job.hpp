// A job that lives as long as this process, and shares its streams, terminal and signals.
#pragma once

#include <cstdint>
#include <optional>

#include "cmd/cli/run/run_streams.hpp"
#include "cmd/cli/run/terminal.hpp"
#include "cmd/client/client.hpp"

namespace rmgr::cli {

class ForegroundJob {
public:
    // Says who got the SIGINT of a Ctrl-C on the user's terminal.
    enum class CtrlC : std::uint8_t { nobody, our_group, only_the_job };

    struct Outcome {
        std::optional<JobRecord> job;    // not set if this process left before the job ended
        std::optional<int> interrupted;  // the signal that made it cancel or leave the job
        CtrlC ctrl_c = CtrlC::nobody;
        Bytes output_written = 0;
    };

    // `request` must have an attachment.
    ForegroundJob(Client& client, message::Submit request);

    // Submits the job and relays its streams, even if the broker crashes or restarts.
    Outcome run();

private:
    [[nodiscard]] bool has_output_for(int fd) const;
    [[nodiscard]] bool has_output() const;
    [[nodiscard]] int poll_timeout_ms(bool input_is_blocked) const;
    void poll_once();
    void enter_raw_mode();
    void read_input(RunStreams& streams);

    void read_link();
    void on_frame(const Frame& frame);
    void on_submitted(const message::Submitted& reply);
    void on_rewind(const StreamRewind& rewind);
    void on_halt(const HaltReport& news);
    void on_connection_lost();
    void reattach();

    void read_signal();
    void on_interrupt(int signal);
    void send_cancel();
    void send_size();

    Client* client_;
    message::Submit request_;
    bool uses_terminal_;
    UniqueFd signals_;
    std::optional<RawMode> raw_mode_;

    std::optional<JobId> id_;
    std::optional<RunStreams> streams_;  // set once the job has started
    Deadline explain_wait_at_;
    Halt halt_ = Halt::none;
    CtrlC ctrl_c_ = CtrlC::nobody;
    int escapes_in_a_row_ = 0;
    bool connected_ = true;
    bool passed_interrupt_ = false;
    bool leaving_ = false;
    Outcome outcome_;
};

}  // namespace rmgr::cli
