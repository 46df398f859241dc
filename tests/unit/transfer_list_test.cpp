#include "core/launch/transfer_list.hpp"

#include "core/base/text.hpp"
#include "core/pool/disks.hpp"
#include "tests/unit/support.hpp"

namespace rmgr {
namespace {

using Paths = std::vector<std::string>;

TransferList shipped(const Paths& send, const Paths& fetch = {},
                     const std::string& cwd = "/home/a") {
    return transfer_list_of({.cwd = cwd, .send = send, .fetch = fetch}, 7, 3, {});
}

std::string landings(const Paths& send, const std::string& cwd = "/home/a") {
    Paths found;
    for (const TransferItem& item : shipped(send, {}, cwd).send) found.push_back(item.name);
    return join(found, " ");
}

Disks machine(const std::string& host, std::vector<Mount> mounts = {}) {
    mounts.insert(mounts.begin(), {"/", host + "'s disk", "/"});
    return {host, std::move(mounts)};
}

bool both_see(const Disks& left, const Disks& right, std::string_view path) {
    const bool shared = is_shared(left, right, path);
    CHECK(is_shared(right, left, path) == shared);
    return shared;
}

}  // namespace

TEST_CASE("what is sent keeps its place below the job's directory, or else its last name") {
    CHECK(landings({"in/{id}-{task}.txt", "./b//c/", "/home/a/d", "."}) == "in/7-3.txt b/c d .");
    CHECK(landings({"../x/data/", "/home/ab/e", "../a/f/g", "/../../h"}) == "data e f/g h");
    CHECK(landings({"b", "./b", "c/../b"}) == "b");
    CHECK(landings({"etc/hosts", "/"}, "/") == "etc/hosts .");
    CHECK(shipped({"../x"}).send.at(0).from == "/home/a/../x");  // `..` may follow a link
}

TEST_CASE("two things cannot be sent to one name") {
    CHECK(error_of([] { shipped({"data", "/srv/data"}); }) ==
          "'/srv/data' has no name of its own in the scratch directory; a path outside the "
          "job's directory is copied under its base name, so rename it");
    CHECK(error_of([] { shipped({"/"}); }) == Mentions{"'/' has no name of its own"});
}

TEST_CASE("nothing is fetched to outside the job's directory") {
    CHECK(shipped({}, {"out/{task}/", "/home/a/b", "c/..", "../a/d"}).fetch ==
          Paths{"out/3", "b", ".", "d"});
    for (const std::string path : {"..", "../ab", "b/../../c", "/etc", "/"}) {
        CHECK(error_of([&] { shipped({}, {path}); }) ==
              Mentions{"--fetch '" + path + "' leads out of the job's directory"});
    }
}

TEST_CASE("a path is within a folder by whole names") {
    CHECK(is_within("/a", "/a"));
    CHECK(is_within("/a/b", "/a/"));
    CHECK(is_within("/a", "/"));
    CHECK_FALSE(is_within("/ab", "/a"));
    CHECK_FALSE(is_within("/a", "/a/b"));
}

TEST_CASE("a path is shared where it leads to one place on one volume") {
    const Mount home{"/home", "nas", "/export", true};
    const Disks one = machine("one", {home});
    CHECK(both_see(one, machine("two", {home}), "/home/a"));
    CHECK(both_see(one, machine("two", {{"/home/a", "nas", "/export/a", true}}), "/home/a/b"));
    CHECK(both_see(one, machine("one"), "/tmp"));  // two workers on one machine

    CHECK_FALSE(both_see(one, machine("two", {home}), "/homework"));
    CHECK_FALSE(both_see(one, machine("two"), "/home/a"));
    CHECK_FALSE(both_see(one, machine("two", {{"/home", "nas", "/other", true}}), "/home/a"));
    CHECK_FALSE(both_see(one, machine("two", {{"/home", "san", "/export", true}}), "/home/a"));
    CHECK_FALSE(both_see(one, machine("two", {home, {"/home/a", "tmpfs", "/"}}), "/home/a"));
    CHECK_FALSE(both_see(one, {}, "/home/a"));
}

TEST_CASE("a server shares what is mounted under its own path, and a config what it declares") {
    const Disks server = machine("nas");
    CHECK(both_see(server, machine("one", {{"/home", "nas", "/home", true}}), "/home/a"));
    CHECK_FALSE(both_see(server, machine("one", {{"/home", "nas", "/export", true}}), "/home/a"));
    CHECK(both_see(server, {.declared = {"/data"}}, "/data/a"));
    CHECK_FALSE(both_see(server, {.declared = {"/data"}}, "/database"));
}

}  // namespace rmgr
