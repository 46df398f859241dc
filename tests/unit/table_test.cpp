#include "cmd/cli/output/table.hpp"

#include <doctest/doctest.h>

namespace rmgr::cli {
namespace {

Table jobs_table(Screen screen) {
    return {{{"ID", Column::Kind::number}, {"NAME", Column::Kind::prose}, {"STATE"}}, screen};
}

TEST_CASE("columns line up, numbers to the right, with no blanks at the end of a line") {
    Table table = jobs_table({});
    table.add({{"9"}, {"compress"}, {"held"}});
    table.add({{"100"}, {"a"}, {""}});
    CHECK(table.render() ==
          " ID  NAME      STATE\n"
          "  9  compress  held\n"
          "100  a\n");
}

TEST_CASE("a table with no rows has no headings") {
    Table table = jobs_table({});
    CHECK(table.render().empty());
    CHECK(table.empty());
}

TEST_CASE("a later batch keeps the widths and does not repeat the headings") {
    Table table = jobs_table({});
    table.add({{"1"}, {"compress"}, {"held"}});
    table.render();
    table.add({{"2"}, {"a"}, {"held"}});
    CHECK(table.render() == " 2  a         held\n");
    CHECK_FALSE(table.empty());
}

TEST_CASE("wide characters take two cells and combining ones none") {
    CHECK(display_width("日本") == 4);
    CHECK(display_width("e\xcc\x81") == 1);
    Table table = jobs_table({});
    table.add({{"1"}, {"日本語"}, {"held"}});
    CHECK(table.render() == "ID  NAME    STATE\n 1  日本語  held\n");
}

TEST_CASE("only prose is cut to fit a terminal, and never inside a character") {
    Table table = jobs_table({.width = 25});
    table.add({{"1"}, {"a-rather-long-name"}, {"succeeded"}});
    table.add({{"2"}, {"日本語日本語日本語"}, {"held"}});
    CHECK(table.render() ==
          "ID  NAME        STATE\n"
          " 1  a-rathe...  succeeded\n"
          " 2  日本語...   held\n");
}

TEST_CASE("colour takes no room") {
    Table table{{{"A"}, {"B"}}, {.colour = true}};
    table.add({{"bad", Colour::red}, {"x"}});
    CHECK(table.render() == "\x1b[1mA\x1b[0m    \x1b[1mB\x1b[0m\n\x1b[31mbad\x1b[0m  x\n");
}

}  // namespace
}  // namespace rmgr::cli
