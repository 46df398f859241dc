// What a machine brings to a pool: its token, its name and its settings.
#include "cmd/api/instance/join_token.hpp"
#include "core/config/node_settings.hpp"
#include "tests/unit/scratch_folder.hpp"
#include "tests/unit/support.hpp"

namespace rmgr {
namespace {

struct TokenFile : ScratchFolder {
    [[nodiscard]] std::string read_back(const std::string& content) const {
        write("given", content);
        std::string text;
        const std::string error = error_of([&] { text = JoinToken::read(root / "given").text(); });
        return text + error;
    }

    JoinToken token{std::string(64, 'a'), std::string(32, '1')};
};

// Of one day, the full hours that are offered.
std::string offered(const std::vector<std::string>& hours, int day) {
    std::string marks;
    for (int hour = 0; hour < 24; ++hour)
        marks += OfferRules{.hours = hours}.within_hours(day, hour * 60) ? '#' : '.';
    return marks;
}

}  // namespace

TEST_CASE_FIXTURE(TokenFile, "a token survives mail and editors") {
    const std::string text = "rmgr1." + token.public_key + '.' + token.secret;
    CHECK(token.text() == text);
    CHECK(read_back(text) == text);
    CHECK(read_back(" \"RMGR" + text.substr(4, 60) + "\r\n" + text.substr(64) + "\"\n") == text);
    std::string wide = "\xff\xfe";
    for (const char letter : text) wide += {letter, '\0'};
    CHECK(read_back(wide) == text);
}

TEST_CASE_FIXTURE(TokenFile, "a damaged token is refused, and never shown") {
    const std::string text = token.text();
    for (const std::string& damaged : {std::string{}, text.substr(0, 102), text + '1', text + text,
                                       "rmgr2" + text.substr(5), text.substr(0, 102) + 'g'}) {
        CHECK(read_back(damaged) == (root / "given").string() +
                                        " holds no whole token; it must have only what 'rmgr token "
                                        "create' printed, which starts with rmgr1.");
    }
    CHECK(
        error_of([&] { JoinToken::read(text); }) ==
        "--token-file was given the token itself; put it in a file, or pipe it to --token-file -");
}

TEST_CASE_FIXTURE(TokenFile, "a worker keeps its token to itself") {
    const Instance worker{.state = root};
    CHECK(error_of([&] { JoinToken::load(worker); }) == Mentions{"so it needs a token"});
    CHECK_FALSE(is_joined_worker(worker));
    CHECK(token.save(worker));
    CHECK_FALSE(token.save(worker));
    CHECK(JoinToken::load(worker).text() == token.text());
    CHECK(is_joined_worker(worker));
    CHECK(std::filesystem::status(root / "token").permissions() == std::filesystem::perms{0600});
}

TEST_CASE("a node's name is safe in a list, a path and a command line") {
    for (const std::string& name : {std::string{"Lab-1.x_y"}, std::string(64, 'a')})
        CHECK(error_of([&] { check_node_name(name); }).empty());
    for (const std::string name : {"", "-a", "..", "a,b", "a/b", "a b"})
        CHECK(error_of([&] { check_node_name(name); }) == Mentions{"cannot be a node's name"});
    CHECK(error_of([] { check_node_name(std::string(65, 'a')); }) == Mentions{"up to 64"});
}

TEST_CASE("a machine is offered in any of its hours, and all through its days") {
    CHECK(offered({}, 1) == "########################");
    CHECK(offered({"18:00-08:00"}, 1) == "########..........######");
    CHECK(offered({"0:00 - 2:00", "22:00-24:00"}, 1) == "##....................##");
    CHECK(offered({"00:00-24:00"}, 1) == "########################");
    CHECK(offered({"12:00-13:00", "Sat", "sunday"}, 5) == "............#...........");
    CHECK(offered({"12:00-13:00", "Sat", "sunday"}, 6) == "########################");
    CHECK(offered({"12:00-13:00", "Sat", "sunday"}, 0) == "########################");
    const OfferRules rules{.hours = {"00:30-00:45"}};
    for (int minute = 29; minute <= 45; ++minute)
        CHECK(rules.within_hours(1, minute) == (minute != 29 && minute != 45));
}

TEST_CASE("malformed hours and worker settings are named") {
    CHECK_FALSE(OfferRules{.hours = {"18:00-08:00", "sat"}}.fault());
    for (const std::string entry : {"", "18-08", "18:00", "8:00-8:00", "8:60-9:00", "8:00-24:01",
                                    "1:00-2:00-3:00", "sa", "mon-fri"}) {
        CHECK(OfferRules{.hours = {"sun", entry}}.fault().value_or(ConfigProblem{}).problem ==
              "has '" + entry + "'");
    }
    CHECK_FALSE(WorkerSettings{.accept = "user == 'ann'", .shared = {"/data"}}.fault());
    CHECK(WorkerSettings{.site = "a,b"}.fault().value().key == "site");
    CHECK(WorkerSettings{.shared = {"data"}}.fault().value().key == "shared");
    CHECK(WorkerSettings{.accept = "a = 1"}.fault().value().problem ==
          "is wrong: the expression has a single =, at '= 1'");
}

}  // namespace rmgr
