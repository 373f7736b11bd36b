#include "plain_view.hpp"

#include "check.hpp"

using namespace sgate;

TEST(private_usage_hides_parent_accounts_but_not_from_their_coordinators) {
  const PlainView view;
  Visibility visibility{.usage = false};
  assert_true(visibility.shows(view.own));
  assert_false(visibility.shows(view.parent));
  assert_false(visibility.shows(Finding{.association = &view.parent}));
  assert_true(visibility.shows(Finding{.qos = &view.job_qos}));
  visibility.coordinated_accounts = {"TOP"};
  assert_true(visibility.shows(view.parent));
}

TEST(private_nodes_and_partitions_each_hide_their_own_findings) {
  const Visibility no_nodes{.nodes = false};
  const Visibility no_partitions{.partitions = false};
  assert_false(no_nodes.shows(never(Cause::NodeTooSmall, "main")));
  assert_true(no_nodes.shows(never(Cause::PartitionMaxTime, "main")));
  assert_true(no_partitions.shows(never(Cause::NodeTooSmall, "main")));
  assert_false(no_partitions.shows(never(Cause::PartitionMaxTime, "main")));
  assert_false(no_partitions.shows(never(Cause::PartitionCpus, "main")));
  assert_true(no_partitions.shows(never(Cause::UnknownPartition, "")));
  assert_true(no_partitions.shows(never(Cause::CapPerJob, "main")));
}
