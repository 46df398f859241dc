// Finds and lists the nested instances inside an instance's jobs, for `status --tree`.
#pragma once

#include "cmd/cli/output/print.hpp"
#include "cmd/client/client.hpp"

namespace rmgr::cli {

// The names in `fields` are public JSON keys.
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

// Each instance comes before the instances inside it.
std::vector<InnerInstance> instances_inside(Client& client, const std::string& path = {});
std::string instance_tree(const message::InstanceStatus& top, std::span<const InnerInstance> inner,
                          const Screen& screen);

}  // namespace rmgr::cli
