#include "cmd/cli/submit/directives.hpp"

#include <doctest/doctest.h>

#include "cmd/api/options/job_options.hpp"
#include "cmd/cli/submit/job_flags.hpp"
#include "core/base/error.hpp"

namespace rmgr::cli {
namespace {

struct Reading {
    JobOptions options;
    std::vector<std::string> warnings;
};

Reading read(std::string_view script) {
    Reading reading;
    reading.warnings = read_directives(script, "job.sh", job_options(),
                                       [&](const Arguments& line) { reading.options.apply(line); });
    return reading;
}

std::string name_from(const std::string& words) {
    return read("#RM --name " + words).options.spec.name;
}

TEST_CASE("directives are read among comments and blank lines, and the last one counts") {
    const auto [options, warnings] = read(
        "#!/bin/sh\n# Aligns reads.\n\n#RM -c 2 --mem=1G  # enough\n  #RM\t--cpus 4\n#RM\nalign\n");
    CHECK(options.spec.request.cpus == 4);
    CHECK(options.spec.request.memory == gib);
    CHECK(warnings.empty());
}

TEST_CASE("directives survive a byte order mark and CRLF") {
    const JobSpec spec = read("\xef\xbb\xbf#RM --name a\r\n\r\n#RM -c 3\r\ntrue\r\n").options.spec;
    CHECK(spec.name == "a");
    CHECK(spec.request.cpus == 3);
}

TEST_CASE("directives are quoted as in a shell") {
    CHECK(name_from("'a b'") == "a b");
    CHECK(name_from(R"(a\ b)") == "a b");
    CHECK(name_from(R"("it's \"x\" \n")") == R"(it's "x" \n)");
    CHECK(name_from(R"('a\'"b"c)") == R"(a\bc)");
    CHECK(name_from("a#b # c") == "a#b");
    CHECK(name_from("'#a'") == "#a");
    CHECK(name_from("'~/a'") == "~/a");
}

TEST_CASE("a variable in a directive stays text, with a warning unless that was plainly meant") {
    const Reading bare = read("#RM -o $HOME/log");
    CHECK(bare.options.spec.output == "$HOME/log");
    CHECK(bare.warnings.size() == 1);
    CHECK(read("#RM -o '$HOME/log'").warnings.empty());
}

TEST_CASE("comments that resemble directives are left alone") {
    CHECK(read("# RM -c 2\n##RM -c 3\n#rm -c 4\n#RMS -c 5\n").options.spec.request.cpus == 1);
}

TEST_CASE("a directive after the first command is ignored, with one warning") {
    const auto [options, warnings] = read("#!/bin/sh\nset -e\n#RM -c 2\n#RM -c 3\n");
    CHECK(options.spec.request.cpus == 1);
    REQUIRE(warnings.size() == 1);
    CHECK(warnings[0].starts_with("job.sh:3: "));
}

TEST_CASE("an error in a directive names the file and the line") {
    for (const std::string line :
         {"#RM --mem 4", "#RM --cpsu 2", "#RM --name 'open", "#RM -c 2 \\", "#RM cpus=2",
          "#RM: -c 2", "#RM --time", "#RM --instance /tmp", "#RM \xe2\x80\x93mem 1G"}) {
        CAPTURE(line);
        CHECK_THROWS_WITH_AS(read("#!/bin/sh\n" + line + "\n"), doctest::Contains("job.sh:2: "),
                             Error);
    }
}

}  // namespace
}  // namespace rmgr::cli
