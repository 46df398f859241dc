#include "exec/process/affinity.hpp"

#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <climits>
#include <cstddef>

#include "core/base/text.hpp"
#include "exec/system/kernel_files.hpp"

namespace rmgr {
namespace {

constexpr std::size_t word_size = sizeof(unsigned long);
constexpr std::size_t word_bits = word_size * CHAR_BIT;
constexpr std::size_t max_kernel_cpus = 8192;

}  // namespace

KernelMask::KernelMask(const RangeSet& numbers) {
    numbers.for_each([this](std::int64_t number) {
        const auto bit = static_cast<std::size_t>(number);
        words_.resize(bit / word_bits + 1);
        words_.back() |= 1UL << (bit % word_bits);
    });
}

bool KernelMask::set_as_affinity(pid_t thread) const {
    return ::syscall(SYS_sched_setaffinity, thread, words_.size() * word_size, words_.data()) == 0;
}

bool KernelMask::set_as_memory_nodes() const {
    // The kernel reads one bit fewer than it is told to.
    return ::syscall(SYS_set_mempolicy, MPOL_BIND, words_.data(), words_.size() * word_bits + 1) ==
           0;
}

RangeSet affinity_of(pid_t thread) {
    std::array<unsigned long, max_kernel_cpus / word_bits> words{};
    ::syscall(SYS_sched_getaffinity, thread, sizeof words, words.data());
    RangeSet cpus;
    for (std::int64_t first = 0; unsigned long word : words) {
        for (; word != 0; word &= word - 1) cpus.add(first + std::countr_zero(word));
        first += std::int64_t{word_bits};
    }
    return cpus;
}

void move_threads(pid_t process, const RangeSet& from, const RangeSet& to) {
    for (const std::string& name : subfolders_of("/proc/" + std::to_string(process) + "/task")) {
        const auto thread = static_cast<pid_t>(parse_integer(name).value_or(process));
        const RangeSet had = affinity_of(thread);
        const RangeSet kept = had.shared_with(to);
        const RangeSet& wanted = had == from || kept.empty() ? to : kept;
        // The call fails for a thread that has exited or changed its user, which is harmless.
        if (wanted != had) static_cast<void>(KernelMask{wanted}.set_as_affinity(thread));
    }
}

}  // namespace rmgr
