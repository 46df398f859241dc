#include "core/control/jobs/row_uploads.hpp"

namespace rmgr::control {

void RowUploads::add(const Caller& caller, const message::Rows& request) {
    // All the uploads of one user together may be as large as the largest submit.
    constexpr std::size_t max_bytes = 640 * mib;
    if (request.token.empty() || request.first < 1 || request.count < 1 ||
        request.first > most_tasks || request.count > most_tasks)
        throw Error{ErrorKind::protocol, "these rows have no token, or are out of range"};
    state_->require_disk();
    std::size_t bytes = request.payload.size();
    for (const auto& [client, upload] : *uploads_) {
        if (upload.user != caller.user->id()) continue;
        for (const auto& [token, count] : upload.bytes_by_token) bytes += count + token.size();
    }
    if (state_->is_shared() && bytes > max_bytes) {
        throw Error{ErrorKind::refused, "you are sending too many rows at once",
                    "wait for one submit to finish before you start the next"};
    }
    state_->storage().rows().add(request.token, request.first, request.count, request.payload);
    Upload& upload = uploads_.edit(caller.client);
    upload.user = caller.user->id();
    upload.bytes_by_token[request.token] += request.payload.size();
}

void RowUploads::client_gone(ClientId client) {
    const auto upload = uploads_->find(client);
    if (upload == uploads_->end()) return;
    for (const auto& [token, bytes] : upload->second.bytes_by_token)
        abandoned_.edit().push_back(token);
    uploads_.erase(client);
    state_->request_batch();
}

void RowUploads::drop_abandoned() {
    if (abandoned_->empty()) return;
    for (const std::string& token : std::exchange(abandoned_.edit(), {}))
        state_->storage().rows().drop_unclaimed(token);
}

}  // namespace rmgr::control
