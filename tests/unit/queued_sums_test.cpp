#include "core/gate/queued_sums.hpp"

#include "check.hpp"

using namespace sgate;

namespace {

// Each job's state is its node count. A quick reading doubles it.
struct PlainRecords : JobRecords {
  std::map<std::uint32_t, Count> nodes;
  Count exact_readings = kLargestCount, looks = 0;
  bool own_partitions = false;

  std::optional<std::uint64_t> state_of(std::uint32_t job) override {
    ++looks;
    return nodes.contains(job) ? std::optional(nodes[job]) : std::nullopt;
  }
  bool can_be_exact() override { return exact_readings > 0; }
  Reading read(std::uint32_t job) override {
    const bool exact = can_be_exact();
    exact_readings = subtract(exact_readings, 1);
    return {{"team",
             own_partitions ? std::to_string(job) : "main",
             "",
             {nodes[job] * (exact ? 1 : 2), 0}},
            exact};
  }

  QueuedSums add_jobs(std::uint32_t count) {
    QueuedSums sums;
    for (std::uint32_t job = 1; job <= count; ++job) {
      nodes[job] = 1;
      sums.add(job);
    }
    return sums;
  }
};

Count nodes_summed(const QueuedSums& sums, std::optional<std::uint32_t> without = {}) {
  Count nodes = 0;
  for (const QueuedUsage& usage : sums.sums(without)) nodes += usage.size.nodes;
  return nodes;
}

}  // namespace

TEST(a_sum_follows_jobs_that_end_come_back_and_go) {
  PlainRecords records;
  QueuedSums sums = records.add_jobs(3);
  sums.add(2);
  assert_true(sums.refresh(records, 1, 10));
  assert_int_equal(nodes_summed(sums), 3);
  assert_int_equal(nodes_summed(sums, 2), 2);
  records.nodes[1] = 0;
  records.nodes.erase(2);
  sums.refresh(records, 1, 10);
  assert_int_equal(nodes_summed(sums), 1);
  records.nodes[1] = 5;
  sums.refresh(records, 1, 10);
  assert_int_equal(nodes_summed(sums), 6);
}

TEST(a_refresh_looks_at_a_bounded_number_of_jobs_and_at_each_in_turn) {
  PlainRecords records;
  QueuedSums sums = records.add_jobs(100);
  sums.refresh(records, 1, 10);
  for (auto& [job, nodes] : records.nodes) nodes = 2;
  records.looks = 0;
  assert_false(sums.refresh(records, 1, 10));
  assert_int_equal(records.looks, 10);
  for (int i = 0; i < 9; ++i) sums.refresh(records, 1, 10);
  assert_int_equal(nodes_summed(sums), 200);
  records.nodes[50] = 7;
  sums.note_update(50);
  sums.forget_unread();
  sums.refresh(records, 1, 0);
  assert_int_equal(nodes_summed(sums), 205);
}

TEST(a_quick_size_gives_way_to_the_exact_one_and_new_hardware_keeps_the_old_meanwhile) {
  PlainRecords records;
  QueuedSums sums = records.add_jobs(10);
  records.exact_readings = 4;
  assert_false(sums.refresh(records, 1, 10));
  assert_int_equal(nodes_summed(sums), 16);
  records.exact_readings = 6;
  assert_true(sums.refresh(records, 1, 10));
  assert_false(sums.refresh(records, 2, 10));
  assert_int_equal(nodes_summed(sums), 10);
}

TEST(jobs_in_too_many_places_count_under_every_rule) {
  PlainRecords records;
  records.own_partitions = true;
  QueuedSums sums = records.add_jobs(600);
  sums.forget_a_few([](std::uint32_t) { return false; });
  sums.refresh(records, 1, 0);
  assert_int_equal(sums.sums({}).size(), 512);
  assert_true(sums.sums({}).back().anywhere);
  assert_int_equal(nodes_summed(sums), 598);
}
