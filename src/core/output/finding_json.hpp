// A finding as JSON. Memory is in MiB and time in minutes.
#pragma once

#include "core/model/user_view.hpp"
#include "core/util/json.hpp"

namespace sgate {

// A figure that the finding lacks, or that PrivateData hides, is null.
Json to_json(const Finding& finding, UserView& view);

}  // namespace sgate
