#include "exec/job/cleanup.hpp"

#include <doctest/doctest.h>

#include <array>
#include <future>

#include "tests/unit/scratch_folder.hpp"

namespace rmgr {

TEST_CASE("several who remove one tree at once all succeed") {
    const ScratchFolder scratch;
    const std::string tree = scratch.root / "tree";
    scratch.write("tree/0", "");
    // Enough to take each of them several turns on a busy CPU.
    for (int name = 1; name < 20'000; ++name)
        std::filesystem::create_hard_link(tree + "/0", tree + '/' + std::to_string(name));
    std::array<std::future<bool>, 4> removers;
    for (auto& remover : removers) remover = std::async(std::launch::async, remove_tree, tree);
    for (auto& remover : removers) CHECK(remover.get());
    CHECK(!std::filesystem::exists(tree));
}

}  // namespace rmgr
