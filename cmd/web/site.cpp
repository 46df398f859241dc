#include "cmd/web/site.hpp"

#include "cmd/api/job/inheritance.hpp"
#include "cmd/client/client.hpp"
#include "cmd/io/json.hpp"
#include "cmd/web/answers/answers.hpp"
#include "cmd/web/files.hpp"
#include "core/base/text.hpp"

namespace rmgr::web {
namespace {

struct InheritedValues {
    std::string cwd = working_directory_for({});
    Context context = context_for({});

    static void fields(auto& self, auto& visit) {
        visit("cwd", self.cwd);
        visit("environment", self.context.environment);
        visit("umask", self.context.umask);
    }
};

std::optional<File> file_for(const HttpRequest& request) {
    if (request.method != "GET" || request.path.size() != 1) return std::nullopt;
    return dashboard_file(request.path.front());
}

void complete_submit(Call& call, JsonValue inheritance) {
    Call ours;
    ours.default_to(inheritance);
    // A value and its `_base64` sibling must come from the same source.
    for (const std::string key : {"cwd", "environment"}) {
        if (!call.keys.contains(key) && !call.keys.contains(key + "_base64")) continue;
        ours.keys.erase(key);
        ours.keys.erase(key + "_base64");
    }
    call.keys.merge(ours.keys);
    // The key makes it safe to send the call again after a broker restart.
    call.keys.try_emplace("idempotency_key", to_json(new_token()));
}

// A retried job whose environment has been erased gets the server's environment.
void complete_retry(Call& call, JsonValue inheritance) {
    if (call.keys.contains("environment") || call.keys.contains("environment_base64")) return;
    Call ours;
    ours.default_to(inheritance);
    std::erase_if(ours.keys, [](const auto& key) { return !key.first.starts_with("environment"); });
    call.keys.merge(ours.keys);
}

void resume_events(Call& call, const std::string& last_id) {
    const auto cursor = parse_integer(last_id);
    if (!cursor) {
        throw Error{ErrorKind::usage, "Last-Event-ID is " + in_quotes(last_id),
                    "give the id of the last event that you received"};
    }
    call.keys.erase("last");
    call.keys["after"] = to_json(*cursor);
}

}  // namespace

Site::Site(Backend& backend, Guard guard)
    : backend_(&backend),
      guard_(std::move(guard)),
      routes_(openapi_document()),
      inheritance_(to_json(InheritedValues{})) {}

bool Site::admit(const HttpRequest& request) const {
    guard_.check_site(request);
    const bool has_body = request.header("content-length") || request.header("transfer-encoding");
    if (!has_body && file_for(request)) return false;
    guard_.check_token(request);
    return true;
}

std::unique_ptr<Work> Site::answer(const HttpRequest& request, Connection& client) const {
    if (const auto file = file_for(request)) {
        client.send(file->type, file->content);
        return nullptr;
    }
    Call call = routes_.translate(request);
    if (call.op == "openapi") {
        client.send(json_type, openapi_document());
        return nullptr;
    }
    if (call.op == "metrics") return answer_with_metrics(*backend_, client);
    if (call.op == "logs") return answer_with_log(*backend_, client, call);
    if (call.op == "submit") complete_submit(call, inheritance_.root());
    if (call.op == "retry") complete_retry(call, inheritance_.root());
    if (const std::string last_id = request.header("last-event-id").value_or("");
        call.op == "events" && !last_id.empty())
        resume_events(call, last_id);
    if (call.op == "events" || (call.op == "resources" && call.is_set("follow")))
        return answer_with_stream(*backend_, client, std::move(call));
    return answer_with_result(*backend_, client, std::move(call));
}

}  // namespace rmgr::web
