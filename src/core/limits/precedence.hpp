// Which of the limits that are set really apply.
#pragma once

#include "core/model/finding.hpp"
#include "core/model/user_view.hpp"

namespace sgate {

// One way that a job may run: a job that lists partitions or QOS has several.
struct Route {
  const Partition* partition = nullptr;
  const Association* association = nullptr;
  const Qos* job_qos = nullptr;
  const Qos* partition_qos = nullptr;
  std::string_view account;

  // Whether Slurm checks TRES and time limits at submission.
  [[nodiscard]] bool denies_on_limit() const;
};

Route route_through(Site& site, const Partition& partition, const Association* association,
                    const Qos* job_qos, std::string_view account);

struct LimitInForce : Bound {
  const Association* association = nullptr;  // one of the owners is set
  const Qos* qos = nullptr;

  [[nodiscard]] std::string_view resource_name(const Cluster& cluster) const;
  [[nodiscard]] Finding finding(Verdict verdict, Count requested, const Route& route,
                                const Cluster& cluster) const;
};

// Slurm's check at submission lets a few more limits hide others than its scheduler does.
enum class Stage { Submission, Scheduling };

// First QOS, second QOS, association, then its parents; each owner's in Slurm's order.
std::vector<LimitInForce> limits_in_force(const Route& route, const Cluster& cluster, Stage stage);

}  // namespace sgate
