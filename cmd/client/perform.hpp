// Runs a public operation (cmd/api/operations) over a Client, and waits for its result.
#pragma once

#include <functional>
#include <utility>

#include "cmd/api/operations/requester.hpp"
#include "cmd/client/client.hpp"

namespace rmgr {

// Calls `start`, and returns once every request that it caused has been answered.
void run_to_completion(Client& client, const std::function<void(op::Requester&)>& start);

// Its requests are sent again after a broker restart, so the operation must only read.
template <class Operation>
Operation::Result perform(Client& client, Operation operation) {
    typename Operation::Result result;
    run_to_completion(client, [&](op::Requester& broker) {
        run(broker, std::move(operation),
            [&](Operation::Result& value) { result = std::move(value); });
    });
    return result;
}

}  // namespace rmgr
