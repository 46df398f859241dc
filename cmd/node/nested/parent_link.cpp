#include "cmd/node/nested/parent_link.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

#include "cmd/io/socket.hpp"
#include "cmd/io/splice.hpp"
#include "cmd/node/transfer/call_line.hpp"
#include "exec/process/children.hpp"
#include "exec/process/self.hpp"

namespace rmgr {
namespace {

// The caller waits for our word, so nothing of its own has been read yet.
void let_in(const std::string& name, const Instance& instance) {
    CallLine line = CallLine::answer(job_instance(), name);
    UniqueFd broker = connect_to(instance.socket);
    if (!broker) {
        line.fail({ErrorKind::unreachable, "the broker inside the job is not running"});
        return;
    }
    line.send(message::Done{});
    Link link = std::move(line).take_link();
    link.flush();
    Loop loop;
    const Splice splice{loop, UniqueFd{::dup(link.fd())}, std::move(broker), [&] { loop.stop(); }};
    loop.run();
}

}  // namespace

std::optional<std::vector<Plot>> tell_parent(const message::Nest& nest) {
    try {
        Client parent = Client::for_running_job(job_instance(), Client::Start::never);
        if (!parent.try_connect()) return std::nullopt;
        return parent.call(nest, Clock::now() + std::chrono::seconds{10}).plots;
    } catch (const Error&) {
        return std::nullopt;
    }
}

pid_t start_doorman(const message::Nest& nest, const Instance& instance) {
    return in_child([&] {
        ::prctl(PR_SET_PDEATHSIG, SIGKILL);
        detach_from_terminal();
        set_process_name("rmgr-doorman");
        for (const int signal : {SIGCHLD, SIGPIPE}) static_cast<void>(std::signal(signal, SIG_IGN));
        for (;;) {
            until_reached([&] {
                Client parent = Client::for_running_job(job_instance());
                parent.call(nest);
                const Ref ref = parent.send(message::Serve{nest.key, nest.folder});
                while (const auto frame = parent.await(ref)) {
                    if (frame->is<message::Ring>())
                        in_child([&] { let_in(frame->as<message::Ring>().line, instance); });
                }
            });
        }
    });
}

}  // namespace rmgr
