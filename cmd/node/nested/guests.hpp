// The workers of a nested instance on its job's other nodes.
#pragma once

#include "cmd/api/instance/allocation.hpp"
#include "cmd/client/client.hpp"
#include "exec/process/children.hpp"

namespace rmgr {

class Guests {
public:
    // Starts each in the scheduler's own way, and returns once all have joined. Throws.
    void invite(Client& broker, Landlord landlord, std::span<const Plot> plots);
    // Those that have no job leave.
    void dismiss(Client& broker);
    // Once the broker has stopped: returns when all are gone.
    void end();

private:
    struct Guest {
        std::string node;
        Child launcher;
        bool dismissed = false;
    };

    void await_all(Client& broker, const std::string& log);

    std::vector<Guest> guests_;
};

}  // namespace rmgr
