#include "plain_view.hpp"

#include "check.hpp"

using namespace sgate;

TEST(tres_are_found_by_family_name_and_type) {
  const PlainView view;
  assert_true(view.facts.find_tres("gres", "gpu") == kGpu);
  assert_true(view.facts.find_tres("gres", "gpu", "A100") == kA100);
  assert_true(view.facts.find_tres("license", "tool") == kToolLicense);
  assert_false(view.facts.find_tres("gres", "gpu", "v100").has_value());
  assert_false(view.facts.find_tres("gres", "tool").has_value());
}
