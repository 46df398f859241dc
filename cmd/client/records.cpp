#include "cmd/client/records.hpp"

#include <algorithm>

#include "core/messages/brief.hpp"

namespace rmgr {
namespace {

std::int64_t next_limit(Most most) {
    return std::min(most.value_or(message::page_size), message::page_size);
}

}  // namespace

Selector selector_for(JobId id, std::optional<TaskId> task) {
    Selector select{.ids = {id}};
    if (task) select.tasks.push_back({id, *task, *task});
    return select;
}

void for_each_selector(const RangeSet& ids, const std::vector<TaskRange>& tasks,
                       const std::function<bool(Selector)>& visit) {
    for (auto range = ids.from(0); range;) {
        Selector select;
        for (; range && std::ssize(select.ids) < message::page_size;
             range = ids.from(range->first + 1)) {
            select.ids.push_back(range->first);
        }
        std::ranges::copy_if(tasks, std::back_inserter(select.tasks), [&](const TaskRange& some) {
            return std::ranges::binary_search(select.ids, some.job);
        });
        if (!visit(std::move(select))) return;
    }
}

JobRecord fetch_record(Client& client, JobId id, std::optional<TaskId> task) {
    return client.call(message::List{.select = selector_for(id, task)}).jobs.at(0);
}

void for_each_page(Client& client, message::List request, Most most,
                   const std::function<void(std::vector<JobRecord>&)>& visit) {
    while (most != 0) {
        request.limit = next_limit(most);
        message::JobPage page = client.call(request);
        if (most) *most -= std::ssize(page.jobs);
        visit(page.jobs);
        if (!page.next) return;
        request.from = page.next;
    }
}

void for_each_record(Client& client, message::List request, Most most,
                     const std::function<void(JobRecord&)>& visit) {
    for_each_page(client, std::move(request), most,
                  [&](std::vector<JobRecord>& jobs) { std::ranges::for_each(jobs, visit); });
}

void for_each_brief(Client& client, message::List request, Most most,
                    const std::function<void(const JobRecord&)>& visit) {
    if (most == 0) return;
    request.brief = true;
    request.limit = next_limit(most);
    JobRecord job;
    for (std::optional<Ref> ref = client.send(request); ref;) {
        const auto frame = client.await(*ref);
        if (!frame) {
            client.reconnect();
            ref = client.send(request);
            continue;
        }
        // The next page is requested now, so that the broker prepares it while we handle this one.
        ref.reset();
        request.from = frame->as<message::JobPage>().next;
        if (request.from && !most) ref = client.send(request);
        for (std::string_view rest = frame->payload(); !rest.empty();) {
            take_brief(rest, job);
            visit(job);
            if (most) --*most;
        }
        if (request.from && most > 0) {
            request.limit = next_limit(most);
            ref = client.send(request);
        }
    }
}

}  // namespace rmgr
