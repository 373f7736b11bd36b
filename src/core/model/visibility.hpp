// What PrivateData lets one user see. Every message and every JSON field asks here.
//
// Mirrors the PrivateData tests of slurmctld/proc_req.c, and of assoc_mgr_info_get_pack_msg() in
// common/assoc_mgr.c.
#pragma once

#include "core/model/finding.hpp"

namespace sgate {

struct Visibility {
  bool nodes = true, partitions = true, reservations = true;
  // Without `usage`, a user sees their own associations, and the accounts that they coordinate.
  bool usage = true;
  std::vector<std::string_view> coordinated_accounts{};

  [[nodiscard]] bool shows(const Association& association) const;
  // Whether the user may see the finding's limit and usage.
  [[nodiscard]] bool shows(const Finding& finding) const;
};

}  // namespace sgate
