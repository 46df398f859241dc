// The C library's JSON. A reply or a request is read or refused, and any bytes come back exact.
#include "bindings/c/src/json.hpp"
#include "tests/fuzz/fuzzing.hpp"

namespace {

using namespace librmgr;

void read_or_refuse(const auto& parse) {
    try {
        require(line_of(parse()).starts_with('{'));
    } catch (const Failure& failure) {
        require(failure.code == "protocol" || failure.code == "usage");
    }
}

}  // namespace

void fuzz(const std::string& input) {
    read_or_refuse([&] { return parse_reply(input); });
    read_or_refuse([&] { return parse_request(input.c_str()); });

    // A reply has the plain key too, which the exact one after it overrides.
    std::string reply = R"({"text":"",)";
    add_text(reply, "text", input);
    close_with(reply, '}');
    require(parse_reply(reply).at("text") == input);
}
