// Tells the broker that a job is waiting, so that the job lends its CPUs to the jobs it waits for.
#pragma once

#include "cmd/client/client.hpp"
#include "core/messages/jobs.hpp"

namespace rmgr {

// Sends the request in the name of the enclosing job, if there is one.
Ref send_wait(Client& client, message::Wait request);
// This is for a command that learns of the end in another way, and ignores the replies. The loan
// lasts until the connection is lost. Outside a job it does nothing.
void lend_cpus(Client& client, message::Wait request);

}  // namespace rmgr
