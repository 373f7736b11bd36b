#include "core/policy/review.hpp"

#include "check.hpp"
#include "site.hpp"

using namespace sgate;

namespace {

std::string reviewed(std::string_view rules) {
  const PlainView view;
  const PolicyReview review = review_policy(policy_of(rules), &view.facts, 1'500'000'000);
  std::string text;
  for (const auto* lines : {&review.expired, &review.shadowed, &review.contradictory}) {
    for (const std::string& line : *lines) text += line + '\n';
  }
  return text;
}

}  // namespace

TEST(a_line_is_shadowed_only_if_later_ones_cover_all_its_jobs) {
  assert_text(reviewed("User=ada MaxNodes=9\nMaxNodes=1"),
              "r.conf:1: MaxNodes=9 never holds, since r.conf:2 sets it again for the same jobs\n");
  assert_contains(
      reviewed("Partition=a,b MaxNodes=9\nPartition=a* MaxNodes=1\nPartition=b MaxNodes=1"),
      "r.conf:1: MaxNodes=9 never");
  assert_contains(reviewed("Group=students Exempt=yes\nGroup=students QOS=x MaxNodes=1"),
                  "r.conf:1 exempts the same jobs");
  for (const char* later :
       {"User=ada", "Partition=gpu1", "JobType=batch", "Until=2030-01-01", "Reservation=*"})
    assert_text(reviewed(std::string("Partition=gpu* MaxNodes=9\n") + later + " MaxNodes=1"), "");
}

TEST(expired_and_contradictory_lines_are_named) {
  assert_text(reviewed("Until=2001-01-01 MaxNodes=1"), "r.conf:1: Until=2001-01-01 is over\n");
  assert_text(reviewed("MaxNodes=2\nQOS=wide MinNodes=4"),
              "r.conf:2: MinNodes=4 cannot be met under MaxNodes=2 of r.conf:1\n");
  assert_text(reviewed("MaxNodes=2\nQOS=wide MinNodes=4 MaxNodes=8"), "");
  assert_text(
      reviewed("Partition=m* MinMemPerNode=1T"),
      "r.conf:1: MinMemPerNode=1T cannot be met in partition main, which can give 16000M\n");
}

TEST(a_line_needs_an_association_with_its_user_and_account) {
  const PlainView view;
  const Policy policy =
      policy_of("User=ada ParentAccount=top MaxNodes=1\nUser=ada Account=top MaxNodes=1");
  const auto lines = lines_without_association(policy, {{kAda, &view.own}});
  assert_int_equal(lines.size(), 1);
  assert_contains(lines[0], "r.conf:2: ");
}
