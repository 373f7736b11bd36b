// The checks. Each adds findings and notes; one that asks the controller may throw Failure.
#pragma once

#include "cli/doctor/host.hpp"
#include "cli/rpc/remote_view.hpp"
#include "system/policy_files.hpp"

namespace sgate::cli::doctor {

// These work without a controller; `running` and `cluster` are null then.
void check_gate_plugin(const Host& host, const slurm_conf_t* running, Diagnosis& diagnosis);
void check_spank_plugin(const Host& host, const slurm_conf_t* running, const os::PolicyText& line,
                        Diagnosis& diagnosis);
// Returns the policy that was checked: the live one, with the files of --plugstack and --rules in
// place of their live counterparts.
os::LoadedPolicy check_policy(const Host& host, const DoctorOptions& options, Diagnosis& diagnosis);
void check_lines(const Policy& policy, const Cluster* cluster, Diagnosis& diagnosis);
void check_binding(const Host& host, const slurm_conf_t* running, const Cluster* cluster,
                   const Policy& policy, Diagnosis& diagnosis);

void check_rule_names(Controller& controller, Snapshot& snapshot, const Policy& policy,
                      Diagnosis& diagnosis);
void check_settings(Controller& controller, const Cluster& cluster, Diagnosis& diagnosis);
void check_partitions(const Host& host, Controller& controller, const Cluster& cluster,
                      Diagnosis& diagnosis);
void check_enforcement(const Host& host, Controller& controller, Snapshot& snapshot,
                       Diagnosis& diagnosis);
void check_defaults(const Host& host, Controller& controller, Snapshot& snapshot,
                    Diagnosis& diagnosis);
void check_floods(Controller& controller, const os::LoadedPolicy& policy, Diagnosis& diagnosis);

// The users who have an association; root only if there is no other.
std::vector<std::uint32_t> known_users(const Controller& controller);

// sgate's plugstack.conf line, from its parts.
std::string plugstack_line(const os::PolicyText& line);
// A fix that appends `rule` to the rules file. The last matching line wins, so it goes at the end.
Fix add_rule(const Policy& policy, const std::string& rule);

}  // namespace sgate::cli::doctor
