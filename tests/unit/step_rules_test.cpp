#include "core/policy/step_rules.hpp"

#include "check.hpp"

using namespace sgate;

TEST(the_controllers_rules_override_the_plugstack_line) {
  std::vector<std::string> problems;
  const StepRules rules =
      step_rules({"MpiMapping=auto", "Overcommit=no", "steprate=3/1"}, "Overcommit=yes", problems);
  assert_true(problems.empty());
  assert_true(rules.mapping == MpiMapping::Auto);
  assert_true(rules.overcommit == Overcommit::Yes);
  assert_true(rules.step_rate.rate() == (Rate{3, 1}));
  assert_true(step_rules({"Overcommit=no"}, "Overcommit=yes nonsense", problems).overcommit ==
              Overcommit::No);
}

TEST(steps_are_left_alone_under_mode_log_or_a_faulty_line) {
  std::vector<std::string> problems;
  assert_true(step_rules({"MpiMapping=auto Mode=log"}, "", problems).mapping == MpiMapping::Off);
  assert_true(step_rules({"MpiMapping=auto Mode=loud"}, "", problems).mapping == MpiMapping::Off);
  assert_int_equal(problems.size(), 1);
}

TEST(slurms_lists_of_counts_are_expanded) {
  assert_int_equal(total_of("16(x2),8"), 40);
  assert_int_equal(item_of("16(x2),8", 1), 16);
  assert_int_equal(item_of("16(x2),8", 2), 8);
  assert_int_equal(item_of("16(x2),8", 3), 0);
  assert_int_equal(size_of("0-3,8"), 5);
  assert_int_equal(size_of(""), 0);
}

TEST(ranks_are_mapped_by_socket_unless_that_could_fail) {
  assert_text(mapping_for(8, 8, true), "socket");
  assert_text(mapping_for(8, 8, false), "core");
  assert_text(mapping_for(4, 8, false), "socket");
  assert_text(mapping_for(9, 8, false), "hwthread");
  assert_text(mapping_for(9, 0, false), "socket");
}
