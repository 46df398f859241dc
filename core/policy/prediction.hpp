// Predicts run times from the same user's earlier jobs. A prediction never limits a job.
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

// Some of these hashes are stored, so the result must not depend on the compiler.
std::int64_t hash_of(std::span<const std::string> texts, std::int64_t seed = 0);

// Jobs with equal hashes here are expected to run for a similar time.
struct SimilarityKey {
    std::uint32_t command = 0;  // The working directory is hashed too.
    std::uint32_t name = 0;     // Digits are left out, because they often number the runs.

    auto operator<=>(const SimilarityKey&) const = default;
};
SimilarityKey similarity_key_of(std::int64_t signature, std::string_view name);

class Predictor {
public:
    void learn(std::string_view user, SimilarityKey similarity, const Request& request,
               Duration run_time);
    // Uses the most similar jobs that have run, if any. The result is at most the time limit.
    [[nodiscard]] std::optional<Duration> predict(std::string_view user, SimilarityKey similarity,
                                                  const Request& request) const;
    [[nodiscard]] bool knows_command(std::string_view user, SimilarityKey similarity) const;

private:
    struct Runs {
        Duration last;
        Duration before;
    };
    [[nodiscard]] const Runs* find(std::uint64_t key) const;

    // There are two generations, so that memory is bounded and entries in use are kept.
    std::unordered_map<std::uint64_t, Runs> recent_;
    std::unordered_map<std::uint64_t, Runs> older_;
};

}  // namespace rmgr
