// The instances inside an instance's jobs, to any depth.
#pragma once

#include "cmd/cli/output/print.hpp"
#include "cmd/client/client.hpp"

namespace rmgr::cli {

// These names are the public JSON.
struct InnerInstance {
    std::string path;  // as --instance takes it
    std::string user;
    std::string node;
    std::optional<message::InstanceStatus> status;
    std::optional<std::string> problem;  // why there is no status

    static void fields(auto& self, auto& visit) {
        visit("instance", self.path);
        visit("user", self.user);
        visit("node", self.node);
        visit("status", self.status);
        visit("problem", self.problem);
    }
};

// Each comes before those inside it.
std::vector<InnerInstance> instances_inside(Client& client, const std::string& path = {});
std::string instance_tree(const message::InstanceStatus& top, std::span<const InnerInstance> inner,
                          const Screen& screen);

}  // namespace rmgr::cli
