// Any bytes, as a list, a table, a trace, a token or a config, are either read or refused.
#include <algorithm>

#include "cmd/api/config/config_file.hpp"
#include "cmd/api/config/editing.hpp"
#include "cmd/api/instance/join_token.hpp"
#include "cmd/api/rows/rows.hpp"
#include "cmd/cli/simulate/swf.hpp"
#include "core/config/config.hpp"
#include "tests/fuzz/fuzzing.hpp"

void fuzz(const std::string& input) {
    using namespace rmgr;
    for (const auto read : {read_list, read_table}) {
        is_accepted([&] {
            const TaskRows rows = read({"rows", input});
            require(std::ranges::count(rows.values, '\0') ==
                    rows.count * std::ssize(rows.column_names));
        });
    }
    const MemoryFile file{input};
    is_accepted([&] { cli::read_swf(file.path, {}); });
    is_accepted([&] { JoinToken::read(file.path); });
    if (Config config; is_accepted([&] { config = parse_config(input, "config.toml"); }))
        parse_config(to_toml(config), "config.toml");
    is_accepted([&] { with_setting(input, "config.toml", "queues.short.max_time", "2h"); });
    is_accepted([&] { with_setting(input, "config.toml", "queues.short", std::nullopt); });
    is_accepted([&] { with_setting("", "config.toml", input, input); });
    is_accepted([&] { with_setting("", "config.toml", "queues.a.users", input); });
}
