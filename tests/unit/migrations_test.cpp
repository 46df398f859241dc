#include "store/file/migrations.hpp"

#include "store/file/database.hpp"
#include "tests/unit/scratch_folder.hpp"
#include "tests/unit/support.hpp"

namespace rmgr {
namespace {

struct FirstFormat {
    FirstFormat() {
        database.run_script(
            "CREATE TABLE sums (total); INSERT INTO sums VALUES (1); PRAGMA user_version = 1");
    }
    auto version() { return database.value<std::int64_t>("PRAGMA user_version"); }
    auto total() { return database.value<std::int64_t>("SELECT total FROM sums"); }

    ScratchFolder folder;
    Database database{folder.root / "old.db", Database::Access::create};
};

constexpr std::string_view add_two = "UPDATE sums SET total = total + 2";
constexpr std::string_view times_ten = "UPDATE sums SET total = total * 10";

TEST_CASE_FIXTURE(FirstFormat, "each migration runs once, and in order") {
    const std::array scripts{add_two, times_ten, add_two};
    migrate(database, std::span{scripts}.first(1));
    CHECK(version() == 2);
    migrate(database, scripts);
    migrate(database, scripts);
    CHECK(version() == 4);
    CHECK(total() == 32);
    CHECK_FALSE(database.in_transaction());
}

TEST_CASE_FIXTURE(FirstFormat, "a migration that fails leaves the database to the old version") {
    const std::array<std::string_view, 2> scripts{add_two, "UPDATE missing SET total = 0"};
    CHECK(error_of([&] { migrate(database, scripts); }) == Mentions{"missing"});
    CHECK(version() == 1);
    CHECK(total() == 1);
}

}  // namespace
}  // namespace rmgr
