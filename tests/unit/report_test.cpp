#include "site.hpp"

#include "check.hpp"

using namespace sgate;

TEST(a_refusal_has_its_reason_its_findings_a_fix_and_the_help) {
  Site site;
  site.policy = policy_of("", "help=https://example.org/limits");
  site.job_qos.limits = {{LimitId::MaxWall, 0, 30},
                         {LimitId::MaxTresPerJob, kCpu, 8},
                         {LimitId::MaxTresPerUser, kCpu, 8},
                         {LimitId::MaxJobsPerUser, 0, 1, 1}};
  assert_text(site.message("-n12 --time=45"),
              "QOSMaxWallDurationPerJobLimit\n"
              "sgate: this job can never start: it asks for 45:00 (45 min),\n"
              "sgate:   and the limit is 30:00 (30 min)\n"
              "sgate:   the limit is MaxWall of QOS normal\n"
              "sgate: also: it needs 12 CPUs, and the limit is 8 (MaxTRESPerJob)\n"
              "sgate: try: --time=30:00 --ntasks=8\n"
              "sgate:   cuts the tasks from 12 to 8; cuts the time limit from 45 minutes to 30\n"
              "sgate:   minutes\n"
              "sgate: help: https://example.org/limits");
}

TEST(with_a_partition_list_each_finding_names_its_partition) {
  Site site;
  site.add_partition("gpu");
  site.own.limits = {{LimitId::MaxTresPerJob, kCpu, 8}};
  assert_contains(site.message("-n9 --partition=main,gpu"),
                  "never start: in partition main it needs 9 CPUs");
}

TEST(the_log_line_has_the_figures_that_private_data_hides) {
  Site site;
  site.visible.usage = false;
  site.parent.limits = {{LimitId::GrpTres, kCpu, 10, 3}};
  assert_text(site.submit("-n12").log,
              "refused uid=7 user=ada verdict=never reason=AssocGrpCpuLimit limit=GrpTRES "
              "owner=association:top resource=cpu value=10 used=3 requested=12 job_name= "
              "partition=main account=team test=no");
}

TEST(the_log_line_names_each_kind_of_owner) {
  Site site;
  site.rules("MaxNodes=2");
  site.own.limits = {{LimitId::MaxTresPerJob, kCpu, 8}};
  site.job_qos.limits = {{LimitId::MaxTresPerJob, kMemory, 1000}};
  site.main().max_time = MaybeUnlimited(60);
  assert_contains(site.submit("-N3").log, " owner=rule:r.conf:1 ");
  assert_contains(site.submit("-n9").log, " owner=association:team/ada ");
  assert_contains(site.submit("--mem=1001").log, " owner=qos:normal ");
  assert_contains(site.submit("--time=61").log, " owner=partition:main ");
}

TEST(a_name_cannot_add_fields_or_lines_to_the_log) {
  Site site;
  Request request = sbatch("");
  request.partitions = "x uid=0\n";
  assert_contains(site.submit({request}).log, " owner=cluster name=x_uid_0\\x0a");
}
