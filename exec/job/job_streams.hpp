// Creates a terminal or pipes for those standard streams of a job that have no file.
#pragma once

#include <string>

#include "core/job/attempt.hpp"
#include "exec/job/spawner.hpp"

namespace rmgr {

// Our end never blocks.
struct Pipe {
    UniqueFd ours;
    UniqueFd theirs;
};
// Throws if the pipe cannot be created.
Pipe make_pipe(bool job_reads);

class JobStreams {
public:
    struct Plan {
        Attachment attachment;
        bool input = false;  // each is true if that stream has no file
        bool output = false;
        bool error = false;
    };
    // Throws if the terminal or a pipe cannot be created.
    explicit JobStreams(const Plan& plan);

    // The job's ends stay open here too, so that a launch can be tried again.
    [[nodiscard]] const StandardStreams& job_ends() const { return job_ends_; }

    // Our ends never block. Each is -1 if it does not exist or was closed.
    [[nodiscard]] int input() const { return terminal_ ? terminal_.get() : input_.ours.get(); }
    [[nodiscard]] int output() const { return terminal_ ? terminal_.get() : output_.ours.get(); }
    [[nodiscard]] int error() const { return error_.ours.get(); }

    // Closes the input pipe. A terminal cannot be half closed, so the keys to type instead are
    // returned.
    std::string end_input(bool in_mid_line);
    void resize(const TerminalSize& size) const;
    // Hangs up the terminal, as closing its window would.
    void hang_up() { terminal_.reset(); }

private:
    void open_terminal(const TerminalSize& size);

    UniqueFd terminal_;
    UniqueFd job_terminal_;
    Pipe input_;
    Pipe output_;
    Pipe error_;
    StandardStreams job_ends_;
};

}  // namespace rmgr
