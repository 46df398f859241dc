#include "core/config/config.hpp"

#include "cmd/api/config/config_file.hpp"
#include "cmd/io/json.hpp"
#include "tests/unit/support.hpp"

namespace rmgr {
namespace {

std::string complaint(std::string_view text) {
    return error_of([&] { parse_config(text, "c.toml"); });
}

}  // namespace

TEST_CASE("a config is read as editors save it, and written so that it reads back") {
    const Config config = parse_config(
        "\xef\xbb\xbf[resources]\r\ncpus = 0\r\nmemory = \"1025m\"\r\n\r\n[limits]\r\ngrace = "
        "\"1h1s\"\r\n",
        "c.toml");
    CHECK(config.resources.cpus == 0);
    CHECK(config.resources.memory == 1025 * mib);
    CHECK(config.limits.grace == std::chrono::seconds{3601});
    CHECK(to_json(parse_config(to_toml(config), "")) == to_json(config));
    CHECK(to_json(parse_config(to_toml({}), "")) == to_json(Config{}));
}

TEST_CASE("declared cards and limits that are off read back") {
    const Config config = parse_config(
        "[[resources.gpus]]\nid = 0\nmake = 'AMD'\nmodel = 'a \"b\"'\nnuma = 1\n"
        "[[resources.gpus]]\nid = 'x'\nmake = 'other'\n"
        "[history]\nmax_age = 0\nmax_logs = 0\nmax_jobs = 5000000\n",
        "c.toml");
    REQUIRE(config.resources.gpus.size() == 2);
    CHECK(config.resources.gpus[0].id == "0");
    CHECK(config.resources.gpus[0].make == GpuMake::amd);
    CHECK(config.history.max_age == Duration{});
    CHECK(config.history.max_logs == 0);
    CHECK(to_json(parse_config(to_toml(config), "")) == to_json(config));
}

TEST_CASE("queues, accounts and weights read back") {
    const Config config = parse_config(
        "[scheduler]\npolicy = 'Hybrid'\ndefault_queue = 'a.b'\n"
        "[fair_share]\nweights = { 'first.last' = 2 }\n"
        "[queues.'a.b']\npriority = -5\nmax_time = 0\nusers = ['@lab']\npreempt = 'pause'\n"
        "preempt_signal = 'usr1'\ndiscount = 1\n[accounts.x]\nweight = 3\n",
        "c.toml");
    const QueueSettings& queue = config.policies.queues.at("a.b");
    CHECK(queue.priority == -5);
    CHECK(!queue.max_time);
    CHECK(queue.discount == 1);
    CHECK(to_json(parse_config(to_toml(config), "")) == to_json(config));
}

TEST_CASE("settings that contradict each other are named by their line") {
    CHECK(complaint("[queues.q]\nmax_time = '1h'\ndefault_time = '2h'") ==
          Mentions{"line 3: default_time is longer than max_time"});
    CHECK(complaint("\n[scheduler]\ndefault_queue = 'q'") ==
          Mentions{"line 3: scheduler.default_queue"});
    CHECK(complaint("[queues.q]\ndiscount = 50") == Mentions{"from 0 to 1"});
    CHECK(complaint("[queues]\npriority = 1") == Mentions{"[queues.NAME]"});
    CHECK(complaint("[queues.'a b']") == Mentions{"cannot be a name"});
    CHECK(complaint("[accounts.x]\nweight = 0") == Mentions{"from 1 to"});
}

TEST_CASE("a card that is declared wrongly is named by its line") {
    const std::string card = "[[resources.gpus]]\nid = '0'\nmake = 'amd'\n";
    CHECK(complaint(card + card) == Mentions{"line 4: two cards have the id '0'"});
    CHECK(complaint(card + "modle = 'x'") == Mentions{"did you mean 'model'?"});
    CHECK(complaint(card + "memry = '1G'") == Mentions{"did you mean 'memory'?"});
    CHECK(complaint("[[resources.gpus]]\nid = '0'") == Mentions{"has no make"});
    CHECK(complaint("[[resources.gpus]]\nid = '0,1'") == Mentions{"without commas"});
    CHECK(complaint("[resources]\ngpus = 2") == Mentions{"[[resources.gpus]]"});
}

TEST_CASE("a config error names the line and the remedy") {
    CHECK(complaint("[resources]\n\ncpu_s = 2") ==
          "c.toml, line 3: unknown key 'resources.cpu_s'; did you mean 'cpus'?");
    CHECK(complaint("cpus = 2") == Mentions{"did you mean 'cpus' under [resources]?"});
    CHECK(complaint("[resource]") == Mentions{"did you mean 'resources'?"});
    CHECK(complaint("[resources]\nmemory = 16") ==
          Mentions{"line 2: memory: the size '16' has no unit"});
    CHECK(complaint("[resources]\ncpus = -1") == Mentions{"from 0 to"});
    CHECK(complaint("[resources]\nmemory = 16G") == Mentions{"c.toml, line 2: "});
    CHECK(complaint("resources = 1") == Mentions{"must be a table"});
    CHECK(complaint("[scheduler]\npolicy = \"lottery\"") == Mentions{"choose from fcfs"});
}

}  // namespace rmgr
