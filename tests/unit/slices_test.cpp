#include "core/split/slices.hpp"

#include <random>

#include "check.hpp"

using namespace sgate;

TEST(a_slice_that_slurm_lost_is_unsent_again) {
  Slices slices{{1, 2, 3, 4, 5}};
  slices.add({7, {1, 2}});
  slices.add({8, {3}});
  assert_true(slices.are_unsent({4, 5}) && !slices.are_unsent({3, 4}) && !slices.are_unsent({}));
  slices.take_back(7);
  assert_text(format_indices(slices.unsent), "1-2,4-5");
  assert_true(slices.find(7) == nullptr && slices.active() == 1);
}

TEST(the_shares_fill_the_throttle_and_never_pass_it) {
  std::mt19937 random(2);
  for (int round = 0; round < 200; ++round) {
    const Count throttle = 1 + random() % 12;
    Slices slices{read_indices("0-59", 60)};
    for (std::uint32_t job = 1; !slices.runs_by_itself(throttle); ++job) {
      const auto size =
          static_cast<std::ptrdiff_t>(std::min<std::size_t>(random() % 9, slices.unsent.size()));
      if (size > 0) slices.add({job, {slices.unsent.begin(), slices.unsent.begin() + size}});
      const std::vector<Count> shares = slices.shares(throttle);
      const Count active = slices.active();
      Count may_run = 0;
      for (std::size_t i = 0; i < shares.size(); ++i) {
        Slice& slice = slices.sent[i];
        assert_true(shares[i] >= slice.share);
        slice.share = shares[i];
        slice.released = slice.share > 0;
        may_run += std::min(slice.share, slice.active);
        slice.active -= random() % (std::min(slice.share, slice.active) + 1);
      }
      assert_int_equal(may_run, std::min(throttle, active));
    }
  }
}

TEST(the_search_for_room_is_exact_and_short) {
  for (Count room = 0; room <= 1100; room += 1 + room / 8) {
    for (const Count guess : {Count{0}, Count{7}, room, Count{5000}}) {
      Count calls = 0;
      const Count found =
          most_that_fit(guess, 1000, [&](Count size) { return ++calls > 0 && size <= room; });
      assert_int_equal(found, std::min<Count>(room, 1000));
      assert_true(calls <= (guess == room ? 2U : 22U));
    }
  }
}

TEST(a_dependency_keeps_only_the_terms_that_hold_for_each_task_anew) {
  assert_text(dependency_after_start("afterok:7:8,after:9+5"), "");
  assert_text(dependency_after_start("afterok:7,AfterCorr:8,singleton"), "AfterCorr:8,singleton");
  assert_text(dependency_after_start("afterok:7?afterany:8"), "");
  assert_text(dependency_after_start("afterok:7?aftercorr:8"), "afterok:7?aftercorr:8");
}
