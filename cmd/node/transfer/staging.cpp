#include "cmd/node/transfer/staging.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <iterator>

#include "cmd/node/transfer/archive.hpp"
#include "cmd/node/transfer/output_plan.hpp"
#include "core/base/text.hpp"

namespace rmgr {
namespace {

std::string list_in(const std::string& scratch) {
    return scratch + '/' + std::string{sent_list_name};
}

void write_list(const std::string& scratch, const Fingerprints& returning) {
    std::string text;
    for (const std::size_t each : returning) text += std::to_string(each) + '\n';
    write_new_file(list_in(scratch), text, 0400);
}

// If the job has removed the list, every file is fetched.
Fingerprints read_list(const std::string& scratch) {
    std::ifstream file{list_in(scratch)};
    return {std::istream_iterator<std::size_t>{file}, {}};
}

void stage_in(const Instance& instance, const std::string& scratch) {
    if (::mkdir(scratch.c_str(), 0700) != 0) {
        const int code = errno;
        throw system_failure("cannot create the scratch directory " + printable(scratch), code);
    }
    const Fingerprints returning = retry_until_reachable([&] {
        RoutedConnection connection =
            RoutedConnection::open(instance, {message::RoutePurpose::send, own_attempt()});
        return receive_files(connection, {.home = scratch, .fetch = {"."}}, false);
    });
    if (!returning.empty()) write_list(scratch, returning);
}

void stage_out(const Instance& instance, const std::string& scratch,
               std::span<const std::string> names) {
    std::vector<TransferItem> items;
    for (const std::string& name : names)
        items.push_back({std::string{scratch}.append("/").append(name), name});
    if (auto planned = planned_outputs(scratch)) items = std::move(*planned);
    retry_until_reachable([&] {
        RoutedConnection connection =
            RoutedConnection::open(instance, {message::RoutePurpose::fetch, own_attempt()});
        try {
            send_files(connection, items, read_list(scratch));
        } catch (const Error& error) {
            connection.fail(error);
            throw;
        }
    });
}

}  // namespace

int stage_files(const std::string& scratch, std::span<const std::string> fetched) try {
    const Instance instance = job_instance();
    fetched.empty() ? stage_in(instance, scratch) : stage_out(instance, scratch, fetched);
    return 0;
} catch (const Error& error) {
    write_all(STDERR_FILENO, (fetched.empty() ? "--send: " : "--fetch: ") + error.line());
    return 1;
}

}  // namespace rmgr
