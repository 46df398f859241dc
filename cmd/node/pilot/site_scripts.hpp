// Writes the sh scripts that manage pilots at each kind of site. They run here or on the site's
// login host.
#pragma once

#include "core/messages/pilots.hpp"

namespace rmgr {

class SiteScripts {
public:
    // `own_program` is this executable's path.
    SiteScripts(SubmitterRun round, std::string own_program);

    [[nodiscard]] std::string list() const;
    // Ignores lines that describe no pilot, such as a login banner.
    [[nodiscard]] std::vector<message::ListedPilot> read_list(std::string_view output) const;
    [[nodiscard]] std::string submit(std::int64_t pilot, const std::string& order) const;
    [[nodiscard]] std::string cancel(std::span<const std::string> batch_ids) const;
    // This script prints each pilot's last lines, prefixed with its name, and removes its files.
    [[nodiscard]] std::string collect(std::span<const std::int64_t> pilots) const;
    [[nodiscard]] std::string last_lines_in(std::string_view output, std::int64_t pilot) const;

private:
    [[nodiscard]] SiteKind kind() const { return round_.settings.kind.value(); }
    [[nodiscard]] std::string name_of(std::int64_t pilot) const;
    [[nodiscard]] std::string wrapped(const std::string& body) const;
    [[nodiscard]] std::string rmgr_command(std::string_view command) const;
    [[nodiscard]] bool sends_program() const;
    [[nodiscard]] std::string submit_command(const std::string& name) const;
    [[nodiscard]] std::string condor_description(const std::string& name) const;

    SubmitterRun round_;
    std::string program_;
};

}  // namespace rmgr
