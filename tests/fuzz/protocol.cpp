// A line of the public protocol is either refused with an Error, or becomes a request. Each job of
// a `submit` is then in exactly one part, taken or refused.
#include "cmd/api/operations/table.hpp"
#include "tests/fuzz/fuzzing.hpp"

void fuzz(const std::string& input) {
    using namespace rmgr::op;
    std::optional<Operation> request;
    try {
        request = parse_operation(parse_request_line(input));
    } catch (const rmgr::Error&) {
        return;
    }
    auto* jobs = std::get_if<Submit>(&*request);
    while (jobs != nullptr && jobs->taken() < jobs->size()) {
        const std::size_t before = jobs->taken();
        try {
            const Submit::Part part = jobs->take_part();
            const std::size_t count = part.request.jobs.size() + part.refusals.size();
            require(count > 0 && before + count == jobs->taken());
        } catch (const rmgr::Error&) {
            std::abort();  // the ids of earlier parts would be lost
        }
    }
}
