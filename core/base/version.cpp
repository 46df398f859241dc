#include "core/base/version.hpp"

namespace rmgr {

std::string_view version() {
    return RMGR_VERSION;
}

}  // namespace rmgr
