#include "core/model/limit_table.hpp"

#include "check.hpp"

using namespace sgate;

// The names are those of job_reason_string() in Slurm's common/slurm_protocol_defs.c.
TEST(reasons_are_spelt_as_squeue_spells_them) {
  const auto of_association = [](LimitId limit, const char* resource) {
    return reason_name(row_of(limit).association.reasons, resource);
  };
  const auto of_qos = [](LimitId limit, const char* resource) {
    return reason_name(row_of(limit).qos.reasons, resource);
  };
  assert_text(of_association(LimitId::GrpTres, "cpu"), "AssocGrpCpuLimit");
  assert_text(of_association(LimitId::GrpTres, "mem"), "AssocGrpMemLimit");
  assert_text(of_association(LimitId::GrpTres, "node"), "AssocGrpNodeLimit");
  assert_text(of_association(LimitId::GrpTres, "gres/gpu:a100"), "AssocGrpGRES");
  assert_text(of_association(LimitId::GrpTresMins, "billing"), "AssocGrpBillingMinutes");
  assert_text(of_association(LimitId::MaxSubmitJobs, "jobs"), "AssocMaxSubmitJobLimit");
  assert_text(of_qos(LimitId::MaxTresPerJob, "mem"), "QOSMaxMemoryPerJob");
  assert_text(of_qos(LimitId::MaxTresPerUser, "license/tool"), "QOSMaxLicensePerUser");
  assert_text(of_qos(LimitId::MaxTresPerAccount, "cpu"), "MaxCpuPerAccount");
  assert_text(of_qos(LimitId::MinTresPerJob, "gres/gpu"), "QOSMinGRES");
}

TEST(only_grp_limits_bind_the_associations_below) {
  for (const LimitRow& row : limit_table())
    assert_int_equal(binds_children(row.id), row.name.starts_with("Grp"));
}
