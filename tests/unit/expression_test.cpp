#include "core/base/expression.hpp"

#include "core/pool/constraints.hpp"
#include "tests/sim/dice.hpp"
#include "tests/unit/support.hpp"

namespace rmgr {
namespace {

Attributes sample() {
    return {{"arch", std::string{"x86_64"}},
            {"cpus", 8.0},
            {"gpu_memory", 8.0 * gib},
            {"features", std::vector<Value>{std::string{"avx2"}, std::string{"sse4_2"}}}};
}

std::string value_of(std::string_view text, const Attributes& attributes = sample()) {
    return Expression{text}.evaluate(attributes).text();
}

std::string complaint(std::string_view text) {
    return error_of([&] { static_cast<void>(Expression{text}); });
}

std::string repeated(std::string_view text, int count) {
    std::string all;
    while (count-- > 0) all += text;
    return all;
}

}  // namespace

TEST_CASE("an expression's operators bind as in C") {
    CHECK(value_of("1 + 2 * 3") == "7");
    CHECK(value_of("(1 + 2) * 3") == "9");
    CHECK(value_of("10 - 4 - 3") == "3");
    CHECK(value_of("20 / 8 % 2") == "0.5");
    CHECK(value_of("-cpus - -2") == "-6");
    CHECK(value_of("1 < 2 == 3 >= 3") == "true");
    CHECK(value_of("true || false && false") == "true");
    CHECK(value_of("!false && false") == "false");
    CHECK(value_of("1 + 1 in [2] == true") == "true");
    CHECK(value_of("false ? 1 : false ? 2 : 3") == "3");
    CHECK(value_of("cpus > 4 || false ? max(1, 2) : min(1, 2)") == "2");
    CHECK(value_of("[1<1, 1<=1, 1==1, 1!=1, 1>=1, 1>1]") ==
          "[false, true, true, false, true, false]");
    CHECK(value_of("[1<2, 1<=2, 1==2, 1!=2, 1>=2, 1>2]") ==
          "[true, true, false, true, false, false]");
}

TEST_CASE("an expression counts sizes in bytes and durations in seconds") {
    CHECK(value_of("[16G, 1.5k, 2MiB, 10M]") == "[17179869184, 1536, 2097152, 10485760]");
    CHECK(value_of("[10m, 2h30m, 1d, 500ms]") == "[600, 9000, 86400, 0.5]");
    CHECK(value_of("[.5, 1e3]") == "[0.5, 1000]");
}

TEST_CASE("an expression ignores case in names and in text") {
    CHECK(value_of(R"(ARCH == "X86_64")") == "true");
    CHECK(value_of("'AVX2' IN features") == "true");
    CHECK(value_of("'avx' in features") == "false");  // an item is matched whole
    CHECK(value_of("contains(arch, 'X86')") == "true");
    CHECK(value_of(R"("a\"b" == 'A"B')") == "true");
    CHECK(Expression{"inner in Index"}.names() == std::vector<std::string>{"inner", "index"});
}

TEST_CASE("what is undefined spreads, unless the other side settles it") {
    for (const std::string text : {"x", "x == x", "x != 1", "!x", "-x", "x + 1", "x && true",
                                   "x || false", "x ? 1 : 2", "x in [1]", "1 in x", "min(x, 1)",
                                   "arch > 1", "arch + arch", "1 / 0", "1 % 0", "cpus && true"}) {
        CAPTURE(text);
        CHECK(value_of(text) == "undefined");
        CHECK_FALSE(Expression{text}.holds(sample()));
        CHECK(Expression{text}.rank(sample()) == 0);
    }
    CHECK(value_of("[x && false, false && x, x || true, true || x]") ==
          "[false, false, true, true]");
    CHECK(value_of("[defined(x), defined(cpus), defined(undefined)]") == "[false, true, false]");
    CHECK(Expression{"cpus + 10 * (arch == 'x86_64')"}.rank(sample()) == 18);
    CHECK(Expression{"cpus > 1"}.rank(sample()) == 1);
}

TEST_CASE("an objection is the first clause at fault, with what it saw") {
    const auto objection = [](std::string_view text) {
        return Expression{text}.objection(sample());
    };
    CHECK(objection(R"(arch == "x86_64" && gpu_memory >= 16G && cpus > 9)") ==
          "gpu_memory >= 16G (gpu_memory is 8G)");
    CHECK(objection("true && (cpus > 1 && (arch == 'arm' || cpus < 2 || cpus > 9))") ==
          "arch == 'arm' || cpus < 2 || cpus > 9 (arch is 'x86_64', cpus is 8)");
    CHECK(objection(" (rack + 1) > 2 && false") == "(rack + 1) > 2 (rack is undefined)");
    CHECK(objection("'neon' in features") == "'neon' in features (features is ['avx2', 'sse4_2'])");
    CHECK(objection("1 >\n2") == "1 >\\n2");
    CHECK(value_of("[1, 2, 3, 4, 5, 6, 7, 8, 9]") == "a list of 9");
}

TEST_CASE("a malformed expression is refused with its place and a remedy") {
    CHECK(complaint("arch = 'x'") == "the expression has a single =, at '= 'x''; compare with ==");
    CHECK(complaint("a and b") ==
          "the expression has unexpected text, at 'and b'; join its parts with && or ||");
    CHECK(complaint("(a") == "the expression is missing a ), at its end; check its brackets");
    CHECK(complaint("a == 'b") ==
          "the expression has a quote that is not closed, at ''b'; close it");
    CHECK(complaint("") == Mentions{"is missing a value, at its end"});
    CHECK(complaint("[1, ]") == Mentions{"is missing a value, at ']'"});
    CHECK(complaint("a ? b") == Mentions{"is missing a :, at its end"});
    CHECK(complaint("1 + min(1, 2, 3)") ==
          Mentions{"or passes the wrong number of arguments, at 'min(1, 2, 3)'"});
    CHECK(complaint("memory > 16Q") == "'16Q' is not a size; write it like 512M, 1.5G or 4GiB");
}

TEST_CASE("an expression is limited in length and in depth") {
    const std::string longest = repeated("1+", 2047) + "1 ";
    CHECK(value_of(longest) == "2048");
    CHECK(complaint(longest + ' ') == "the expression is 4097 bytes long; the limit is 4096");
    for (const auto& [open, close] : std::map<std::string, std::string>{
             {"(", ")"}, {"[", "]"}, {"!", ""}, {"-", ""}, {"defined(", ")"}, {"a?b:", ""}}) {
        INFO(std::string{open});
        CHECK(complaint(repeated(open, 31) + 'a' + repeated(close, 31)).empty());
        CHECK(complaint(repeated(open, 32) + 'a' + repeated(close, 32)) ==
              Mentions{"is nested too deeply"});
    }
}

TEST_CASE("any row of tokens is refused, or means the same in brackets") {
    const std::vector<std::string> tokens{"cpus", "arch", "x", "1", "2G", "'a'", "true", "(", ")",
                                          "[",    "]",    "!", "-", "&&", "||",  "==",   "in"};
    sim::Dice dice{1};
    int accepted = 0;
    for (int round = 0; round < 5000; ++round) {
        std::string text;
        for (auto count = dice.pick(1, 5); count > 0; --count)
            text += tokens[static_cast<std::size_t>(dice.pick(0, std::ssize(tokens) - 1))] + ' ';
        if (!complaint(text).empty()) continue;
        ++accepted;
        CAPTURE(text);
        REQUIRE(value_of('(' + text + ')') == value_of(text));
    }
    CHECK(accepted > 400);
}

TEST_CASE("a machine's attributes are its hardware, its traits and its labels") {
    Machine machine{.name = "box", .cpus = 4, .memory = gib};
    machine.traits = {.site = "lab",
                      .os = "linux",
                      .arch = "arm",
                      .features = {"neon"},
                      .labels = {"fast", "Rack = 12", "room=3b", "cpus=99", "kind=inf"},
                      .load = 0.5};
    const auto shown = [&](std::string_view text) {
        return value_of(text, attributes_of(machine));
    };
    CHECK(shown("[name, site, os, arch, features]") == "['box', 'lab', 'linux', 'arm', ['neon']]");
    CHECK(shown("[cpus, memory, load, gpus, gpu_memory]") == "[4, 1073741824, 0.5, 0, undefined]");
    CHECK(shown("[rack, room, kind, 'fast' in labels]") == "[12, '3b', 'inf', true]");

    machine.topology.gpus = {{.model = "large", .memory = 2 * kib},
                             {.model = "small", .memory = kib}};
    CHECK(shown("[gpus, gpu_model, gpu_memory]") == "[2, 'small', 1024]");
}

TEST_CASE("a job's attributes are its owner and its request") {
    const std::string all = "[user, queue, account, cpus, memory, gpus, nodes, time]";
    CHECK(value_of(all, attributes_of({}, {.user = "ann"})) ==
          "['ann', 'default', '', 1, 0, 0, 1, undefined]");
    Request request{.cpus = 2, .memory = kib, .time_limit = std::chrono::minutes{1}};
    request.gpus = 3;
    request.node_count = 4;
    CHECK(value_of(all, attributes_of(request, {"q", "ann", "lab"})) ==
          "['ann', 'q', 'lab', 2, 1024, 3, 4, 60]");
}

TEST_CASE("the operators and functions of ClassAds") {
    CHECK(value_of("[gone =?= undefined, 'a' is 'A', 1 =!= undefined, 1 isnt 1]") ==
          "[true, false, true, false]");
    CHECK(value_of("[floor(-1.5), ceiling(1.2), round(2.5), int('7.9'), quantize(5, 4)]") ==
          "[-2, 2, 2, 7, 8]");
    CHECK(value_of("[size(features), max({1, 3}), pow(2, 3), ifThenElse(isUndefined(x), 1, 2)]") ==
          "[2, 3, 8, 1]");
    CHECK(value_of("strcat(toLower('A'), cpus)") == "'a8'");
    CHECK(value_of("[stringListMember('b', 'a, B'), stringListIMember('b', 'a, B')]") ==
          "[false, true]");
}

TEST_CASE("division is whole only where that is asked for, and no number is real") {
    const auto whole = [](std::string_view text) {
        return Expression{text, Expression::Numbers::integers}.evaluate({}).text();
    };
    CHECK(value_of("7 / 2") == "3.5");
    CHECK(whole("[7 / 2, 7.0 / 2, real(7) / 2, floor(7.5) / 2, 1 / 0]") ==
          "[3, 3.5, 3.5, 3, undefined]");
}

TEST_CASE("a pattern is simple, or refused") {
    CHECK(value_of("[regexp('^x.*64$', arch), regexp('arm|86_.4', arch), regexp('', '')]") ==
          "[true, true, true]");
    CHECK(value_of("[regexp('^86', arch), regexp('86$', arch), regexp('^x86$', arch)]") ==
          "[false, false, false]");
    CHECK(complaint("regexp('(a*)*', arch)").find("not simple") != std::string::npos);
}

}  // namespace rmgr
