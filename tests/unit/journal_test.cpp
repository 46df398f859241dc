#include "cmd/node/executor/journal.hpp"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <filesystem>
#include <fstream>

namespace rmgr {
namespace {

struct JournalOnDisk {
    JournalOnDisk() = default;
    JournalOnDisk(const JournalOnDisk&) = delete;
    JournalOnDisk& operator=(const JournalOnDisk&) = delete;
    ~JournalOnDisk() { std::filesystem::remove(path); }

    [[nodiscard]] JournalContents read() const { return read_journal(path).value(); }

    void corrupt(std::string_view text) const {
        const std::size_t offset = read_file(path).value().find(text);
        REQUIRE(offset != std::string::npos);
        std::fstream{path}.seekp(static_cast<std::streamoff>(offset)).put('#');
    }

    std::string path = std::filesystem::temp_directory_path() / ("rmgr-" + random_hex(6));
    Journal journal{Journal::create(path, {.boot = "this boot"})};
    AttemptKey key{.job = 7};
    Result failure{.state = JobState::failed, .reason = Reason::exit, .exit_code = 3};
};

}  // namespace

TEST_CASE_FIXTURE(JournalOnDisk,
                  "a journal holds an attempt from acceptance until it is forgotten") {
    CHECK(read().header.value().boot == "this boot");
    REQUIRE(journal.accept({key}));
    CHECK(read().entries.at(0).accepted.key == key);
    CHECK_FALSE(read().entries.at(0).result);
    REQUIRE(journal.record(key, failure));
    CHECK(read().entries.at(0).result == failure);
    journal.forget(key);
    CHECK(read().entries.empty());
    CHECK(read().complete);

    REQUIRE(journal.accept({{.job = 8}}));
    CHECK_FALSE(read().entries.at(0).result);  // not the one that its slot still holds
}

TEST_CASE_FIXTURE(JournalOnDisk, "a journal never grows, whatever the results hold") {
    const auto size = std::filesystem::file_size(path);
    failure.error_tail = fmt::format("{}\xff last", std::string(2048, '\x01'));
    failure.detail = std::string(4096, '\x01');
    for (key.job = 1; std::cmp_less_equal(key.job, journal_slots); ++key.job) {
        REQUIRE(journal.accept({key}));
        REQUIRE(journal.record(key, failure));
    }
    CHECK_FALSE(journal.accept({key}));
    CHECK(std::filesystem::file_size(path) == size);
    const JournalContents contents = read();
    REQUIRE(contents.entries.size() == journal_slots);
    for (const auto& entry : contents.entries) {
        CHECK(entry.result.value().error_tail.value().ends_with("\xff last"));
    }
}

TEST_CASE_FIXTURE(JournalOnDisk,
                  "damage to a journal never passes for an attempt that did not start") {
    REQUIRE(journal.accept({.key = key, .mark = "the mark"}));
    REQUIRE(journal.record(key, failure));
    SUBCASE("a torn result is no result") {
        corrupt("exit_code");
        CHECK(read().complete);
        CHECK_FALSE(read().entries.at(0).result);
    }
    SUBCASE("a torn acceptance") {
        corrupt("the mark");
        CHECK_FALSE(read().complete);
    }
    SUBCASE("a file cut short") {
        std::filesystem::resize_file(path, 1000);
        CHECK_FALSE(read().complete);
    }
    SUBCASE("a newer version") {
        Journal::create(path, {.version = journal_version + 1});
        CHECK_FALSE(read().complete);
    }
}

TEST_CASE_FIXTURE(JournalOnDisk, "a sealed journal takes results but no more attempts") {
    REQUIRE(journal.accept({key}));
    seal_journal(path);
    CHECK_FALSE(journal.accept({{.job = 8}}));
    CHECK(journal.record(key, failure));
    CHECK(read().entries.size() == 1);
}

}  // namespace rmgr
