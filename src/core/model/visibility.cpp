#include "core/model/visibility.hpp"

#include "core/util/strings.hpp"

namespace sgate {

bool Visibility::shows(const Association& association) const {
  return usage || !association.user.empty() ||
         std::ranges::any_of(coordinated_accounts, [&](std::string_view account) {
           return iequals(account, association.account);
         });
}

bool Visibility::shows(const Finding& finding) const {
  switch (finding.kind()) {
    case CauseKind::Accounting:
      return finding.association == nullptr || shows(*finding.association);
    case CauseKind::PartitionNodes:
    case CauseKind::PartitionLimit:
      return partitions;
    case CauseKind::Hardware:
      return nodes;
    case CauseKind::Name:
    case CauseKind::SiteRule:
      return true;
  }
  return false;
}

}  // namespace sgate
