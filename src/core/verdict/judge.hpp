// The verdict of Slurm's own limits and of the hardware on one request. It knows no site rule.
//
// Mirrors the order of job_allocate() and _select_nodes_parts() in slurmctld/job_mgr.c.
#pragma once

#include "core/verdict/component_nodes.hpp"
#include "core/verdict/schedule_check.hpp"

namespace sgate {

enum class OtherCauses { Sought, Ignored };  // see other_causes.hpp

struct JudgeOptions {
  Question question = Question::CanEverStart;
  // The job is in the queue already, so Slurm's checks at submission are skipped.
  bool queued = false;
  // For a component of a heterogeneous job: what those before it take.
  const HetUsage* earlier = nullptr;
  const ComponentNodes* earlier_nodes = nullptr;
  // For a queued job: Slurm took its time limit from a MaxWall, and lowers it to fit another.
  bool time_from_limits = false;
  // If false, the model refuses no job: what Slurm refuses is only explained, and what Slurm would
  // queue is left to it, with the finding as the `prediction`.
  bool trusts_model = true;
  OtherCauses other_causes = OtherCauses::Sought;
};

struct Judgement {
  Verdict verdict = Verdict::Ok;
  Findings findings{};               // worst first
  std::optional<Refusal> refusal{};  // for retry and never
  Resolution resolution{};
  std::optional<RouteResult> route_result{};  // of the route that comes closest to starting
  HetUsage het_usage{};
  ComponentNodes own_nodes{};
  bool left_to_slurm = false;
  // The refusal rests on the model of the hardware, or of Slurm's estimate under DenyOnLimit, and
  // Slurm is expected to give it by itself. The gate then only explains, so a wrong model costs no
  // job.
  bool slurm_refuses = false;
  bool slurm_tests_nodes = false;  // in every route of a refused job; see RouteResult::tests_nodes
  // Slurm refuses although one of the listed partitions or QOS could run the job.
  bool refused_for_one_list_entry = false;
  bool refused_at_submission = false;   // by one of Slurm's checks before it looks for nodes
  std::optional<Finding> prediction{};  // see JudgeOptions::trusts_model
  // The model passes the job, and Slurm is expected to refuse it for a cause beyond the model.
  bool only_by_other_cause = false;
};

// Adds what a component of a heterogeneous job takes to what those before it take.
void add_component(const Judgement& component, HetUsage& usage, ComponentNodes& nodes);

// Adds the findings of site rules. Where Slurm would refuse too, its reason and error code stay.
void add_rule_findings(Judgement& judgement, const Findings& findings);

// If the steps run out, the job is left to Slurm.
Judgement judge(const Request& request, Resolution resolution, UserView& view,
                const JudgeOptions& options);

}  // namespace sgate
