#include "site.hpp"

#include "check.hpp"

using namespace sgate;

TEST(fixes_are_searched_for_only_when_somebody_reads_them) {
  Site site;
  site.rules("MaxCores=8");
  assert_int_equal(site.check("-n9", Advice::None).fixes.size(), 0);
  assert_int_equal(site.check("-n9", Advice::WhenShown).fixes.size(), 1);
  assert_int_equal(site.check("-n8", Advice::Always).fixes.size(), 0);
  site.rules("MaxCores=8 Mode=log");
  assert_int_equal(site.check("-n9", Advice::WhenShown).fixes.size(), 0);
  assert_int_equal(site.check("-n9", Advice::Always).fixes.size(), 1);
}

TEST(a_queued_job_may_have_names_that_its_owner_could_not_ask_for) {
  PlainView view;
  const Request request = sbatch("--qos=part");
  assert_text(brief(evaluate_without_rules(request, resolve(request, view), view, {})),
              "never: InvalidQOS");
  assert_text(
      brief(evaluate_without_rules(request, resolve_queued(request, view), view, {.queued = true})),
      "left to Slurm");
}
