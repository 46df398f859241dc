// A line of the public protocol is either refused with an Error, or becomes a request. Each job of
// a `submit` is then in exactly one part, taken or refused.
#include <cstdlib>

#include "cmd/broker/protocol/request.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace rmgr::protocol;
    const std::span raw{data, size};
    std::optional<PublicRequest> request;
    try {
        request = read_request(open_envelope(std::string(raw.begin(), raw.end())));
    } catch (const rmgr::Error&) {
        return 0;
    }
    auto* jobs = std::get_if<JobList>(&*request);
    while (jobs != nullptr && jobs->taken() < jobs->size()) {
        const std::size_t before = jobs->taken();
        try {
            const JobList::Part part = jobs->take_part();
            const std::size_t count = part.request.jobs.size() + part.refusals.size();
            if (count == 0 || before + count != jobs->taken()) std::abort();
        } catch (const rmgr::Error&) {
            std::abort();  // the ids of earlier parts would be lost
        }
    }
    return 0;
}
