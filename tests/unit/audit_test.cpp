#include "core/audit/draft.hpp"
#include "core/audit/evidence.hpp"
#include "site.hpp"

#include "check.hpp"

using namespace sgate;

namespace {

JobRecord past_job(std::uint32_t id, std::string_view line, Time submitted, Time ended = 0) {
  return {.id = id,
          .uid = kAda,
          .submitted = submitted,
          .eligible = submitted,
          .ended = ended,
          .cancelled = ended != 0,
          .account = "team",
          .partitions = "main",
          .qos = "normal",
          .submit_line = line};
}

// For each key: refused, changed, refused or changed, not judged.
std::string effect_of(std::string_view rules, const std::vector<JobRecord>& jobs) {
  Site site;
  site.rules(rules);
  DraftReplay replay;
  for (const JobRecord& job : jobs) replay.add(job);
  const DraftEffect effect = replay.run(
      site.policy, [&](std::uint32_t) -> UserView& { return site; },
      [](std::uint32_t) { return std::vector<std::uint32_t>(); }, [](Count, Count) {});
  std::string text;
  for (const KeyEffect& key : effect.keys) {
    text += text.empty() ? "" : " ";
    for (const Count count : {key.refused, key.changed, key.refused_or_changed, key.not_judged})
      text += std::to_string(count);
    if (key.shadowed_by != nullptr) text += " by " + key.shadowed_by->source;
  }
  return text;
}

}  // namespace

TEST(a_sum_is_replayed_in_the_order_of_submission_without_the_jobs_that_it_refuses) {
  const std::vector<JobRecord> jobs{past_job(4, "srun -N3 a", 400), past_job(2, "srun -N3 a", 200),
                                    past_job(3, "srun -N1 a", 250, 350),
                                    past_job(1, "srun -N3 a", 100, 300)};
  assert_text(effect_of("MaxSubmitNodes=4", jobs), "1000");
  assert_text(effect_of("MaxSubmitNodes=6", jobs), "1000");
  assert_text(effect_of("MaxSubmitNodes=7", jobs), "0000");
}

TEST(the_runs_of_a_requeued_job_count_once_and_the_tasks_of_an_array_each) {
  std::vector<JobRecord> jobs{past_job(1, "srun -N2 a", 100, 200),
                              past_job(1, "srun -N2 a", 200, 300)};
  for (JobRecord& run : jobs) {
    run.own_id = 1;
    run.started = run.submitted;
  }
  assert_text(effect_of("MaxSubmitNodes=2", jobs), "0000");
  jobs[1].own_id = 2;
  assert_text(effect_of("MaxSubmitNodes=2", jobs), "1000");
}

TEST(a_rate_counts_an_array_once_and_gets_back_the_token_of_a_refused_job) {
  std::vector<JobRecord> jobs{past_job(1, "srun -N3 a", 100), past_job(2, "srun a", 101),
                              past_job(2, "srun a", 101), past_job(5, "srun a", 102),
                              past_job(6, "srun a", 200)};
  assert_text(effect_of("MaxNodes=2 SubmitRate=1/60", jobs), "1000 1000");
}

TEST(the_components_of_a_recorded_job_add_up) {
  std::vector<JobRecord> jobs(2, past_job(1, "srun -N2 a : -N2 b", 100));
  jobs[0].component = 0;
  jobs[1].component = 1;
  assert_text(effect_of("MaxNodes=3", jobs), "1000");
  assert_text(effect_of("MaxNodes=4", jobs), "0000");
}

TEST(of_a_script_only_what_is_certain_is_counted) {
  std::vector<JobRecord> jobs(4, past_job(0, "sbatch job.sh", 100));
  for (std::uint32_t id = 0; id < jobs.size(); ++id) jobs[id].id = id + 1;
  jobs[0].nodes = jobs[0].cpus = 3;
  jobs[1].started = jobs[2].started = 101;
  jobs[1].allocated_nodes = jobs[1].allocated_cpus = 3;
  jobs[2].allocated_nodes = jobs[2].allocated_cpus = 2;
  assert_text(effect_of("MaxNodes=2 Layout=socket", jobs), "1011 0003");
}

TEST(a_line_that_a_later_one_overrides_is_named) {
  assert_text(effect_of("User=ada MaxNodes=1\nMaxNodes=2", {past_job(1, "srun -N1-4 a", 100)}),
              "0000 by r.conf:2 0100");
}

TEST(a_cancelled_job_is_abandoned_by_todays_limits_or_by_slurms_reason) {
  Site site;
  site.own.limits = {{LimitId::MaxTresPerJob, kCpu, 8}};
  Evidence evidence([&](std::uint32_t) -> UserView& { return site; }, 1000);
  std::vector<JobRecord> jobs{past_job(1, "srun -n9 a", 100, 160), past_job(2, "srun a", 100, 400),
                              past_job(3, "srun a", 100, 400), past_job(4, "srun -n9 a", 100, 400)};
  jobs[1].reason = "QOSMaxWallDurationPerJobLimit";
  jobs[2].reason = "QOSMaxCpuPerUserLimit";
  jobs[3].eligible = 0;
  for (const JobRecord& job : jobs) evidence.add(job);
  assert_int_equal(evidence.abandoned().all.jobs, 2);
  assert_int_equal(evidence.abandoned().all.seconds, 360);
  assert_contains(evidence.abandoned().by_cause.at("AssocMaxCpuPerJobLimit").explanation, "9 CPUs");
  assert_false(evidence.score(std::nullopt).since.has_value());
  assert_int_equal(evidence.score(99).missed.size(), 2);
  assert_int_equal(evidence.score(100).missed.size(), 0);
}

TEST(only_a_job_marked_never_that_starts_unchanged_is_wrong) {
  Site site;
  Evidence evidence([&](std::uint32_t) -> UserView& { return site; }, 1000);
  std::uint32_t id = 0;
  for (const char* comment :
       {"mine sgate:trial=never,X,2,1 more", "sgate:trial=never,X,2,1 sgate:updated",
        "sgate:trial=refused,SgateMaxNodes,2,1", "sgate:trial=changed", "sgate:trial=other"}) {
    JobRecord job = past_job(++id, "srun a", 100);
    job.started = 101;
    job.admin_comment = comment;
    evidence.add(job);
  }
  const TrialScore score = evidence.score(std::nullopt);
  assert_true(score.would_refuse() == 3 && score.changed.size() == 1 && score.wrong.size() == 1);
  assert_true(score.wrong.at(1).passes_today && score.wrong.at(1).mark.requested == 2);
}
