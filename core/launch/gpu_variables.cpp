#include "core/launch/gpu_variables.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/launch/environment.hpp"

namespace rmgr {
namespace {

constexpr auto gpu_variables = name_list("CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
                                         "HIP_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER");

std::optional<std::int64_t> number_of(const Gpu& card) {
    return card.number ? card.number : parse_integer(card.id);
}

bool is_amd(const Gpu& card) {
    return card.make == GpuMake::amd;
}

bool is_granted(const Gpu& card, const GpuGrant& grant) {
    return std::ranges::count(grant.ids, card.id) > 0;
}

// Cards may have a device in common, which then stays open.
bool is_closed(const Gpu& card, const GpuGrant& grant) {
    return std::ranges::any_of(card.devices, [&](const std::string& device) {
        return std::ranges::none_of(grant.cards, [&](const Gpu& other) {
            return is_granted(other, grant) && std::ranges::count(other.devices, device) > 0;
        });
    });
}

struct CardList {
    std::vector<std::string> ids;
    std::vector<std::string> names;
    bool is_numbered = true;

    // PyTorch reads a list as all numbers or as all UUIDs.
    [[nodiscard]] std::string text() const { return join(is_numbered ? names : ids, ","); }
};

// Ray and verl refuse ROCR_VISIBLE_DEVICES, so it is used only where HIP's list will not do: HIP
// ignores an empty list, and programs expect numbers in it.
void set_amd_variables(std::vector<std::string>& environment, CardList amd) {
    if (amd.ids.empty() || !amd.is_numbered) {
        set_variable(environment, "ROCR_VISIBLE_DEVICES", amd.text());
        for (std::size_t place = 0; std::string & name : amd.names) name = std::to_string(place++);
    }
    set_variable(environment, "HIP_VISIBLE_DEVICES", join(amd.names, ","));
}

}  // namespace

bool is_gpu_variable(std::string_view name) {
    return std::ranges::count(gpu_variables, name) > 0;
}

// A runtime counts only the cards that it can open.
std::string name_in_job(const Gpu& card, const GpuGrant& grant) {
    const auto number = number_of(card);
    if (!number) return card.id;
    const auto is_skipped = [&](const Gpu& other) {
        return grant.others_are_closed && other.make == card.make &&
               number_of(other).value_or(*number) < *number && is_closed(other, grant);
    };
    return std::to_string(*number - std::ranges::count_if(grant.cards, is_skipped));
}

void set_gpu_variables(std::vector<std::string>& environment, const GpuGrant& grant) {
    CardList amd;
    CardList cuda;
    for (const std::string& id : grant.ids) {
        const auto found = std::ranges::find(grant.cards, id, &Gpu::id);
        const Gpu card = found != grant.cards.end() ? *found : Gpu{.id = id};
        CardList& list = is_amd(card) ? amd : cuda;
        list.ids.push_back(id);
        list.names.push_back(name_in_job(card, grant));
        list.is_numbered = list.is_numbered && number_of(card).has_value();
    }
    std::string cuda_list = cuda.text();
    if (std::ranges::any_of(grant.cards, is_amd)) {
        set_amd_variables(environment, amd);
        // DeepSpeed reads CUDA's list on AMD's cards too. Ray and vLLM want the two to be equal.
        if (std::ranges::all_of(grant.cards, is_amd))
            cuda_list = find_variable(environment, "HIP_VISIBLE_DEVICES").value_or("");
    }
    set_variable(environment, "CUDA_VISIBLE_DEVICES", cuda_list);
    // CUDA would otherwise count the fastest card first, unlike NVML.
    if (!cuda.ids.empty()) set_variable(environment, "CUDA_DEVICE_ORDER", "PCI_BUS_ID");
    if (!grant.ids.empty()) set_variable(environment, "RM_GPUS", join(grant.ids, ","));
}

}  // namespace rmgr
