// What other programs say: the kernel, a site, an MPI rank, an executor's journal, a browser.
#include <unistd.h>

#include "cmd/api/instance/allocation.hpp"
#include "cmd/io/json.hpp"
#include "cmd/node/executor/journal.hpp"
#include "cmd/node/pilot/site_scripts.hpp"
#include "cmd/node/ranks/pmi_server.hpp"
#include "cmd/web/http/request.hpp"
#include "core/base/hash.hpp"
#include "exec/system/kernel_files.hpp"
#include "exec/system/mount_table.hpp"
#include "tests/fuzz/fuzzing.hpp"

namespace {

using namespace rmgr;

void read_as_site(const std::string& input) {
    using enum SiteKind;
    for (const SiteKind kind : {slurm, htcondor, gridengine, ssh, SiteKind::rmgr}) {
        const SiteScripts scripts{SubmitterRun{"site", SiteSettings{.kind = kind}, "p-"}, "rmgr"};
        is_accepted([&] { static_cast<void>(scripts.read_list(input)); });
        static_cast<void>(scripts.last_lines_in(input, 1));
    }
    is_accepted([&] { read_slurm_counts(input); });
}

void read_as_rank(const std::string& input) {
    const auto ranks_by_node = std::to_array<std::int64_t>({2, 1});
    const auto reply = [](std::int64_t rank, const std::string& line) {
        require(rank >= 0 && rank < 3 && line.find('\n') == line.size() - 1);
    };
    PmiServer server{ranks_by_node, {reply, [](std::int64_t) {}}};
    for (const std::string_view line : split(input, '\n')) server.take(0, line);
}

// With the right checksum, or nothing would get past it.
void read_as_journal(const std::string& input) {
    const auto area = [](std::string_view json, std::size_t size) {
        std::string line = fingerprint(json) + ' ' + std::string{json} + '\n';
        line.resize(size);
        return line;
    };
    const std::size_t end = input.find('\n');
    const MemoryFile file{area(to_json(JournalHeader{}), 16 * kib) +
                          area(input.substr(0, end), 256) + area(input.substr(end + 1), 2 * kib)};
    require(read_journal(file.fd.get()).header.has_value());
    read_journal(MemoryFile{input}.fd.get());
}

void read_as_request(std::string_view bytes) {
    web::RequestParser parser;
    if (parser.read(bytes) == web::RequestParser::Progress::head_done) parser.read(bytes);
}

}  // namespace

void fuzz(const std::string& input) {
    parse_mount_table(input);
    keyed_number(input, "usage_usec");
    read_as_site(input);
    read_as_rank(input);
    read_as_journal(input);
    is_accepted([&] { read_as_request(input); });
}
