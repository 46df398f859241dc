// An rmgr_value is a Json under another name, so that its elements are values too.
#pragma once

#include "json.hpp"
#include "rmgr.h"

namespace librmgr {

rmgr_value* new_value(Json json);

}  // namespace librmgr
