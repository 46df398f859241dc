// Reads the keys of one job of a submit file, as they are defined at its `queue` statement.
#pragma once

#include "cmd/compat/common/translation.hpp"
#include "cmd/compat/htcondor/macros.hpp"

namespace rmgr::compat::htcondor {

class Description {
public:
    using Keys = std::initializer_list<std::string_view>;

    explicit Description(Macros& macros) : macros_(&macros) {}
    [[nodiscard]] Macros& macros() const { return *macros_; }

    // Calls `action` with the value of the first key that has one. An error then names that key and
    // its line. A key may also be written without its underscores, with or without a leading `+`.
    void with(Keys keys, const std::function<void(const std::string& value)>& action) const;
    [[nodiscard]] std::string text(Keys keys) const;
    [[nodiscard]] bool is_on(std::string_view key, bool otherwise = false) const;
    [[nodiscard]] std::optional<std::int64_t> integer(Keys keys) const;

private:
    Macros* macros_;
};

// Translates the sizes, `requirements` and `rank` into the job's request.
void translate_request(const Description& description, Translation& job);

// All jobs of a file must have the same retries, holds, time limits, names and `getenv`.
Words shared_settings(const Description& description);
void translate_shared(const Description& description, Translation& job);
void require_shared(const Description& description, const Words& first, Translation& job);

}  // namespace rmgr::compat::htcondor
