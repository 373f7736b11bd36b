#include "core/limits/het_usage.hpp"

namespace sgate {

HetComponentUsage usage_of(const LimitInForce& limit, Stage stage, Count amount) {
  return {.association = limit.association != nullptr ? limit.association->id : 0,
          .qos = limit.qos != nullptr ? limit.qos->id : 0,
          .limit = limit.limit,
          .resource = limit.resource,
          .stage = stage,
          .amount = amount};
}

Count earlier_usage(const LimitInForce& limit, Stage stage, const HetUsage& earlier) {
  const HetComponentUsage key = usage_of(limit, stage, 0);
  Count sum = 0;
  for (const HetComponentUsage& usage : earlier) {
    if (usage.association == key.association && usage.qos == key.qos && usage.limit == key.limit &&
        usage.resource == key.resource && usage.stage == stage) {
      sum = add(sum, usage.amount);
    }
  }
  return sum;
}

}  // namespace sgate
