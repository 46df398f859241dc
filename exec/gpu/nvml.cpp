#include "exec/gpu/nvml.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <span>

#include "core/base/text.hpp"
#include "exec/system/kernel_files.hpp"
#include "exec/system/system.hpp"

namespace rmgr {
namespace {

constexpr const char* library_name = "libnvidia-ml.so.1";

// These constants and structs are the library's binary interface.
constexpr int success = 0;
constexpr int not_supported = 3;
constexpr int no_permission = 4;
constexpr int not_found = 6;
constexpr int insufficient_size = 7;
constexpr int function_not_found = 13;
constexpr int version_mismatch = 25;
constexpr auto not_available = std::numeric_limits<std::uint64_t>::max();
constexpr unsigned max_text_length = 96;

struct MemoryV1 {
    std::uint64_t total, free, used;
};
struct MemoryV2 {
    unsigned version = sizeof(MemoryV2) | 2U << 24U;
    std::uint64_t total{}, reserved{}, free{}, used{};
};
struct Utilization {
    unsigned gpu, memory;
};
struct PciAddress {
    std::array<char, 16> short_text;
    unsigned domain, bus, device, product, subsystem;
    std::array<char, 32> text;
};
struct ProcessV1 {
    unsigned pid;
    std::uint64_t memory;
};
struct ProcessV3 {
    unsigned pid;
    std::uint64_t memory;
    unsigned gpu_instance, compute_instance;
};

// Some drivers, from series 535 on, write longer entries under the same function names.
struct LongProcess {
    ProcessV3 start;
    std::uint64_t protected_memory;
};

template <class Entry>
std::vector<Entry> entries_in(const std::vector<LongProcess>& buffer, std::size_t count,
                              std::size_t stride) {
    const auto bytes = std::as_bytes(std::span{buffer});
    std::vector<Entry> entries(std::min(count, buffer.size()));
    for (std::size_t index = 0; index < entries.size(); ++index)
        std::memcpy(&entries[index], bytes.subspan(index * stride).data(), sizeof(Entry));
    return entries;
}

// The driver does not say which length it wrote, but only the right one gives each entry a valid
// pid.
template <class Entry>
std::vector<Entry> entries_in(const std::vector<LongProcess>& buffer, std::size_t count) {
    constexpr unsigned beyond_any_pid = 1U << 23U;
    const auto has_pid = [](const Entry& entry) {
        return entry.pid > 0 && entry.pid < beyond_any_pid;
    };
    auto usual = entries_in<Entry>(buffer, count, sizeof(Entry));
    auto longer = entries_in<Entry>(buffer, count, sizeof(LongProcess));
    return std::ranges::all_of(usual, has_pid) || !std::ranges::all_of(longer, has_pid) ? usual
                                                                                        : longer;
}

template <class Function>
Function* symbol(void* library, const char* name) {
    return reinterpret_cast<Function*>(::dlsym(library, name));  // NOLINT(*-reinterpret-cast)
}

std::string_view loader_error() {
    const char* text = ::dlerror();  // NOLINT(concurrency-mt-unsafe): glibc's is per thread
    return text != nullptr ? text : "";
}

}  // namespace

bool Nvml::is_installed() {
    // With RTLD_NOLOAD the loader searches as usual, but does not map what it finds.
    return ::dlopen(library_name, RTLD_LAZY | RTLD_NOLOAD) != nullptr ||
           !loader_error().ends_with(strerrordesc_np(ENOENT));
}

template <class... Arguments>
int Nvml::call(const char* function, Arguments... arguments) const {
    const auto entry = symbol<int(Arguments...)>(library_, function);
    return entry != nullptr ? entry(arguments...) : function_not_found;
}

void Nvml::require(int status) const {
    if (status == success) return;
    const auto describe = symbol<const char*(int)>(library_, "nvmlErrorString");
    throw Error{ErrorKind::system, describe != nullptr ? printable(describe(status))
                                                       : fmt::format("error {}", status)};
}

bool Nvml::supported(int status) const {
    if (status == not_supported || status == no_permission || status == function_not_found ||
        status == version_mismatch) {
        return false;
    }
    require(status);
    return true;
}

Nvml::Nvml() : library_(::dlopen(library_name, RTLD_LAZY)) {
    if (library_ == nullptr) throw Error{ErrorKind::system, printable(loader_error())};
    require(call("nvmlInit_v2"));
}

unsigned Nvml::count() const {
    unsigned cards = 0;
    require(call("nvmlDeviceGetCount_v2", &cards));
    return cards;
}

std::optional<Nvml::Card> Nvml::card(unsigned index) const {
    Device device = nullptr;
    const int status = call("nvmlDeviceGetHandleByIndex_v2", index, &device);
    if (status == no_permission) return std::nullopt;
    require(status);

    std::array<char, max_text_length + 1> uuid{};
    require(call("nvmlDeviceGetUUID", device, uuid.data(), max_text_length));
    unsigned mig = 0;
    unsigned mig_after_reset = 0;
    call("nvmlDeviceGetMigMode", device, &mig, &mig_after_reset);
    unsigned minor_number = 0;
    const bool numbered = call("nvmlDeviceGetMinorNumber", device, &minor_number) == success;
    return Card{.device = device,
                .uuid = uuid.data(),
                .model = model_of(device),
                .memory = memory_of(device).total,
                .near_cpus = cpus_near(device),
                .partitioned = mig == 1,
                .minor_number = numbered ? std::optional{minor_number} : std::nullopt};
}

std::optional<Nvml::Card> Nvml::mig_part(const std::string& uuid) const {
    Device device = nullptr;
    const int status = call("nvmlDeviceGetHandleByUUID", uuid.c_str(), &device);
    // CUDA also takes the old form MIG-GPU-UUID/1/0, which NVML may not know.
    if (status == not_found && uuid.find('/') == std::string::npos) return std::nullopt;
    if (status != success) return Card{.uuid = uuid, .model = "NVIDIA MIG"};
    return Card{.device = device,
                .uuid = uuid,
                .model = model_of(device),
                .memory = memory_of(device).total};
}

std::string Nvml::model_of(Device device) const {
    std::array<char, max_text_length + 1> name{};
    const bool named = call("nvmlDeviceGetName", device, name.data(), max_text_length) == success;
    return named ? name.data() : "NVIDIA";
}

// The first drivers for the GH200 lack this call.
bool Nvml::is_numa_node(Device device) const {
    unsigned node = 0;
    const int status = call("nvmlDeviceGetNumaNodeId", device, &node);
    return status == success ||
           (status == function_not_found && model_of(device).find("GH200") != std::string::npos);
}

// Only newer drivers report separately the memory that they reserve for themselves.
Nvml::Memory Nvml::memory_of(Device device) const {
    Memory found;
    if (MemoryV2 memory; supported(call("nvmlDeviceGetMemoryInfo_v2", device, &memory))) {
        found = {static_cast<Bytes>(memory.total - memory.reserved),
                 static_cast<Bytes>(memory.used)};
    } else if (MemoryV1 old{}; supported(call("nvmlDeviceGetMemoryInfo", device, &old))) {
        found = {static_cast<Bytes>(old.total), static_cast<Bytes>(old.used)};
    } else if (call("nvmlDeviceGetMemoryInfo", device, &old) != not_supported) {
        return {};
    }
    if (found.total > 0) return found;
    // A card without memory of its own, such as the GB10, uses the machine's memory.
    const std::string text = read_file("/proc/meminfo").value_or("");
    const auto amount = [&](std::string_view key) {
        const auto words =
            words_of(std::string_view{text}.substr(std::min(text.find(key), text.size())));
        return words.size() > 1 ? parse_integer(words[1]).value_or(0) * kib : 0;
    };
    return {amount("MemTotal:"), amount("MemTotal:") - amount("MemAvailable:")};
}

RangeSet Nvml::cpus_near(Device device) const {
    constexpr std::size_t word_bits = std::numeric_limits<unsigned long>::digits;
    constexpr unsigned words = 128;
    std::array<unsigned long, words> mask{};
    RangeSet cpus;
    if (call("nvmlDeviceGetCpuAffinity", device, words, mask.data()) == success) {
        for (std::size_t cpu = 0; cpu < words * word_bits; ++cpu) {
            if ((mask.at(cpu / word_bits) >> cpu % word_bits & 1U) != 0) {
                cpus.add(static_cast<std::int64_t>(cpu));
            }
        }
    }
    PciAddress pci{};
    if (!cpus.empty() || call("nvmlDeviceGetPciInfo_v3", device, &pci) != success) return cpus;
    const auto listed =
        read_file(fmt::format("/sys/bus/pci/devices/{:04x}:{:02x}:{:02x}.0/local_cpulist",
                              pci.domain, pci.bus, pci.device));
    return RangeSet::from_text(trim(listed.value_or(""))).value_or(RangeSet{});
}

template <class Entry>
bool Nvml::list_clients(const char* function, Device device, bool Client::* role,
                        std::vector<Client>& clients) const {
    constexpr unsigned spare = 64;  // room for processes that start between two calls
    std::vector<LongProcess> buffer;
    unsigned count = 0;
    int status = insufficient_size;
    for (int tries = 0; status == insufficient_size && tries < 3; ++tries) {
        buffer.assign(count += spare, {});
        status = call(function, device, &count, static_cast<void*>(buffer.data()));
    }
    if (!supported(status)) return false;
    for (const Entry& entry : entries_in<Entry>(buffer, count)) {
        const auto pid = static_cast<pid_t>(entry.pid);
        auto client = std::ranges::find(clients, pid, &Client::pid);
        if (client == clients.end()) client = clients.insert(client, {.pid = pid});
        if (entry.memory != not_available) client->memory = static_cast<Bytes>(entry.memory);
        (*client).*role = true;
    }
    return true;
}

Nvml::Activity Nvml::activity(Device device) const {
    Activity activity{.memory_used = memory_of(device).used, .counts_cache = is_numa_node(device)};
    // A card that has powered down to save a battery answers this with an unknown error.
    if (Utilization busy{}; call("nvmlDeviceGetUtilizationRates", device, &busy) == success) {
        activity.utilization = busy.gpu;
    }
    const auto list = [&](const std::string& function, bool Client::* role) {
        if (!list_clients<ProcessV3>((function + "_v3").c_str(), device, role, activity.clients)) {
            list_clients<ProcessV1>(function.c_str(), device, role, activity.clients);
        }
    };
    list("nvmlDeviceGetComputeRunningProcesses", &Client::computes);
    list("nvmlDeviceGetGraphicsRunningProcesses", &Client::draws);
    return activity;
}

}  // namespace rmgr
