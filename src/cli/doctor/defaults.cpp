// Finds partitions in which a job with only the default time and memory can never start, by the
// same verdict that the gate gives.
#include <fmt/format.h>

#include <set>
#include <tuple>

#include "cli/doctor/checks.hpp"
#include "core/gate/evaluate.hpp"
#include "core/limits/usable_routes.hpp"
#include "core/output/finding_text.hpp"
#include "core/util/strings.hpp"

namespace sgate::cli::doctor {
namespace {

constexpr std::size_t kCasesToName = 3;
constexpr Count kYearMinutes = Count{365} * 24 * 60;

struct PlainJob {
  UserView* view;
  std::uint32_t uid;
  std::string_view account;
};

// The users who are stuck in a partition, with one example for each limit and value.
struct AffectedUsers {
  std::set<std::uint32_t> users;
  std::set<std::tuple<std::string_view, std::string_view, Count>> limits;
  std::vector<std::pair<PlainJob, Finding>> examples;
};

// What keeps such a job from ever starting. A limit of zero, MinTRES and ReqResv are left out,
// because an admin sets those on purpose.
Findings obstacles(const PlainJob& job, const Partition& partition) {
  Request request;
  request.uid = job.uid;
  request.account = job.account;
  request.partitions = partition.name;
  Resolution resolution = resolve(request, *job.view);
  if (resolution.invalid_name || resolution.left_to_slurm) return {};
  resolution.partitions = {&partition};  // perhaps a copy with other defaults
  Findings found;
  for (const Finding& finding :
       evaluate_without_rules(request, std::move(resolution), *job.view, {}).findings) {
    const bool is_limit = finding.cause == Cause::AccountingLimit;
    if (finding.verdict != Verdict::Never) continue;
    if (is_limit && finding.value == 0) return {};
    if (finding.cause == Cause::PartitionNeedsReservation ||
        (is_limit && row_of(finding.limit).scope == Scope::Minimum))
      continue;
    found.push_back(finding);
  }
  return found;
}

// Defaults under which every example can start; empty if there are none.
Assignments working_defaults(const Partition& partition, const Cluster& cluster,
                             const AffectedUsers& affected) {
  Partition trial = partition;
  const auto works = [&] {
    return std::ranges::all_of(affected.examples, [&](const auto& example) {
      return obstacles(example.first, trial).empty();
    });
  };
  Assignments changes;
  trial.default_time = MaybeUnlimited(1);
  if (!works()) {
    const auto works_with = [&](Count mib) {
      trial.default_memory = {Memory::Per::Cpu, mib};
      return works();
    };
    if (!works_with(1)) return {};
    // DefMemPerCPU is kept to a node's memory divided by its CPUs, as more would leave CPUs idle.
    Count share = kLargestCount;
    for (const NodeCount& kind : partition.kinds)
      share = std::min(share, cluster.kinds[kind.index].memory / cluster.kinds[kind.index].cpus);
    trial.default_memory.mib = largest_passing(1, std::min<Count>(share, UINT32_MAX), works_with);
    changes = {{"DefMemPerNode", ""}, {"DefMemPerCPU", std::to_string(trial.default_memory.mib)}};
  }
  trial.default_time = partition.default_time;
  if (!works()) {
    const Count minutes =
        largest_passing(1, partition.max_time.clip(kYearMinutes), [&](Count time) {
          trial.default_time = MaybeUnlimited(time);
          return works();
        });
    changes.emplace_back("DefaultTime", fmt::format("{}-{:02}:{:02}:00", minutes / 1440,
                                                    minutes / 60 % 24, minutes % 60));
  }
  return changes;
}

void report(const Host& host, const Partition& partition, const Cluster& cluster,
            const AffectedUsers& affected, Diagnosis& diagnosis) {
  const std::string name = printable(partition.name);
  Words evidence;
  for (const auto& [job, finding] : affected.examples) {
    if (evidence.size() == kCasesToName) break;
    const std::string who =
        job.account.empty() ? "any user"
                            : fmt::format("user {} in account {}", printable(job.view->user_name()),
                                          printable(job.account));
    evidence.push_back(fmt::format("for {}, {}", who, shown(sentence(finding, *job.view))));
  }
  if (affected.users.size() > 1)
    evidence.push_back(fmt::format("{} users are affected", affected.users.size()));
  const Assignments changes = working_defaults(partition, cluster, affected);
  diagnosis.findings.push_back(
      {"defaults-never-start",
       Severity::Error,
       fmt::format("a job that takes the defaults of partition {} can never start", name),
       evidence,
       {changes.empty() ? Fix{"no default time or memory is small enough: raise the limit named "
                              "above, or lower the partition's MinNodes or allocation unit"}
                        : host.slurm_conf.set_in_partition(partition.name, changes)}});
}

}  // namespace

void check_defaults(const Host& host, Controller& controller, Snapshot& snapshot,
                    Diagnosis& diagnosis) {
  const Cluster& cluster = snapshot.cluster();
  Words names;
  for (const Partition& partition : cluster.partitions) names.push_back(partition.name);
  std::vector<std::uint32_t> users = known_users(controller);
  // Without associations all users are alike, and root passes every AllowGroups.
  if (users.empty()) users.push_back(0);

  std::map<const Partition*, AffectedUsers> stuck;
  for (const std::uint32_t uid : users) {
    UserView& view = snapshot.view(uid);
    for (const Route& route :
         usable_routes(view, {.qos = WhichQos::Default, .partitions = names})) {
      const PlainJob job{&view, uid, route.account};
      for (const Finding& finding : obstacles(job, *route.partition)) {
        AffectedUsers& affected = stuck[route.partition];
        affected.users.insert(uid);
        if (affected.limits.emplace(finding.limit_name(), finding.resource, finding.value).second)
          affected.examples.emplace_back(job, finding);
      }
    }
  }
  for (const auto& [partition, affected] : stuck)
    report(host, *partition, cluster, affected, diagnosis);
}

}  // namespace sgate::cli::doctor
