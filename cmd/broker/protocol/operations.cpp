#include "cmd/broker/protocol/operations.hpp"

#include <algorithm>

#include "cmd/api/operations/job_details.hpp"
#include "cmd/api/options/job_ids.hpp"
#include "cmd/broker/protocol/conversation.hpp"

namespace rmgr::protocol {
namespace {

struct Page {
    std::vector<JobRecord> jobs;
    std::optional<std::string> next;
    std::ptrdiff_t uninspected = 0;

    [[nodiscard]] const JobRecord& only_job() const {
        if (jobs.empty()) throw Error{ErrorKind::not_found, "there is no such task any more"};
        return jobs.front();
    }

    static void fields(auto& self, auto& visit) {
        visit("jobs", self.jobs);
        visit("next", self.next);
    }
};

template <class Message>
void pass_through(Exchange& exchange, Message message) {
    exchange.ask(std::move(message),
                 [&exchange](auto& reply) { exchange.finish({to_json(reply)}); });
}

message::Inspect inspection_of(const JobRecord& job) {
    return {job.id.value_or(0), job.task};
}

void fetch_page(Exchange& exchange, List request, std::function<void(const Page&)> then) {
    exchange.ask(std::move(request.page), [&exchange, live = request.live,
                                           then = std::move(then)](message::JobPage& found) {
        Page& page = exchange.keep<Page>();
        page.jobs = std::move(found.jobs);
        if (found.next) page.next = id_text(found.next->job, found.next->task);
        for (JobRecord& job : page.jobs) {
            if (!live || !has_live_usage(job)) continue;
            ++page.uninspected;
            exchange.ask(inspection_of(job), [&page, &job, then](message::Inspection& inspection) {
                add_progress(job, inspection.progress);
                if (--page.uninspected == 0) then(page);
            });
        }
        if (page.uninspected == 0) then(page);
    });
}

void perform(Exchange& exchange, List request) {
    fetch_page(exchange, std::move(request),
               [&exchange](const Page& page) { exchange.finish({to_json(page)}); });
}

void perform(Exchange& exchange, Show request) {
    fetch_page(exchange, {{.select = std::move(request.one)}, true},
               [&exchange](const Page& page) { exchange.finish({to_json(page.only_job())}); });
}

void explain(Exchange& exchange, const JobRecord& job, std::optional<Explanation> by_scheduler) {
    Explanation answer = explanation_of(job, std::move(by_scheduler));
    if (!may_hold_its_place(job)) {
        exchange.finish({to_json(answer)});
        return;
    }
    exchange.ask(inspection_of(job), [&exchange, answer](message::Inspection& inspection) mutable {
        add_progress(answer, inspection.progress);
        exchange.finish({to_json(answer)});
    });
}

void perform(Exchange& exchange, Why request) {
    fetch_page(exchange, {{.select = std::move(request.one)}}, [&exchange](const Page& page) {
        const JobRecord& job = page.only_job();
        if (!needs_explaining(job)) {
            explain(exchange, job, std::nullopt);
            return;
        }
        exchange.hold_the_line(true);
        exchange.ask(message::Why{job.id.value_or(0)},
                     [&exchange, &job](message::Explained& reply) {
                         explain(exchange, job, std::move(reply.explanation));
                     });
    });
}

void carry_on(Exchange& exchange, UsageSurvey& survey) {
    if (!survey.question()) {
        exchange.finish({to_json(survey.summary())});
        return;
    }
    exchange.ask(*survey.question(), [&exchange, &survey](message::UsageReport& report) {
        survey.take(report);
        exchange.proceed([&exchange, &survey] { carry_on(exchange, survey); });
    });
}

void perform(Exchange& exchange, UsageSurvey survey) {
    carry_on(exchange, exchange.keep<UsageSurvey>(std::move(survey)));
}

void perform(Exchange& exchange, message::Change request) {
    exchange.conversation().spend_turn(true);
    pass_through(exchange, std::move(request));
    exchange.hold_the_line(false);
}

void perform(Exchange& exchange, message::Count request) {
    pass_through(exchange, std::move(request));
}

void perform(Exchange& exchange, message::Status request) {
    pass_through(exchange, request);
}

void perform(Exchange& exchange, const End& request) {
    exchange.finish({R"({"ended":)", to_json(exchange.conversation().end(request.tag)), "}"});
}

}  // namespace

void start(Exchange& exchange, PublicRequest request) {
    std::visit([&](auto& each) { perform(exchange, std::move(each)); }, request);
}

}  // namespace rmgr::protocol
