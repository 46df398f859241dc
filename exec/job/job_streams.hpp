// The terminal or pipes of an attached job, for each stream that has no file.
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
// Throws.
Pipe make_pipe(bool job_reads);

class JobStreams {
public:
    struct Plan {
        Attachment attachment;
        bool input = false;  // true: it has no file
        bool output = false;
        bool error = false;
    };
    // Throws.
    explicit JobStreams(const Plan& plan);

    // These stay open here as well, so that a launch can be tried again.
    [[nodiscard]] const StandardStreams& job_ends() const { return job_ends_; }

    // Our ends never block. Each is -1 if there is none, or none any more.
    [[nodiscard]] int input() const { return terminal_ ? terminal_.get() : input_.ours.get(); }
    [[nodiscard]] int output() const { return terminal_ ? terminal_.get() : output_.ours.get(); }
    [[nodiscard]] int error() const { return error_.ours.get(); }

    // Closes the input pipe. A terminal cannot be half closed: the result is what to type instead.
    std::string end_input(bool in_mid_line);
    void resize(const TerminalSize& size) const;
    // Does to a terminal what closing its window would.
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
