#include "core/schedule/load_profile.hpp"

#include <algorithm>

namespace rmgr {
namespace {

void add_to(Amounts& sum, const Amounts& more, std::int64_t sign) {
    sum.cpus += sign * more.cpus;
    sum.memory += sign * more.memory;
    sum.attempts += sign * more.attempts;
}

}  // namespace

LoadProfile::LoadProfile(Duration now, std::vector<Step> releases) {
    if (!std::ranges::is_sorted(releases, {}, &Step::time))
        std::ranges::sort(releases, {}, &Step::time);
    Amounts booked;
    for (const Step& release : releases) add_to(booked, release.booked, 1);
    steps_.reserve(releases.size() + 3);
    steps_.push_back({now, booked});
    for (const Step& release : releases) {
        if (release.time != steps_.back().time) steps_.push_back({release.time, booked});
        add_to(booked, release.booked, -1);
        steps_.back().booked = booked;
    }
}

std::size_t LoadProfile::index_at(Duration time) const {
    const auto next = std::ranges::upper_bound(steps_, time, {}, &Step::time);
    return static_cast<std::size_t>(std::max<std::ptrdiff_t>(next - steps_.begin() - 1, 0));
}

std::size_t LoadProfile::split_at(Duration time) {
    const std::size_t index = index_at(time);
    if (steps_[index].time >= time) return index;
    steps_.insert(steps_.begin() + static_cast<std::ptrdiff_t>(index) + 1,
                  {time, steps_[index].booked});
    return index + 1;
}

void LoadProfile::add(Duration begin, Duration end, const Amounts& amounts, std::int64_t sign) {
    const std::size_t first = split_at(begin);
    const std::size_t last = split_at(end);
    for (std::size_t index = first; index < last; ++index)
        add_to(steps_[index].booked, amounts, sign);
}

Amounts LoadProfile::peak(Duration begin, Duration end) const {
    Amounts peak;
    for (std::size_t index = index_at(begin); index < steps_.size() && steps_[index].time < end;
         ++index) {
        const Amounts& booked = steps_[index].booked;
        peak = {std::max(peak.cpus, booked.cpus), std::max(peak.memory, booked.memory),
                std::max(peak.attempts, booked.attempts)};
    }
    return peak;
}

std::optional<Duration> LoadProfile::first_room(Duration from, Duration before, Duration length,
                                                const Amounts& most) const {
    for (std::size_t index = index_at(from); from < before; ++index) {
        if (index == steps_.size() || steps_[index].time >= from + length) return from;
        const Amounts& booked = steps_[index].booked;
        if (booked.cpus <= most.cpus && booked.memory <= most.memory &&
            booked.attempts <= most.attempts) {
            continue;
        }
        if (index + 1 == steps_.size()) break;
        from = steps_[index + 1].time;
    }
    return std::nullopt;
}

std::optional<Duration> LoadProfile::step_after(Duration time) const {
    const std::size_t next = index_at(time) + 1;
    return next < steps_.size() ? std::optional{steps_[next].time} : std::nullopt;
}

}  // namespace rmgr
