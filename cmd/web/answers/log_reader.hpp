// The helper that runs `rmgr logs` for the web server, as `rmgr --role=log-reader CWD WORD…`. The
// log goes to its standard output, and then its LogOutcome to descriptor 3.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/messages/instance.hpp"

namespace rmgr::web {

struct LogOutcome {
    std::optional<message::Failure> failure;

    static void fields(auto& self, auto& visit) { visit("failure", self.failure); }
};

int log_reader_main(std::span<const std::string> arguments);

}  // namespace rmgr::web
