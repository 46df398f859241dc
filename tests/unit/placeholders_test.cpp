#include "core/placeholders/placeholders.hpp"

#include "core/placeholders/command_expansion.hpp"
#include "core/placeholders/file_expansion.hpp"
#include "core/placeholders/parameters.hpp"
#include "tests/unit/support.hpp"

namespace rmgr {
namespace {

using Words = std::vector<std::string>;

JobSpec array_of(Words command, Words columns) {
    return {.command = std::move(command),
            .cwd = "/work",
            .array = "1",
            .parameters = {.column_names = std::move(columns), .row_count = 1}};
}

Words expanded(const JobSpec& spec, const Words& values) {
    Words command;
    Words variables;
    expand_command(spec, 7, values, command, variables);
    return command;
}

std::string rewritten(const std::string& line) {
    JobSpec spec = array_of({"bash", "-c", line}, {"v"});
    spec.shell = true;
    return expanded(spec, {"value"}).at(2);
}

TEST_CASE("only the names of an array expand, and values are not expanded again") {
    JobSpec spec =
        array_of({"{a}-{task}", "{{a}}", "${a}", "{b}", "{}", "{ a }", "{x{a}}", "{sample_id}"},
                 {"a", "Sample ID"});
    CHECK(expanded(spec, {"{task}", "s"}) ==
          Words{"{task}-7", "{a}", "${a}", "{b}", "{}", "{ a }", "{x{task}}", "s"});
    spec.array.reset();
    CHECK(expanded(spec, {"1", "2"}) == spec.command);
}

TEST_CASE("a column hides the task's number") {
    CHECK(expanded(array_of({"{task}"}, {"Task"}), {"train"}) == Words{"train"});
}

TEST_CASE("a line that the command does not place comes last") {
    CHECK(expanded(array_of({"gzip", "{{}}"}, {""}), {"a"}) == Words{"gzip", "{}", "a"});
    CHECK(expanded(array_of({"cp", "{}", "x"}, {""}), {"a"}) == Words{"cp", "a", "x"});
    JobSpec reading = array_of({"wc"}, {""});
    reading.input = "{}";
    CHECK(expanded(reading, {"a"}) == Words{"wc"});
}

TEST_CASE("positions run through the grid first, and its last name fastest") {
    const JobSpec spec{.array = "1-12", .parameters = {{"c"}, 2, {"a=1,2", "b=x, y,z"}}};
    check_parameters(spec);
    const Words row{"r"};
    CHECK(task_values(spec, 2, row) == Words{"r", "1", "y"});
    CHECK(task_values(spec, 4, row) == Words{"r", "2", "x"});
    CHECK(task_values(spec, 12, row) == Words{"r", "2", "z"});
    CHECK(row_of(spec, 6) == 1);
    CHECK(row_of(spec, 7) == 2);
    CHECK(row_of({.array = "1-9"}, 7) == 0);
}

TEST_CASE("parameters that do not make the array are refused") {
    const auto problem = [](Parameters parameters) {
        return error_of([&] { check_parameters({.array = "1-2", .parameters = parameters}); });
    };
    CHECK(problem({{"a"}, 2, {}}).empty());
    CHECK(problem({{"a"}, 3, {}}) == Mentions{"do not match"});
    CHECK(problem({{"a"}, 1, {"A=1,2"}}) == Mentions{"'A' names two values"});
    CHECK(problem({{"a}"}, 2, {}}) == Mentions{"no braces"});
    CHECK(problem({{}, 0, {"1,2"}}) == Mentions{"rate=0.1,0.01"});
    CHECK(problem({{"a"}, std::int64_t{1} << 62, {"b=1,2,3,4"}}) ==
          Mentions{"the limit is 100000000"});
}

TEST_CASE("a shell line refers to variables") {
    CHECK(rewritten(R"x(a {v} "b {v}" "$(c {v})")x") ==
          R"x(a "${RM_VALUE_1}" "b ${RM_VALUE_1}" "$(c "${RM_VALUE_1}")")x");
    CHECK(rewritten("echo $(({task} + 1))") == "echo $((${RM_TASK_ID} + 1))");
    CHECK(rewritten(R"x("$(case a in a) b {v};; esac)")x") ==
          R"x("$(case a in a) b "${RM_VALUE_1}";; esac)")x");
    CHECK(rewritten("echo '{{v}}'") == "echo '{v}'");
    for (const char* same :
         {R"(a \{v} ${v} '${v}' # it's {v})", "awk '{print}' {1,2}", "a 'open", "a \\", "<<'"}) {
        CHECK(rewritten(same) == same);
    }
}

TEST_CASE("a placeholder is refused where a value would not stay one word of text") {
    const auto problem = [](const std::string& line) { return error_of([&] { rewritten(line); }); };
    CHECK(problem("echo '{v}'") == Mentions{"{v} cannot be used inside single quotes"});
    CHECK(problem(R"x(echo "$(echo '{task}')")x") == Mentions{"single quotes"});
    CHECK(problem("cat <<'E'\n{v}\nE") == Mentions{"here-document"});
    CHECK(problem("echo ${x:-{v}}") == Mentions{"inside ${...}"});
    for (const char* line : {"echo $(({v}))", "(( {v} ))", "echo $(( (1) + $(echo {v}) ))"}) {
        CHECK(problem(line) == Mentions{"expression"});
    }
    for (const char* line : {R"(echo `echo \"{v}\"`)", "echo $[{v}]"}) {
        CHECK(problem(line) == Mentions{"unclear"});
    }
    std::string nested;
    for (int depth = 0; depth < 50'000; ++depth) nested += "$(";
    CHECK(problem(nested + " {v}") == Mentions{"unclear"});
}

TEST_CASE("a value cannot lead a log out of the folder that is named") {
    const JobSpec spec = array_of({"x"}, {""});
    const auto path = [&](const char* pattern, FileUse use, const char* value) {
        return expand_file(pattern, use, spec, 12, 3, Words{value});
    };
    CHECK(path("logs/{}.{id}.{task}", FileUse::log, "../a/b") == "/work/logs/.._a_b.12.3");
    CHECK(path("logs/{}/out", FileUse::log, "..") == "/work/logs/_/out");
    CHECK(path("{}/out", FileUse::log, "") == "/work/_/out");
    CHECK(path("{}.log", FileUse::log, "/data/a") == "/data/a.log");
    CHECK(path("in/{}", FileUse::input, "a/b") == "/work/in/a/b");
}

}  // namespace
TEST_CASE("a path knows its run, pads numbers, and can hold any text") {
    JobSpec spec = array_of({"true"}, {});
    spec.array = "4-8:2";
    spec.serials = true;
    const auto path = [&](std::string_view pattern) {
        return expand_file(pattern, FileUse::log, spec, 10, 8, {}, {"box", 3});
    };
    CHECK(path("{id}-{serial}-{task:3}-{node}-{restarts}-{name:3}") ==
          "/work/10-13-008-box-2-{name:3}");
    for (const std::string text : {"{id}", "{task:3}", "{other}"})
        CHECK(path(literal_path(text, spec)) == "/work/" + text);
}

}  // namespace rmgr
