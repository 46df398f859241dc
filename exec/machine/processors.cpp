#include "exec/machine/processors.hpp"

#include <dlfcn.h>
#include <hwloc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>
#include <memory>
#include <span>
#include <tuple>

#include "core/base/text.hpp"
#include "exec/process/affinity.hpp"
#include "exec/system/system.hpp"

namespace rmgr {
namespace {

using Hwloc = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;

// The topology holds only the CPUs and memory nodes of our cpuset.
Hwloc load() {
    // hwloc's plug-ins look for devices, and pull in libraries for graphics and XML.
    ::setenv("HWLOC_PLUGINS_PATH", "", 1);  // NOLINT(concurrency-mt-unsafe): rmgr has no threads
#ifdef RMGR_LOAD_UDEV
    // hwloc calls libudev. Loading it at start-up would make every command 8% slower.
    if (::dlopen("libudev.so.1", RTLD_LAZY | RTLD_GLOBAL) == nullptr) {
        throw Error{ErrorKind::system,
                    "cannot find this machine's CPUs, because libudev.so.1 cannot be loaded",
                    "install the package libudev1 (systemd-libs on Fedora and RHEL)"};
    }
#endif
    hwloc_topology_t raw = nullptr;
    if (hwloc_topology_init(&raw) != 0) throw system_failure("cannot set up hwloc");
    Hwloc hwloc{raw, hwloc_topology_destroy};
    // The x86 component runs on every CPU in turn, only to learn what Linux has already reported.
    hwloc_topology_set_components(raw, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    hwloc_topology_set_type_filter(raw, HWLOC_OBJ_L1CACHE, HWLOC_TYPE_FILTER_KEEP_NONE);
#if HWLOC_API_VERSION >= 0x00020800
    hwloc_topology_set_flags(raw,
                             HWLOC_TOPOLOGY_FLAG_NO_DISTANCES | HWLOC_TOPOLOGY_FLAG_NO_MEMATTRS);
#endif
    if (hwloc_topology_load(raw) != 0) {
        throw system_failure("hwloc cannot find this machine's CPUs", errno,
                             "check that /sys is mounted, and any HWLOC_ variables");
    }
    return hwloc;
}

// Returns the objects in depth-first order.
std::vector<hwloc_obj_t> objects_of(const Hwloc& hwloc, hwloc_obj_type_t type) {
    std::vector<hwloc_obj_t> objects;
    for (hwloc_obj_t object = hwloc_get_obj_by_type(hwloc.get(), type, 0); object != nullptr;
         object = object->next_cousin) {
        objects.push_back(object);
    }
    return objects;
}

RangeSet numbers_in(hwloc_const_bitmap_t set) {
    RangeSet numbers;
    for (int bit = hwloc_bitmap_first(set); bit >= 0; bit = hwloc_bitmap_next(set, bit)) {
        numbers.add(bit);
    }
    return numbers;
}

// A Kind is a set of CPUs that hwloc cannot tell apart.
struct Kind {
    RangeSet cpus;
    int rank = 0;  // higher is faster
    bool atom = false;
    std::int64_t capacity = 0;
    std::int64_t megahertz = 0;

    // Favoured cores boost up to an eighth higher than similar ones, while efficiency cores differ
    // by more.
    [[nodiscard]] bool is_a_tier_below(const Kind& top) const {
        if (atom != top.atom) return true;
        if (capacity == 0 && megahertz == 0) return rank < top.rank;
        return capacity * 5 < top.capacity * 4 || megahertz * 5 < top.megahertz * 4;
    }
};

// Returns the kinds with the fastest first.
std::vector<Kind> kinds_of(const Hwloc& hwloc) {
    const int count = hwloc_cpukinds_get_nr(hwloc.get(), 0);
    if (count < 2) return {};
    // hwloc learns Intel's core types only from the component that we leave out.
    RangeSet atoms;
    if (hwloc_topology_is_thissystem(hwloc.get()) != 0) {
        const std::string list = read_file("/sys/devices/cpu_atom/cpus").value_or("");
        atoms = RangeSet::from_text(trim(list)).value_or(RangeSet{});
    }
    const std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)> cpus{hwloc_bitmap_alloc(),
                                                                             hwloc_bitmap_free};
    std::vector<Kind> kinds(static_cast<std::size_t>(count));
    for (unsigned index = 0; Kind & kind : kinds) {
        unsigned fact_count = 0;
        hwloc_info_s* facts = nullptr;
        hwloc_cpukinds_get_info(hwloc.get(), index++, cpus.get(), &kind.rank, &fact_count, &facts,
                                0);
        kind.cpus = numbers_in(cpus.get());
        kind.atom = !kind.cpus.shared_with(atoms).empty();
        for (const hwloc_info_s& fact : std::span{facts, fact_count}) {
            const std::string_view name = fact.name;
            if (name == "CoreType") kind.atom = std::string_view{fact.value} == "IntelAtom";
            if (name == "LinuxCapacity") kind.capacity = parse_integer(fact.value).value_or(0);
            if (name == "FrequencyMaxMHz") kind.megahertz = parse_integer(fact.value).value_or(0);
        }
    }
    std::ranges::sort(kinds, std::greater{}, [](const Kind& kind) {
        return std::tuple{!kind.atom, kind.capacity, kind.megahertz, kind.rank};
    });
    return kinds;
}

void assign_tiers(std::vector<Thread>& threads, const std::vector<Kind>& kinds) {
    std::int64_t tier = 0;
    for (const Kind* top = kinds.data(); const Kind& kind : kinds) {
        if (kind.is_a_tier_below(*top)) {
            top = &kind;
            ++tier;
        }
        for (Thread& thread : threads) {
            if (kind.cpus.contains(thread.id)) thread.tier = tier;
        }
    }
}

// hwloc counts a node that has only memory as local to the CPUs near it. Each CPU is left to the
// first node that has it, which is the innermost, and the one that the kernel names.
void add_domains(Topology& topology, const Hwloc& hwloc, hwloc_obj_type_t type, Unit unit) {
    std::map<std::int64_t, std::int64_t> unclaimed;  // a CPU's index in `threads`
    for (const Thread& thread : topology.threads) unclaimed.emplace(thread.id, unclaimed.size());
    for (const hwloc_obj* object : objects_of(hwloc, type)) {
        Domain domain{.unit = unit, .id = object->logical_index};
        numbers_in(object->cpuset).for_each([&](std::int64_t cpu) {
            const auto thread = unclaimed.extract(cpu);
            if (!thread) return;
            if (domain.count++ == 0 || thread.mapped() < domain.first)
                domain.first = thread.mapped();
        });
        if (unit == Unit::numa) {
            domain.id = object->os_index;
            if (object->total_memory > 0) domain.memory = static_cast<Bytes>(object->total_memory);
        }
        if (domain.count > 0 || unit == Unit::numa) topology.domains.push_back(domain);
    }
}

}  // namespace

Processors discover_processors() {
    const Hwloc hwloc = load();
    Processors found{.is_synthetic = hwloc_topology_is_thissystem(hwloc.get()) == 0};
    const RangeSet affinity = affinity_of();
    for (const hwloc_obj* thread : objects_of(hwloc, HWLOC_OBJ_PU)) {
        if (found.is_synthetic || affinity.contains(thread->os_index)) {
            found.topology.threads.push_back({.id = thread->os_index});
        }
    }
    assign_tiers(found.topology.threads, kinds_of(hwloc));
    constexpr std::array<std::pair<hwloc_obj_type_t, Unit>, 6> units{{
        {HWLOC_OBJ_PACKAGE, Unit::socket},
        {HWLOC_OBJ_DIE, Unit::die},
        {HWLOC_OBJ_NUMANODE, Unit::numa},
        {HWLOC_OBJ_L3CACHE, Unit::l3},
        {HWLOC_OBJ_L2CACHE, Unit::l2},
        {HWLOC_OBJ_CORE, Unit::core},
    }};
    for (const auto& [type, unit] : units) add_domains(found.topology, hwloc, type, unit);
    return found;
}

}  // namespace rmgr
