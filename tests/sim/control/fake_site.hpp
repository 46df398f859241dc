// A batch system that runs pilots, and the system task that deals with it for the broker.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "core/messages/pilots.hpp"
#include "tests/sim/control/fake_client.hpp"

namespace rmgr::sim {

class FakeSite {
public:
    explicit FakeSite(World& world) : world_(&world) {}

    // Starts a client that lists the queue, and does what the broker then orders.
    std::shared_ptr<FakeClient> start_submitter(const Login& login, const SubmitterRun& run);
    [[nodiscard]] bool is_empty() const { return jobs_.empty(); }

private:
    struct BatchJob {
        std::string user;
        std::string prefix;
        std::int64_t pilot = 0;
        PilotConfig config;
        Duration end{};
        bool is_stuck = false;
        FakeWorker* worker = nullptr;
    };

    message::SiteListed list(const std::string& user, const SubmitterRun& run);
    message::SubmitterReport obey(const std::string& user, const SubmitterRun& run,
                                  const message::SubmitterOrders& orders);
    void start(const std::string& batch_id);
    void watch(const std::string& batch_id, Duration last_contact);
    void end(const std::string& batch_id);

    World* world_;
    std::map<std::string, BatchJob> jobs_;
    std::int64_t last_id_ = 0;
};

}  // namespace rmgr::sim
