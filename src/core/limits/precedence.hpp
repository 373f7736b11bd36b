// Which of the association and QOS limits that are set really apply to a job.
//
// Mirrors slurmctld/acct_policy.c: acct_policy_set_qos_order(), and the way in which
// _acct_policy_validate() and acct_policy_job_runnable_post_select() skip a limit that a QOS has
// set.
#pragma once

#include "core/model/finding.hpp"
#include "core/model/user_view.hpp"

namespace sgate {

// One combination of partition, association and QOS under which a job may run. A job that lists
// partitions or QOS has several routes.
struct Route {
  const Partition* partition = nullptr;
  const Association* association = nullptr;
  const Qos* job_qos = nullptr;
  const Qos* partition_qos = nullptr;
  std::string_view account;

  // Whether Slurm checks TRES and time limits at submission.
  [[nodiscard]] bool denies_on_limit() const;
};

Route route_through(UserView& view, const Partition& partition, const Association* association,
                    const Qos* job_qos, std::string_view account);

struct LimitInForce : LimitValue {
  const Association* association = nullptr;  // null if the owner is a QOS
  const Qos* qos = nullptr;
  // Slurm picks a job's node count by this. It leaves out the LimitFactor of the second QOS.
  Count value_for_node_count = value;

  [[nodiscard]] std::string_view tres_name(const Cluster& cluster) const;
  [[nodiscard]] Finding finding(Verdict verdict, Count requested, const Route& route,
                                const Cluster& cluster) const;
};

// At submission Slurm skips a few limits that its scheduler applies. For example, GrpTRES on the
// first QOS then hides MaxTRESPerUser on the second.
enum class Stage { Submission, Scheduling };

// The order is Slurm's: the first QOS, the second QOS, the association, then its parents.
std::vector<LimitInForce> limits_in_force(const Route& route, const Cluster& cluster, Stage stage);

// What the limits on nodes allow, or how far Slurm shrinks a node range because of them.
enum class NodeLimit { Allowed, ChosenBySlurm };

// Slurm shrinks a node range to acct_policy_get_max_nodes(). That function ignores the
// association's MaxTRESPerJob=node when a QOS has a limit on nodes per job, user or account, so
// Slurm can choose more nodes than it then allows.
std::optional<LimitInForce> tightest_node_limit(const std::vector<LimitInForce>& limits,
                                                NodeLimit which);

}  // namespace sgate
