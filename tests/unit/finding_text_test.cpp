#include "core/output/finding_text.hpp"
#include "site.hpp"

#include "check.hpp"

using namespace sgate;

namespace {

std::string first_sentence(Site& site, std::string_view options) {
  return sentence(site.check(options).judgement.findings.at(0), site);
}

}  // namespace

TEST(a_sentence_names_the_need_the_owner_and_the_limit) {
  Site site;
  site.partition_qos.limits = {{LimitId::MaxTresPerJob, kCpu, 64}};
  site.job_qos.limits = {{LimitId::MaxTresPerUser, kMemory, 8192}};
  site.own.limits = {{LimitId::MaxWall, 0, 60}};
  site.parent.limits = {{LimitId::GrpTres, kNode, 6}};
  assert_text(first_sentence(site, "-n65"),
              "it needs 65 CPUs, and QOS part (partition main) allows 64 per job (MaxTRESPerJob)");
  assert_text(first_sentence(site, "--mem=9G"),
              "it needs 9G of memory, and QOS normal allows 8G per user (MaxTRESPerUser)");
  assert_text(first_sentence(site, "--time=90"),
              "it asks for 1:30:00 (90 min), and the association of ada in account team allows "
              "1:00:00 (60 min) per job (MaxWall)");
  assert_text(first_sentence(site, "-N7"),
              "it needs 7 nodes, and account top allows 6 in all (GrpTRES)");
  site.visible.usage = false;
  assert_text(first_sentence(site, "-N7"),
              "it needs 7 nodes, and a parent account allows less (GrpTRES; PrivateData hides the "
              "figures)");
}

TEST(each_scope_and_measure_has_its_words) {
  const auto under = [](const LimitValue& limit, const char* options) {
    Site site;
    site.job_qos.limits = {limit};
    return first_sentence(site, options);
  };
  assert_text(under({LimitId::MaxSubmitJobsPerAccount, 0, 5, 4}, "--array=1-2"),
              "it adds 2 jobs, and QOS normal allows 5 per account, with 4 queued or running "
              "(MaxSubmitJobsPerAccount)");
  assert_text(
      under({LimitId::GrpJobs, 0, 5, 5}, ""),
      "it would be one more running job, and QOS normal allows 5 in all, with 5 running (GrpJobs)");
  assert_text(
      under({LimitId::GrpTresMins, kCpu, 100, 100}, "-n2 --time=10"),
      "it needs 20 CPU-minutes, and QOS normal allows 100 in all, with 100 spent (GrpTRESMins)");
  assert_text(under({LimitId::MaxTresPerNode, kCpu, 4}, "-c5"),
              "it needs 5 CPUs per node, and QOS normal allows 4 per node (MaxTRESPerNode)");
  assert_text(under({LimitId::MinTresPerJob, kCpu, 4}, "-n1"),
              "it asks for 1 CPU, and QOS normal requires at least 4 per job (MinTRESPerJob)");
  assert_text(
      under({LimitId::MaxTresMinsPerJob, kCpu, 100}, "--time=UNLIMITED"),
      "it has no time limit, and QOS normal allows 100 CPU-minutes per job (MaxTRESMinsPerJob)");
}

TEST(a_sentence_quotes_the_name_at_fault) {
  Site site;
  site.add_qos("class").requires_reservation = true;
  assert_text(first_sentence(site, "--partition=a\nb"), "there is no partition 'a\\x0ab'");
  assert_text(first_sentence(site, "--account=x"),
              "you have no association with account 'x' in partition main");
  assert_text(first_sentence(site, "--qos=x"), "there is no QOS 'x'");
  assert_text(first_sentence(site, "--qos=part"), "your association may not use QOS 'part'");
  assert_text(first_sentence(site, "--qos=class"), "QOS class can be used only with --reservation");
  assert_text(first_sentence(site, "--array=1-2000"),
              "its array goes up to index 2000, and indices must stay below 1001 (MaxArraySize)");
  assert_text(first_sentence(site, "--licenses=tool:11"),
              "it needs 11 tool licences, and the cluster has 10");
}

TEST(a_sentence_names_the_partitions_setting) {
  Site site;
  assert_text(first_sentence(site, "-n129"), "it needs 129 CPUs, and partition main has 128");
  site.main().min_nodes = 2;
  site.main().max_nodes = MaybeUnlimited(4);
  site.main().max_memory = {Memory::Per::Node, 4096};
  site.add_partition("lab").allow_accounts = {"a", "b"};
  site.add_partition("high").deny_qos = {"normal"};
  assert_text(first_sentence(site, "-N1"),
              "it asks for 1 node, and partition main requires at least 2 (MinNodes)");
  assert_text(first_sentence(site, "-N5"),
              "it asks for 5 nodes, and partition main allows 4 (MaxNodes)");
  assert_text(first_sentence(site, "-N2 --mem=5G"),
              "it needs 5G of memory per node, and partition main allows 4G (MaxMemPerNode)");
  assert_text(first_sentence(site, "--partition=lab"),
              "partition lab allows only accounts a, b, not team");
  assert_text(first_sentence(site, "--partition=high"), "partition high denies QOS normal");
}

TEST(a_sentence_says_what_the_hardware_lacks_unless_nodes_are_private) {
  Site site({PlainView::kind(2, 8, 1, 2), PlainView::kind(1, 4, 1)});
  assert_text(first_sentence(site, "-c17"),
              "it needs 17 CPUs on one node, and the best in partition main can give it 16");
  assert_text(first_sentence(site, "-N9 --gres=gpu:1"),
              "it needs 9 nodes, and partition main has 8 that can serve it");
  assert_text(
      first_sentence(site, "-N2 -n33"),
      "it needs 33 CPUs, and the 2 nodes that it can take in partition main can give it 32");
  assert_text(first_sentence(site, "--constraint=k0&k1"),
              "no node of partition main meets its constraint 'k0&k1'");
  site.visible.nodes = false;
  assert_text(first_sentence(site, "-c17"),
              "partition main cannot take 17 CPUs (Hardware; PrivateData hides the details)");
}

TEST(a_sentence_names_the_line_of_a_site_rule) {
  Site site;
  site.rules("Overcommit=no\nMaxSubmitCores=20");
  site.queue.jobs = {{.id = 1, .uid = kAda, .size = {1, 16}}};
  assert_text(first_sentence(site, "-n4 --overcommit"),
              "it puts 4 tasks on 1 CPU, and the site rule at r.conf:1 forbids that "
              "(Overcommit=no); drop --overcommit");
  assert_text(first_sentence(site, "-n5"),
              "it needs 5 cores, and the site rule at r.conf:2 allows 20 over your pending and "
              "running jobs, with 16 taken (MaxSubmitCores)");
}
