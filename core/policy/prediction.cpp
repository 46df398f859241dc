#include "core/policy/prediction.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/hash.hpp"

namespace rmgr {
namespace {

constexpr std::size_t generation_size = 20'000;

std::uint64_t mixed(std::uint64_t hash, std::integral auto value) {
    hash = (hash ^ static_cast<std::uint64_t>(value)) * 0x9e3779b97f4a7c15U;
    return hash ^ (hash >> 32);
}

// The key for the most similar jobs comes first.
std::array<std::uint64_t, 4> keys_of(std::string_view user, SimilarityKey similarity,
                                     const Request& request) {
    const std::uint64_t owner = std::hash<std::string_view>{}(user);
    const std::uint64_t name = mixed(mixed(owner, 1), similarity.name);
    const std::uint64_t limit = mixed(name, request.time_limit.value_or(Duration{}).count());
    return {mixed(owner, similarity.command), mixed(limit, request.cpus), limit, name};
}

}  // namespace

std::int64_t hash_of(std::span<const std::string> texts, std::int64_t seed) {
    auto hash = static_cast<std::uint64_t>(seed) ^ fnv_basis;
    for (const std::string& text : texts) hash = fnv_hash(text, hash) * fnv_prime;
    return static_cast<std::int64_t>(hash);
}

SimilarityKey similarity_key_of(std::int64_t signature, std::string_view name) {
    std::uint64_t hash = fnv_basis;
    for (const char byte : name) {
        if (byte < '0' || byte > '9') hash = mixed(hash, byte);
    }
    return {static_cast<std::uint32_t>(mixed(0, signature)), static_cast<std::uint32_t>(hash)};
}

const Predictor::Runs* Predictor::find(std::uint64_t key) const {
    for (const auto* generation : {&recent_, &older_}) {
        if (const auto found = generation->find(key); found != generation->end())
            return &found->second;
    }
    return nullptr;
}

void Predictor::learn(std::string_view user, SimilarityKey similarity, const Request& request,
                      Duration run_time) {
    if (recent_.size() >= generation_size) older_ = std::exchange(recent_, {});
    const auto keys = keys_of(user, similarity, request);
    for (const std::uint64_t key : std::span{keys}.subspan(similarity.command == 0 ? 1 : 0)) {
        const Runs* known = find(key);
        const Runs runs{run_time, known != nullptr ? known->last : run_time};
        recent_[key] = runs;
    }
}

std::optional<Duration> Predictor::predict(std::string_view user, SimilarityKey similarity,
                                           const Request& request) const {
    for (const std::uint64_t key : keys_of(user, similarity, request)) {
        const Runs* runs = find(key);
        if (runs == nullptr) continue;
        return std::min((runs->last + runs->before) / 2,
                        request.time_limit.value_or(longest_duration));
    }
    return std::nullopt;
}

bool Predictor::knows_command(std::string_view user, SimilarityKey similarity) const {
    return find(keys_of(user, similarity, {}).front()) != nullptr;
}

}  // namespace rmgr
