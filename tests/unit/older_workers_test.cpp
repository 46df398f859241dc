#include "core/control/launch/older_workers.hpp"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <cstdlib>

#include "core/base/text.hpp"
#include "tests/unit/scratch_folder.hpp"

namespace rmgr {
namespace {

// Runs only the command and its environment, as such a worker does. Ends with the exit code.
std::string output_of(const ScratchFolder& folder, Launch launch, const ScriptInvocation* script) {
    control::adapt_to_older_worker(launch, script);
    folder.write("run", fmt::format("cd \"${{0%/*}}\"; env {} {} > out 2>&1; echo $? >> out",
                                    script != nullptr ? shell_line(script->variables) : "",
                                    shell_line(launch.command)));
    // NOLINTNEXTLINE(cert-env33-c, concurrency-mt-unsafe, bugprone-command-processor)
    REQUIRE(std::system(("bash " + shell_word((folder.root / "run").string())).c_str()) == 0);
    return read_file(folder.root / "out").value();
}

}  // namespace

TEST_CASE("an older worker runs the submitted text of a script") {
    const ScratchFolder folder;
    const std::string text =
        "#!/bin/bash\n" + std::string(130 * kib, '#') + "\necho $0 $RM_SCRIPT_0";
    const ScriptInvocation script = invocation_of({.text = text}, {"./job"});
    CHECK(output_of(folder, {.command = script.words}, &script) == "./job\n0\n");
}

TEST_CASE("an older worker runs a script that needs a file only if that is unchanged") {
    const ScratchFolder folder;
    const Launch launch{.command = {"bash", "--posix", "job"}};
    const ScriptInvocation script{{"2", "job"}, script_variables("echo old\n"), true};
    folder.write("job", "echo old\n");
    CHECK(output_of(folder, launch, &script) == "old\n0\n");
    folder.write("job", "echo new\n");
    CHECK(output_of(folder, launch, &script).ends_with("upgrade it\n126\n"));
}

TEST_CASE("an older worker fails a pipeline whose first stage fails") {
    const ScratchFolder folder;
    const Launch launch{.command = {"bash", "-c", "false | cat"}, .bash_line = true};
    CHECK(output_of(folder, launch, nullptr).ends_with("\n1\n"));
}

}  // namespace rmgr
