// The results of the checks of `doctor`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/names.hpp"

namespace rmgr::cli {

enum class Verdict : std::uint8_t { ok, warning, fault };
constexpr auto names(Verdict /*tag*/) {
    return name_list("ok", "warning", "fault");
}

struct Finding {
    std::string check;
    Verdict verdict = Verdict::ok;
    std::string detail;
    std::string remedy;

    static void fields(auto& self, auto& visit) {
        visit("check", self.check);
        visit("verdict", self.verdict);
        visit("detail", self.detail);
        visit("remedy", self.remedy.empty() ? std::nullopt : std::optional{self.remedy});
    }
};
using Findings = std::vector<Finding>;

}  // namespace rmgr::cli
