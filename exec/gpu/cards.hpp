// Lists the NVIDIA cards that this process may give to jobs, and finds out who is using them.
#pragma once

#include <sys/types.h>

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "core/pool/topology.hpp"
#include "exec/gpu/nvml.hpp"

namespace rmgr {

// Returns false if there is no driver, or CUDA_VISIBLE_DEVICES hides all cards. It loads nothing.
bool may_have_nvidia_cards();

class Cards {
public:
    // Returns true if a process, and so each of its descendants, belongs to the instance.
    using IsOurs = std::function<bool(pid_t)>;

    // Throws if the driver fails as a whole.
    explicit Cards(IsOurs is_ours);

    [[nodiscard]] const std::vector<Nvml::Card>& usable() const { return usable_; }
    // Returns why cards were left out, apart from those that CUDA_VISIBLE_DEVICES hides.
    [[nodiscard]] const std::vector<std::string>& problems() const { return problems_; }

    // Leaves out each card that cannot be read, and adds the cause to `problems`.
    std::vector<GpuReading> read(std::vector<std::string>& problems);

private:
    using Numbered = std::vector<std::optional<Nvml::Card>>;

    Numbered enumerate();
    Numbered restrict_to(std::string_view list, const Numbered& all);
    GpuReading read(const Nvml::Card& card, const std::set<pid_t>& ours_before);
    [[nodiscard]] bool is_in_a_job(pid_t pid) const;

    Nvml nvml_;
    IsOurs is_ours_;
    std::vector<Nvml::Card> usable_;
    std::vector<std::string> problems_;
    std::set<pid_t> ours_;  // our processes at the last reading
};

}  // namespace rmgr
