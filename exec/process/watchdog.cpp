#include "exec/process/watchdog.hpp"

#include <sys/socket.h>

#include <string>

#include "exec/process/children.hpp"
#include "exec/process/self.hpp"

namespace rmgr {

Watchdog::Watchdog(std::initializer_list<int> signals,
                   const std::function<void(std::string_view notes)>& clean_up) {
    const auto watch = [&](int socket) {
        detach_from_terminal();
        block_signals(signals);
        set_process_name("rmgr-watchdog");
        const std::string notes = read_all(socket).value_or("");
        if (!notes.ends_with('\0')) clean_up(notes);
    };
    socket_ = in_connected_child(watch).socket;
}

void Watchdog::tell(std::string_view notes) const {
    ::send(socket_.get(), notes.data(), notes.size(), MSG_NOSIGNAL);
}

void Watchdog::disarm() const {
    tell({"\0", 1});
}

}  // namespace rmgr
