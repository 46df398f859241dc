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

std::string list_in(const std::string& scratch, std::string_view name) {
    return scratch + '/' + std::string{name};
}

void write_lists(const std::string& scratch, const SentFiles& sent) {
    std::string text;
    for (const std::size_t each : sent.untouched) text += std::to_string(each) + '\n';
    write_new_file(list_in(scratch, sent_list_name), text, 0400);
    text.clear();
    for (const auto& [name, original] : sent.originals)
        text += std::to_string(name) + ' ' + std::to_string(original) + '\n';
    write_new_file(list_in(scratch, originals_list_name), text, 0400);
}

// If the job has removed the lists, every file is fetched, and counts as never sent.
SentFiles read_lists(const std::string& scratch) {
    std::ifstream untouched{list_in(scratch, sent_list_name)};
    SentFiles sent{.untouched = Fingerprints(std::istream_iterator<std::size_t>{untouched}, {})};
    std::ifstream originals{list_in(scratch, originals_list_name)};
    for (std::size_t name = 0; originals >> name;) originals >> sent.originals[name];
    return sent;
}

void stage_in(const Instance& instance, const std::string& scratch) {
    if (::mkdir(scratch.c_str(), 0700) != 0) {
        const int code = errno;
        throw system_failure("cannot create the scratch directory " + printable(scratch), code);
    }
    const SentFiles returning = retry_until_reachable([&] {
        RoutedConnection connection =
            RoutedConnection::open(instance, {message::RoutePurpose::send, own_attempt()});
        return receive_files(connection, {.home = scratch, .fetch = {"."}}, false);
    });
    if (!returning.untouched.empty()) write_lists(scratch, returning);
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
            send_files(connection, items, read_lists(scratch));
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
