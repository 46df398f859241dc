#include "exec/gpu/cards.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "core/base/text.hpp"
#include "exec/process/processes.hpp"
#include "exec/system/ownership.hpp"
#include "exec/system/system.hpp"

namespace rmgr {
namespace {

// A smaller amount may be used by a desktop, or reserved by the driver.
constexpr Bytes significant_memory = gib;

// Unlike with most variables, an empty value has a meaning: no card is visible.
std::optional<std::string_view> visible_devices() {
    const char* list = std::getenv("CUDA_VISIBLE_DEVICES");  // NOLINT(concurrency-mt-unsafe)
    return list != nullptr ? std::optional{trim(list)} : std::nullopt;
}

// Returns text such as `python (pid 7, bo)`, or only the pid if /proc hides the process.
std::string describe(pid_t pid) {
    const std::string folder = fmt::format("/proc/{}", pid);
    const auto name = read_file(folder + "/comm");
    struct stat status{};
    if (!name || ::stat(folder.c_str(), &status) != 0) return fmt::format("pid {}", pid);

    return fmt::format("{} (pid {}, {})", printable(trim(*name)), pid, user_name_of(status.st_uid));
}

}  // namespace

bool may_have_nvidia_cards() {
    const auto list = visible_devices();
    return list != "" && list != "-1" && Nvml::is_installed();
}

Cards::Cards(IsOurs is_ours) : is_ours_(std::move(is_ours)) {
    Numbered cards = enumerate();
    if (const auto list = visible_devices()) cards = restrict_to(*list, cards);
    for (auto& card : cards) {
        if (card && card->partitioned) {
            problems_.push_back(card->uuid + " is split by MIG, and its parts are not declared");
        } else if (card) {
            usable_.push_back(std::move(*card));
        }
    }
}

// As in CUDA, a broken card keeps its number, and a card that we may not open has none.
Cards::Numbered Cards::enumerate() {
    Numbered cards;
    const unsigned count = nvml_.count();
    for (unsigned index = 0; index < count; ++index) {
        try {
            if (auto card = nvml_.card(index)) {
                card->number = std::ssize(cards);
                cards.push_back(std::move(card));
            }
        } catch (const Error& error) {
            problems_.push_back(fmt::format("card {}: {}", index, error.what()));
            cards.emplace_back();
        }
    }
    return cards;
}

// As in CUDA, entries are numbers or UUID prefixes, and the list ends at the first one that does
// not name exactly one card.
Cards::Numbered Cards::restrict_to(std::string_view list, const Numbered& all) {
    std::set<std::int64_t> chosen;
    Numbered cards;
    for (const std::string_view padded : split(list, ',')) {
        const std::string_view entry = trim(padded);
        if (auto part =
                entry.starts_with("MIG-") ? nvml_.mig_part(std::string{entry}) : std::nullopt) {
            cards.push_back(std::move(part));
            continue;
        }
        const auto is_named = [&](const auto& card) {
            return card && card->uuid.starts_with(entry);
        };
        std::optional<std::int64_t> index = parse_integer(entry);
        if (entry.empty() || (index && *index < 0)) break;
        if (!index && std::ranges::count_if(all, is_named) == 1) {
            index = std::ranges::find_if(all, is_named) - all.begin();
        }
        if (!index || *index >= std::ssize(all)) {
            problems_.push_back(fmt::format(
                "{} in CUDA_VISIBLE_DEVICES does not name exactly one card", in_quotes(entry)));
            break;
        }
        chosen.insert(*index);
    }
    for (const std::int64_t index : chosen)
        cards.push_back(all.at(static_cast<std::size_t>(index)));
    return cards;
}

// An executor adopts its job's orphans, so it is an ancestor of every process of the job.
bool Cards::is_in_a_job(pid_t pid) const {
    for (auto process = find_process(pid); process && process->pid > 1;
         process = find_process(process->parent)) {
        if (is_ours_(process->pid)) return true;
    }
    return false;
}

GpuReading Cards::read(const Nvml::Card& card, const std::set<pid_t>& ours_before) {
    const Nvml::Activity activity = nvml_.activity(card.device);
    GpuReading reading{card.uuid, activity.utilization, activity.memory_used};
    std::optional<Bytes> not_ours = activity.memory_used;
    for (const Nvml::Client& client : activity.clients) {
        // The driver may still list a process of ours while it frees that process's memory.
        if (ours_before.contains(client.pid) || is_in_a_job(client.pid)) {
            ours_.insert(client.pid);
            not_ours = not_ours && client.memory ? std::optional{*not_ours - *client.memory}
                                                 : std::nullopt;
            continue;
        }
        // A process that has exited since it was listed may have been one of ours.
        if (!find_process(client.pid) && std::ranges::count(nvml_.activity(card.device).clients,
                                                            client.pid, &Nvml::Client::pid) == 0) {
            not_ours.reset();
            continue;
        }
        reading.outside_memory += client.memory.value_or(0);
        if (client.computes && (!client.draws || client.memory >= significant_memory)) {
            reading.outsiders.push_back(describe(client.pid));
        }
    }
    // The driver does not list every process, and does not always report a process's memory.
    if (!activity.counts_cache && not_ours &&
        *not_ours - reading.outside_memory >= significant_memory) {
        reading.outside_memory = *not_ours;
    }
    return reading;
}

std::vector<GpuReading> Cards::read(std::vector<std::string>& problems) {
    const std::set<pid_t> ours_before = std::exchange(ours_, {});
    std::vector<GpuReading> readings;
    for (const Nvml::Card& card : usable_) {
        if (!card.number) continue;  // the driver reports no usage for a MIG instance
        try {
            readings.push_back(read(card, ours_before));
        } catch (const Error& error) {
            problems.push_back(fmt::format("{}: {}", card.uuid, error.what()));
        }
    }
    return readings;
}

}  // namespace rmgr
