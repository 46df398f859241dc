// A libnvidia-ml.so.1 whose cards are described by the file that FAKE_NVML names. The file is read
// again at each call; tests/fake_gpus.py writes it. Its lines:
//
//   init STATUS | hang | crash | old       how the driver behaves; `old` lacks the newer calls
//   long                                   entries of processes have 32 bytes, as in series 535
//   card UUID STATUS MIB BUSY CPU_MASK MIG MODEL...   BUSY or MIB is -1 if it is not supported
//   part UUID MIB MODEL...                 made by MIG
//   compute|graphics UUID PID MIB          MIB is -1 if it is not available
//   unlisted UUID 0 MIB                    memory that is used by no listed process
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

namespace {

enum Status : int {  // NOLINT(performance-enum-size): as the real library returns it
    success = 0,
    invalid_argument = 2,
    not_supported = 3,
    not_found = 6,
    insufficient_size = 7,
    function_not_found = 13,
    gpu_is_lost = 15,
    driver_mismatch = 18,
    version_mismatch = 25,
};
constexpr std::int64_t mib = 1 << 20;
constexpr std::int64_t reserved = 300 * mib;

struct Client {
    std::string kind;
    std::string uuid;
    unsigned pid = 0;
    std::int64_t mebibytes = 0;
};

struct Card {
    std::string uuid;
    int status = success;
    std::int64_t mebibytes = 0;
    int busy = 0;
    unsigned long cpu_mask = 0;
    unsigned mig = 0;
    std::string model;
};

struct Driver {
    int init = success;
    bool hung = false;
    bool old = false;
    bool long_entries = false;
    std::vector<Card> cards;
    std::vector<Card> parts;
    std::vector<Client> clients;
};

Driver parse() {
    Driver driver;
    std::ifstream file{std::getenv("FAKE_NVML")};  // NOLINT(concurrency-mt-unsafe)
    for (std::string word; file >> word;) {
        if (word == "init") file >> driver.init;
        if (word == "hang") driver.hung = true;
        if (word == "old") driver.old = true;
        if (word == "long") driver.long_entries = true;
        if (word == "part") {
            Card& part = driver.parts.emplace_back();
            file >> part.uuid >> part.mebibytes;
            std::getline(file >> std::ws, part.model);
        }
        if (word == "crash") static_cast<void>(std::raise(SIGKILL));
        if (word == "card") {
            Card& card = driver.cards.emplace_back();
            file >> card.uuid >> card.status >> card.mebibytes >> card.busy >> card.cpu_mask >>
                card.mig;
            std::getline(file >> std::ws, card.model);
        }
        if (word == "compute" || word == "graphics" || word == "unlisted") {
            Client& client = driver.clients.emplace_back(Client{word});
            file >> client.uuid >> client.pid >> client.mebibytes;
        }
    }
    return driver;
}

Driver driver() {
    for (;; ::usleep(10'000)) {
        if (Driver now = parse(); !now.hung) return now;
    }
}

// A handle is the card's index, plus one. The parts follow the cards.
using Device = std::uintptr_t;

int with_card(Device device, const auto& answer) {
    Driver now = driver();
    now.cards.insert(now.cards.end(), now.parts.begin(), now.parts.end());
    if (device == 0 || device > now.cards.size()) return invalid_argument;
    const Card& card = now.cards[device - 1];
    return card.status != success ? card.status : answer(card, now);
}

int copy_text(const std::string& text, char* buffer, unsigned size) {
    return std::snprintf(buffer, size, "%s", text.c_str()) < static_cast<int>(size)
               ? success
               : insufficient_size;
}

std::int64_t used(const Card& card, const Driver& now) {
    std::int64_t sum = 0;
    for (const Client& client : now.clients) {
        if (client.uuid == card.uuid && client.mebibytes > 0) sum += client.mebibytes * mib;
    }
    return sum;
}

// An entry is two 64-bit words, or three in the newer calls: the pid, the memory, and MIG's ids.
int list(const char* kind, Device device, unsigned* count, std::int64_t* entries, bool is_newer) {
    return with_card(device, [&](const Card& card, const Driver& now) {
        if (now.old && is_newer) return function_not_found;
        const std::size_t words = is_newer ? 3 + (now.long_entries ? 1 : 0) : 2;
        const unsigned room = *count;
        *count = 0;
        for (const Client& client : now.clients) {
            if (client.kind != kind || client.uuid != card.uuid || ++*count > room) continue;
            const std::array<std::int64_t, 4> entry{
                client.pid, client.mebibytes < 0 ? -1 : client.mebibytes * mib, -1, 0};
            entries = std::copy_n(entry.begin(), words, entries);
        }
        return *count > room ? insufficient_size : success;
    });
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): NVIDIA's names
extern "C" {

const char* nvmlErrorString(int status) {
    if (status == gpu_is_lost) return "GPU is lost";
    return status == driver_mismatch ? "Driver/library version mismatch" : "Unknown Error";
}

int nvmlInit_v2() {
    return driver().init;
}

int nvmlDeviceGetCount_v2(unsigned* count) {
    *count = static_cast<unsigned>(driver().cards.size());
    return success;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, Device* device) {
    *device = index + 1;
    return with_card(*device, [](const Card&, const Driver&) { return success; });
}

int nvmlDeviceGetHandleByUUID(const char* uuid, Device* device) {
    const Driver now = driver();
    *device = now.cards.size();
    for (const Card& part : now.parts) {
        ++*device;
        if (part.uuid == uuid) return success;
    }
    return not_found;
}

int nvmlDeviceGetNumaNodeId(Device device, unsigned* node) {
    return with_card(device, [&](const Card& card, const Driver& now) {
        *node = 1;
        if (now.old) return function_not_found;
        return card.model.find("GH200") != std::string::npos ? success : not_supported;
    });
}

int nvmlDeviceGetUUID(Device device, char* buffer, unsigned size) {
    return with_card(device, [&](const Card& card, const Driver&) {
        return copy_text(card.uuid, buffer, size);
    });
}

int nvmlDeviceGetName(Device device, char* buffer, unsigned size) {
    return with_card(device, [&](const Card& card, const Driver&) {
        return copy_text(card.model, buffer, size);
    });
}

int nvmlDeviceGetMigMode(Device device, unsigned* current, unsigned* pending) {
    return with_card(device, [&](const Card& card, const Driver&) {
        *current = *pending = card.mig;
        return success;
    });
}

int nvmlDeviceGetMinorNumber(Device device, unsigned* minor) {
    return with_card(device, [&](const Card&, const Driver&) {
        *minor = static_cast<unsigned>(device) - 1;
        return success;
    });
}

int nvmlDeviceGetCpuAffinity(Device device, unsigned /*words*/, unsigned long* mask) {
    return with_card(device, [&](const Card& card, const Driver&) {
        *mask = card.cpu_mask;
        return card.cpu_mask != 0 ? success : not_supported;
    });
}

// Total, free and used.
int nvmlDeviceGetMemoryInfo(Device device, std::array<std::int64_t, 3>* memory) {
    return with_card(device, [&](const Card& card, const Driver& now) {
        if (card.mebibytes < 0) return not_supported;
        const std::int64_t total = card.mebibytes * mib;
        *memory = {total, total - reserved - used(card, now), reserved + used(card, now)};
        return success;
    });
}

// A version that gives the size, then total, reserved, free and used.
int nvmlDeviceGetMemoryInfo_v2(Device device, std::array<std::int64_t, 5>* memory) {
    return with_card(device, [&](const Card& card, const Driver& now) {
        const auto version = static_cast<std::uint32_t>(memory->front());
        if (now.old) return function_not_found;
        if (version != 0x02000028) return version_mismatch;
        if (card.mebibytes < 0) return not_supported;
        const std::int64_t usable = card.mebibytes * mib;
        *memory = {version, usable + reserved, reserved, usable - used(card, now), used(card, now)};
        return success;
    });
}

int nvmlDeviceGetUtilizationRates(Device device, std::array<int, 2>* rates) {
    return with_card(device, [&](const Card& card, const Driver&) {
        *rates = {card.busy, 0};
        return card.busy >= 0 ? success : not_supported;
    });
}

int nvmlDeviceGetComputeRunningProcesses(Device device, unsigned* count, std::int64_t* entries) {
    return list("compute", device, count, entries, false);
}

int nvmlDeviceGetComputeRunningProcesses_v3(Device device, unsigned* count, std::int64_t* entries) {
    return list("compute", device, count, entries, true);
}

int nvmlDeviceGetGraphicsRunningProcesses_v3(Device device, unsigned* count,
                                             std::int64_t* entries) {
    return list("graphics", device, count, entries, true);
}
}
// NOLINTEND(readability-identifier-naming)
