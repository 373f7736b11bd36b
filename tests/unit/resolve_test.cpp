#include "site.hpp"

#include "check.hpp"

using namespace sgate;

TEST(a_job_without_names_gets_the_defaults) {
  PlainView view;
  const Request request = sbatch("--array=0-9:3");
  const Resolution resolution = resolve(request, view);
  assert_ptr_equal(resolution.partitions.at(0), &view.main());
  assert_ptr_equal(resolution.association, &view.own);
  assert_ptr_equal(resolution.qos.at(0), &view.job_qos);
  assert_int_equal(resolution.jobs, 4);
}

TEST(the_first_invalid_name_in_slurms_order_sets_the_error) {
  PlainView view;
  assert_true(view.error("--qos=x --account=x --partition=x --array=0-1001") ==
              ErrorCode::InvalidArray);
  assert_true(view.error("--qos=x --account=x --partition=main,x") == ErrorCode::InvalidPartition);
  assert_true(view.error("--qos=x --account=x") == ErrorCode::InvalidAccount);
  assert_true(view.error("--qos=x") == ErrorCode::InvalidQos);
  assert_true(view.error("--qos=part") == ErrorCode::InvalidQos);
  assert_text(view.verdict("--array=0-1000"), "ok");
  view.main().is_default = false;
  assert_true(view.error("") == ErrorCode::NoDefaultPartition);
}

TEST(names_that_are_not_enforced_refuse_nothing) {
  PlainView view;
  view.facts.enforces_associations = view.facts.enforces_qos = false;
  const Request request = sbatch("--account=x --qos=x");
  assert_text(resolve(request, view).account, "team");
  assert_text(brief(view.assess(request)), "ok");
  view.accounting = false;
  assert_null(resolve(request, view).association);
  assert_text(resolve(request, view).account, "x");
}

TEST(a_closed_partition_passes_jobs_to_its_alternate) {
  PlainView view;
  Partition& spare = view.add_partition("spare");
  view.main().state_submit = false;
  view.main().alternate = "spare";
  assert_ptr_equal(resolve(sbatch(""), view).partitions.at(0), &spare);
  spare.state_submit = false;
  spare.alternate = "main";
  assert_text(view.verdict(""), "left to Slurm");
}

TEST(a_reservation_brings_its_partition_and_opens_a_qos) {
  PlainView view;
  view.add_partition("class");
  view.reservations["lab"] = "class";
  view.job_qos.requires_reservation = true;
  assert_text(resolve(sbatch("--reservation=lab"), view).partitions.at(0)->name, "class");
  assert_text(view.verdict("--reservation=lab"), "ok");
  assert_text(view.verdict(""), "never: InvalidQOS");
}

TEST(a_partition_list_needs_one_association_for_all) {
  PlainView view;
  view.add_partition("gpu");
  const Association& own = view.add_association("team", "gpu");
  assert_ptr_equal(resolve(sbatch("--partition=gpu"), view).association, &own);
  assert_true(view.error("--partition=main,gpu") == ErrorCode::PartitionAssociation);
}

TEST(a_qos_list_is_sorted_by_priority_where_slurm_takes_one) {
  PlainView view;
  view.add_qos("high").priority = 10;
  assert_text(view.verdict("--qos=normal,high"), "never: InvalidQOS");
  view.facts.behaviour.qos_lists = true;
  assert_text(resolve(sbatch("--qos=normal,high"), view).qos.at(0)->name, "high");
  assert_text(view.verdict("--qos=normal,x"), "never: InvalidQOS");
}

TEST(what_sgate_cannot_see_is_left_to_slurm) {
  PlainView view;
  view.own.limits = {{LimitId::MaxTresPerJob, kCpu, 0}};
  view.add_partition("root").root_only = true;
  view.add_partition("staff").allow_groups = {"staff"};
  view.in_group = false;
  for (const char* options :
       {"--partition=root", "--partition=staff", "--nodelist=n99", "--array=x"})
    assert_text(view.verdict(options), "left to Slurm");
  for (const char* options : {"--reservation=x", "--gres=fpga:1", "--licenses=x",
                              "--nodelist=n0 --exclude=n0", "-N1 --nodelist=n0,n1"})
    assert_true(view.assess(sbatch(options)).slurm_refuses);
  assert_text(view.verdict("--account=" + std::string(2000, 'x')), "left to Slurm");
  view.in_group = true;
  assert_text(view.verdict("--partition=staff"), "never: AssocMaxCpuPerJobLimit 1/0");
}
