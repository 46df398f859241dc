#include <limits>
#include <random>

#include "cmd/api/wire/stream_ends.hpp"
#include "cmd/io/socket.hpp"
#include "core/messages/stream.hpp"
#include "core/messages/submitting.hpp"
#include "tests/unit/support.hpp"

namespace rmgr {

TEST_CASE("bytes that are not UTF-8 survive JSON through a base64 sibling") {
    const JobSpec spec{
        .name = "a\xff", .command = {"\"\\\n\x1b", "\xfe\xfd", ""}, .cwd = "/\xc3\xa9"};
    const std::string json = to_json(spec);
    CHECK(json == Mentions{R"("name":"a\ufffd","name_base64":"Yf8=")"});
    CHECK(json == Mentions{R"("command_base64":["IlwKGw==","/v0=",""],"cwd":"/é","input":null)"});
    CHECK(from_json<JobSpec>(json) == spec);
}

TEST_CASE("every number is written as JSON, however small or large") {
    CHECK(to_json(std::vector{0.0, 0.000001, -2.5, 3600.0, 1e15}) ==
          "[0,0.000001,-2.5,3600,1000000000000000]");
    CHECK(to_json(std::vector{1.5e-271, 5e-324, -1e300}) == "[1.5e-271,5e-324,-1e+300]");
    using Real = std::numeric_limits<double>;
    CHECK(to_json(std::vector{Real::infinity(), Real::quiet_NaN()}) == "[null,null]");
}

TEST_CASE("a reader allows new members, and names one of the wrong type") {
    CHECK(from_json<Request>(R"({"new":[{"cpus":9}],"cpus":2,"memory_bytes":null})") == Request{2});
    CHECK(error_of([] { from_json<Request>(R"({"cpus":"2"})"); }) ==
          "'cpus' must be a whole number");
    CHECK(error_of([] { from_json<Request>(R"({"time_limit_s":1e99})"); }) ==
          Mentions{"a duration"});
    CHECK(error_of([] { from_json<Request>("[]"); }) == "the JSON must be an object");
    CHECK(error_of([] { from_json<Request>(std::string(100, '[')); }) == Mentions{"too deeply"});
}

TEST_CASE("a damaged frame is read or refused, and nothing worse") {
    std::string whole;
    append_frame(whole, message::Submit{.token = "t", .job = {"\xff", {"a"}, "/"}}, 1, "payload");
    std::mt19937 random{1};  // NOLINT(cert-msc*, *-generator-seed): repeatable on purpose
    int refused = 0;
    for (int round = 0; round < 2000; ++round) {
        std::string bytes = whole;
        bytes[random() % bytes.size()] = static_cast<char>(random());
        const std::string error = error_of([&] {
            const std::size_t size = *Frame::size_of(bytes);
            if (size <= bytes.size()) (void)Frame{bytes.substr(0, size)}.as<message::Submit>();
        });
        refused += error.empty() ? 0 : 1;
    }
    CHECK(refused > 1000);
    CHECK(refused < 2000);
}

TEST_CASE("a stream arrives whole and once, whatever its relays drop") {
    std::mt19937 random{2};  // NOLINT(cert-msc*, *-generator-seed): repeatable on purpose
    auto [left, right] = socket_pair();
    Link near{std::move(left)};
    Link far{std::move(right)};
    StreamSender sender{{}, Channel::input};
    StreamReceiver receiver{{}, Channel::input};
    const auto relay = [&](Link& from, Link& to, const auto& deliver) {
        from.flush();
        to.fill();
        while (const auto frame = to.next()) {
            if (random() % 4 != 0) deliver(*frame);
        }
    };

    std::string sent;
    std::string received;
    for (int round = 0; round < 100'000 && !(receiver.finished() && sender.delivered()); ++round) {
        const std::string bytes(std::min<std::size_t>(random() % 30'000, sender.room()),
                                static_cast<char>(round));
        sender.push(bytes);
        sent += bytes;
        if (sent.size() > 4 * stream_window) sender.finish();
        if (random() % 8 == 0) sender.rewind();
        sender.transmit(near);
        relay(near, far, [&](const Frame& frame) {
            receiver.receive(frame.as<StreamData>(), frame.payload());
        });
        const std::string_view taken = receiver.available().substr(0, random() % 40'000);
        received += taken;
        receiver.consume(taken.size());
        receiver.acknowledge(far);
        relay(far, near, [&](const Frame& frame) { sender.acknowledge(frame.as<StreamAck>()); });
    }
    CHECK(receiver.finished());
    CHECK((received == sent));
}

}  // namespace rmgr
