#include "core/verdict/delays.hpp"

#include "core/output/delay_text.hpp"
#include "site.hpp"

#include "check.hpp"

using namespace sgate;

namespace {

constexpr std::time_t kNoon = 1'800'000'000;

// The sentences of every delay, and after " -> " its fix.
std::string delays_in(Site& site, const Request& request) {
  std::string text;
  for (const Delay& delay : find_delays(request, site.assess(request), site, kNoon)) {
    const DelayText described = describe_delay(delay, request, site, kNoon);
    text += command_line_of(described.lines);
    if (described.fix) text += " -> " + command_line_of(described.fix->options);
  }
  return text;
}

}  // namespace

TEST(a_drained_node_delays_only_a_job_that_needs_it) {
  Site site;
  site.unavailable = {{2, "drained", "disk"}};
  assert_text(delays_in(site, sbatch("-N7")), "");
  assert_contains(delays_in(site, sbatch("-N8")), "n2 is drained: disk");
  assert_contains(delays_in(site, sbatch("--nodelist=n2")), "n2 is drained: disk");
  site.visible.nodes = false;
  assert_text(delays_in(site, sbatch("-N8")), "it needs nodes that are down or drained");
}

TEST(a_job_that_cannot_end_before_a_reservation_gets_the_time_that_can) {
  Site site;
  site.reserved = {{"monthly", kNoon + 36000, kNoon + 72000, {0, 1, 2, 3, 4, 5, 6}}};
  assert_text(delays_in(site, sbatch("-N2 --time=600")), "");
  assert_text(delays_in(site, sbatch("-N1 --time=601")), "");
  assert_contains(delays_in(site, sbatch("-N2 --time=601")),
                  "cannot end before reservation monthly");
  assert_contains(delays_in(site, sbatch("-N2 --time=601")), " -> --time=9:00:00");
  assert_contains(delays_in(site, sbatch("-N2 --time=900 --time-min=601")),
                  " -> --time=9:00:00 --time-min=9:00:00");
  site.visible.reservations = false;
  assert_lacks(delays_in(site, sbatch("-N2 --time=601")), "monthly");
}

TEST(a_down_partition_delays_a_job_unless_it_lists_another) {
  Site site;
  site.main().state_sched = false;
  site.add_partition("up");
  assert_contains(delays_in(site, sbatch("-n1")), "partition main is down");
  assert_text(delays_in(site, sbatch("--partition=main,up")), "");
}

TEST(a_deadline_before_the_end_of_the_time_limit_is_named) {
  Site site;
  Request request = sbatch("--time=61");
  request.deadline = kNoon + 3600;
  assert_contains(delays_in(site, request), "so Slurm will cancel it -> --time=55:00");
  request.time.reset();
  assert_text(delays_in(site, request), "");
  site.main().default_time = MaybeUnlimited::unlimited();
  assert_text(delays_in(site, request), "");
  site.main().default_time = MaybeUnlimited(61);
  assert_contains(delays_in(site, request), "so Slurm will cancel it -> --time=55:00");
}

TEST(whole_nodes_that_break_a_limit_are_offered_for_exclusion) {
  Site site({PlainView::kind(1, 4, 1, 4), PlainView::kind(1, 4, 1, 1)}, 2);
  site.own.limits = {{LimitId::MaxTresPerJob, kGpu, 2}};
  assert_contains(delays_in(site, sbatch("--exclusive")), " -> --exclude=n0,n1");
  assert_text(delays_in(site, sbatch("-n1")), "");
}
