#include "cmd/api/rows/rows.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "tests/unit/support.hpp"

namespace rmgr::cli {
namespace {

using namespace std::string_literals;

std::string shown(TaskRows rows) {
    std::ranges::replace(rows.values, '\0', '|');
    return join(rows.column_names, "|") + " = " + rows.values;
}

std::string table(const std::string& bytes) {
    return shown(read_table({"t.csv", bytes}));
}

std::string problem(const std::string& bytes) {
    return error_of([&] { table(bytes); });
}

TEST_CASE("a table is the same however it was saved") {
    for (const std::string& bytes : {
             "a,b\n1,é\n2,x y\n"s,
             "a,b\n1,é\n2,x y"s,
             "\xef\xbb\xbf\"a\",\"b\"\r\n\"1\",\"é\"\r\n\"2\",\"x y\"\r\n"s,
             "a;b\r1;é\r2;x y\r"s,
             "a\tb\r\r\n1\té\r\r\n2\tx y\r\r\n"s,
             "sep=|\na|b\n1|é\n2|x y\n"s,
             "\n;;\na;b;\n;;\n1;é;\n\n2;x y;\n;;\n"s,
             " a\xc2\xa0, b \n1, é\n 2 , \"x y\" \n"s,
             ",a,b\n0,1,é\n1,2,x y\n"s,
             "a,,b,,\n1,,é\n2,,x y,,\n"s,
             "\xfe\xff\0a\0,\0b\0\n\0\x31\0,\0\xe9\0\n\0\x32\0,\0x\0 \0y"s,
         }) {
        CAPTURE(printable(bytes));
        CHECK(table(bytes) == "a|b = 1|é|2|x y|");
    }
}

TEST_CASE("values keep what is quoted, and what is not the separator") {
    CHECK(table("a,b\r\n\" x,\"\"y\"\"\r\nz\",\r\n") == "a|b =  x,\"y\"\nz||");
    CHECK(table("a;b\n0,5;007\n") == "a|b = 0,5|007|");
    CHECK(table("a\tb\n\t1\n") == "a|b = |1|");
    CHECK(table("size, mm;b\n1;2\n") == "size, mm|b = 1|2|");
    CHECK(table("a\n\"1,2\"\n3\n") == "a = 1,2|3|");
}

TEST_CASE("a table that could be misread is refused with the line and the cause") {
    CHECK(problem("a,b\n\"1\n1\",2\n\n3\n") == Mentions{"t.csv, line 5: this row has 1 value"});
    CHECK(problem("a,b\n1,2,3\n") == Mentions{"line 2: this row has 3 values"});
    CHECK(problem("a,b, A\n1,2,3\n") == Mentions{"line 1: two columns are named 'A'"});
    CHECK(problem("a,b\n1,2\na,b\n") == Mentions{"line 3: the header appears again"});
    for (const char* title :
         {"Samples\na;b\n1;2\n", "Samples,\n,\na,b\n1,2\n", "Samples\nMay\na\tb\n"}) {
        CHECK(problem(title) == Mentions{"title"});
    }
    CHECK(problem("a,b;c\n1,2;3\n") == Mentions{"line 1: either commas or semicolons"});
    CHECK(problem("a,b\n1,\"2\n3,4\n") == Mentions{"line 2: a quote in column 2 is not closed"});
    CHECK(problem("a,b\n5\" disk,2\n") == Mentions{"line 2: a quote in column 1 is out of place"});
    CHECK(problem("a,b\n1,\xe9\n") == Mentions{"line 2: the text is not UTF-8"});
    CHECK(problem("a\0,\0b\0"s) == Mentions{"line 1: there is a NUL"});
    CHECK(problem("PK\x03\x04") == Mentions{"workbook"});
    CHECK(problem("a\n" + std::string(200'000, 'x')) ==
          Mentions{"line 2: a value is 200000 bytes"});
    CHECK(problem("a,b\n") == Mentions{"no rows"});
    CHECK(problem("\n") == Mentions{"is empty"});
}

TEST_CASE("a list keeps each line as it is, but for its ending") {
    CHECK(shown(read_list({"l", "\xef\xbb\xbf a b \r\n\r\n  \n\"c\",\xff"})) ==
          " =  a b |\"c\",\xff|");
    CHECK(error_of([] { read_list({"l", "\n"}); }) == Mentions{"l has no lines"});
}

}  // namespace
}  // namespace rmgr::cli
