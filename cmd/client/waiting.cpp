#include "cmd/client/waiting.hpp"

namespace rmgr {

Ref send_wait(Client& client, message::Wait request) {
    request.waiter = enclosing_job(client.instance());
    request.waiter_task = enclosing_task();
    return client.send(request);
}

void lend_cpus(Client& client, message::Wait request) {
    if (enclosing_job(client.instance())) send_wait(client, std::move(request));
}

}  // namespace rmgr
