// Guesses run times from the same user's earlier jobs. A guess only ever orders and plans.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "core/job/request.hpp"

namespace rmgr {

// FNV-1a. Some of its results are stored, so it must not change with the compiler.
std::int64_t hash_of(std::span<const std::string> texts, std::int64_t seed = 0);

// What makes jobs alike, as hashes.
struct SimilarityKey {
    std::uint32_t command = 0;  // with its directory
    std::uint32_t name = 0;     // without its digits, which tend to number the runs

    auto operator<=>(const SimilarityKey&) const = default;
};
SimilarityKey similarity_key_of(std::int64_t signature, std::string_view name);

class Predictor {
public:
    void learn(std::string_view user, SimilarityKey similarity, const Request& request,
               Duration run_time);
    // From the closest kin that has run, and at most the time limit. Not set if none has.
    [[nodiscard]] std::optional<Duration> predict(std::string_view user, SimilarityKey similarity,
                                                  const Request& request) const;
    [[nodiscard]] bool knows_command(std::string_view user, SimilarityKey similarity) const;

private:
    struct Runs {
        Duration last;
        Duration before;
    };
    [[nodiscard]] const Runs* find(std::uint64_t key) const;

    // Two generations, so that memory is bounded and what is in use stays.
    std::unordered_map<std::uint64_t, Runs> recent_;
    std::unordered_map<std::uint64_t, Runs> older_;
};

}  // namespace rmgr
