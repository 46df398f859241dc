// The parts of the control plane, each after those that it uses. Only the files of this folder see
// them all.
#pragma once

#include "core/control/clients/attachments.hpp"
#include "core/control/clients/change_replies.hpp"
#include "core/control/clients/log_relay.hpp"
#include "core/control/clients/nested_instances.hpp"
#include "core/control/clients/stream_router.hpp"
#include "core/control/clients/waiters.hpp"
#include "core/control/jobs/restored_backup.hpp"
#include "core/control/jobs/row_uploads.hpp"
#include "core/control/nodes/listener.hpp"
#include "core/control/pilots/pilots.hpp"
#include "core/control/reports/job_listing.hpp"
#include "core/control/workers/desktops.hpp"
#include "core/control/workers/prefetch_watch.hpp"
#include "core/control/workers/results.hpp"

namespace rmgr::control {

struct Components {
    State state;
    WallTime started_at = state.now().wall;
    Permissions permissions{state};

    NodeRegistry nodes{state};
    JoinAuth join_auth{state, nodes, permissions};
    Listener listener{state, join_auth};
    Leases leases{state, nodes};
    NodeHealth health{state, nodes};
    GpuUsage gpus{state};

    Admission admission{state, nodes, permissions};
    JobChanges changes{state, admission, permissions};
    RowUploads uploads{state};
    RestoredBackup backup{state};

    LaunchBuilder launches{state, nodes};
    OrderSender orders{state, launches};
    SystemTasks system_tasks{state, nodes};

    Membership membership{state, nodes, join_auth, leases, gpus, orders, system_tasks};
    Results results{state, nodes, health, system_tasks};
    Desktops desktops{state, nodes};
    PrefetchWatch prefetch_watch{state};
    Pilots pilots{{&state, &nodes, &join_auth, &membership}, system_tasks};

    Waiters waiters{state};
    Attachments attachments{state};
    ChangeReplies change_replies{state, changes};
    StreamRouter router{state, launches};
    LogRelay logs{state, launches, router};
    NestedInstances nested{state, nodes, permissions};
    JobListing listing{state, nodes, gpus, pilots, permissions};
};

}  // namespace rmgr::control
