#include "core/rules/usage.hpp"

#include "core/util/strings.hpp"

namespace sgate {

NodesAndCores usage_under(const Rule& rule, const RuleUser& user) {
  NodesAndCores sum;
  RuleTarget target{.uid = user.uid, .gids = user.gids};
  for (const QueuedUsage& usage : user.queued()) {
    target.account = usage.account;
    bool selected = false;
    for (const std::string_view partition : split(usage.partitions)) {
      for (const std::string_view qos :
           usage.qos.empty() ? std::vector<std::string_view>{""} : split(usage.qos)) {
        target.partition = partition;
        target.qos = qos;
        selected |= rule.selects(target);
      }
    }
    if (selected) sum += usage.size;
  }
  return sum;
}

}  // namespace sgate
