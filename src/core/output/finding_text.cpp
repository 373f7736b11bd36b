#include "core/output/finding_text.hpp"

#include <fmt/core.h>

#include "core/model/constraint.hpp"
#include "core/model/request.hpp"
#include "core/model/required_options.hpp"
#include "core/output/protocol.hpp"
#include "core/util/strings.hpp"

namespace sgate {
namespace {

std::string need(const Finding& finding) {
  return quantity_of(finding, finding.requested, finding.value);
}

// A node's memory is seldom a round figure, so the user's own is given too: "256G (262144M)".
std::string need_of_hardware(const Finding& finding) {
  const std::string round = format_memory(finding.requested);
  const std::string beside = format_memory(finding.requested, finding.value);
  return finding.resource == "mem" && round != beside
             ? fmt::format("{} ({}) of memory", round, beside)
             : need(finding);
}

bool has_no_time_limit(const Finding& finding) {
  return finding.measures(Measure::TresMinutes) && finding.requested >= kEndlessMinutes;
}

// An amount without its noun, which the job's own amount has brought. A job without a time limit
// has none. A time keeps both its forms, which makes two times easy to compare.
std::string bare(const Finding& finding, Count amount) {
  if (finding.resource == kTime || has_no_time_limit(finding)) return quantity_of(finding, amount);
  if (finding.measures(Measure::TresMinutes) && finding.resource == "mem")
    return std::to_string(amount);
  return format_amount(finding.resource, amount,
                       amount == finding.requested ? finding.value : finding.requested);
}

std::string_view scope_words(const Finding& finding) {
  switch (row_of(finding.limit).scope) {
    case Scope::Job:
    case Scope::Minimum:
      return " per job";
    case Scope::Node:
      return " per node";
    case Scope::User:
      return finding.qos != nullptr ? " per user" : "";
    case Scope::Account:
      return " per account";
    case Scope::Group:
    case Scope::Cumulative:
      break;
  }
  return " in all";
}

std::string what_it_asks(const Finding& finding) {
  const Count own = finding.requested - finding.earlier;
  if (finding.earlier > 0) {
    return fmt::format("its components need {} together ({} + {})", need(finding),
                       bare(finding, finding.earlier), bare(finding, own));
  }
  if (finding.measures(Measure::QueuedJobs)) return fmt::format("it adds {}", need(finding));
  if (finding.measures(Measure::RunningJobs)) return "it would be one more running job";
  if (finding.resource == kTime) return fmt::format("it asks for {}", need(finding));
  if (has_no_time_limit(finding)) return "it has no time limit";
  const Scope scope = row_of(finding.limit).scope;
  if (scope == Scope::Minimum) return fmt::format("it asks for {}", need(finding));
  return fmt::format("it needs {}{}", need(finding), scope == Scope::Node ? " per node" : "");
}

std::string_view state_of_usage(const Finding& finding) {
  if (finding.has_scope(Scope::Cumulative))
    return finding.held > 0 ? "spent or set aside for running jobs" : "spent";
  if (finding.measures(Measure::QueuedJobs)) return "queued or running";
  return finding.measures(Measure::RunningJobs) ? "running" : "in use";
}

std::string accounting_sentence(const Finding& finding, const std::string& owner,
                                const Visibility& visibility) {
  const LimitRow& row = row_of(finding.limit);
  const std::string asks = what_it_asks(finding);
  if (!visibility.shows(finding)) {
    return fmt::format("{}, and {} {} ({}; PrivateData hides the figures)", asks, owner,
                       finding.verdict == Verdict::Never ? "allows less" : "has no room for that",
                       row.name);
  }
  const std::string allowed = bare(finding, finding.value);
  if (row.scope == Scope::Minimum)
    return fmt::format("{}, and {} requires at least {} per job ({})", asks, owner, allowed,
                       row.name);
  if (finding.verdict == Verdict::Never)
    return fmt::format("{}, and {} allows {}{} ({})", asks, owner, allowed, scope_words(finding),
                       row.name);

  return fmt::format("{}, and {} allows {}{}, with {} {} ({})", asks, owner, allowed,
                     scope_words(finding), bare(finding, finding.used), state_of_usage(finding),
                     row.name);
}

std::string access_list(const std::vector<std::string>& allowed, std::string_view noun,
                        const std::string& owner, const Finding& finding) {
  if (allowed.empty()) return fmt::format("{} denies {} {}", owner, noun, printable(finding.name));
  std::vector<std::string> names;
  for (const std::string& name : allowed) names.push_back(printable(name));
  return fmt::format("{} allows only {}{} {}, not {}", owner, noun,
                     names.size() > 1 && noun != "QOS" ? "s" : "", listed(names, 8),
                     printable(finding.name));
}

// What the job comes to, for a site rule with a figure.
std::string cap_request(const Finding& finding) {
  if (finding.earlier > 0) return what_it_asks(finding);
  const bool asks = finding.cause == Cause::MinimumPerJob ||
                    finding.cause == Cause::MinimumPerNode || finding.cause == Cause::CapOnTime;
  const bool per_node =
      finding.cause == Cause::CapPerNode || finding.cause == Cause::MinimumPerNode;
  return fmt::format("it {} {}{}", asks ? "asks for" : "needs", need(finding),
                     per_node                            ? " per node"
                     : finding.cause == Cause::CapPerGpu ? " per GPU"
                                                         : "");
}

std::string omitted_options(const Finding& finding) {
  std::vector<std::string> names;
  for (const auto& [option, name] : {std::pair(Required::Time, "--time"),
                                     {Required::Partition, "--partition"},
                                     {Required::Account, "--account"},
                                     {Required::Memory, "--mem"},
                                     {Required::Nodes, "--nodes"}}) {
    if ((finding.omitted & bit_of(option)) != 0) names.emplace_back(name);
  }
  return listed(names);
}

// For a site rule that sets no figure of its own.
std::string rule_claim(const Finding& finding) {
  if (finding.cause == Cause::OmittedOptions) return "it must give " + omitted_options(finding);
  if (finding.cause == Cause::Exclusive)
    return fmt::format("it may not take whole nodes with {}", finding.name);
  return fmt::format(
      "it takes {} of a node's {} cores, and {}", finding.requested, finding.value,
      finding.nodes > 1 ? "on several nodes it must fill each" : "it must fill its nodes");
}

// The finding's name is the option that has ruled other nodes out.
std::string closest_node(const Finding& finding, const std::string& place) {
  if (finding.name == "--nodelist") return "a node of its --nodelist";
  return finding.name.empty() ? "the best in " + place
                              : fmt::format("the best that {} leaves in {}", finding.name, place);
}

// The switch has no default, so that the compiler names a cause that lacks its sentence.
std::string full_sentence(const Finding& finding, const std::string& owner, UserView& view) {
  const Cluster& cluster = view.cluster();
  const std::string name = printable(finding.name);
  const std::string partition = printable(finding.partition);
  const std::string place = finding.reservation.empty()
                                ? "partition " + partition
                                : "reservation " + printable(finding.reservation);
  const std::string allowed = bare(finding, finding.value);
  switch (finding.cause) {
    case Cause::AccountingLimit:
      return accounting_sentence(finding, owner, view.visibility());
    case Cause::UnknownPartition:
      return fmt::format("there is no partition '{}'", name);
    case Cause::NoDefaultPartition:
      return "it names no partition, and the cluster has no default one";
    case Cause::NoAssociation:
      if (name.empty()) return "it names no account, and you have no default one";
      return fmt::format("you have no association with account '{}' in partition {}", name,
                         printable(finding.partition));
    case Cause::PartitionAssociations:
      return fmt::format(
          "it lists {} partitions, and Slurm allows 1 when the account's limits are set per "
          "partition",
          finding.requested);
    case Cause::UnknownQos:
      return fmt::format("there is no QOS '{}'", name);
    case Cause::ForbiddenQos:
      return fmt::format("your association may not use QOS '{}'", name);
    case Cause::QosNeedsReservation:
      return fmt::format("QOS {} can be used only with --reservation", name);
    case Cause::ArrayIndex:
      return fmt::format(
          "its array goes up to index {}, and indices must stay below {} (MaxArraySize)",
          finding.requested, finding.value);
    case Cause::ArrayTasks:
      return fmt::format("its array has {} tasks, and the limit is {} (max_array_tasks)",
                         finding.requested, finding.value);
    case Cause::Licenses:
      return fmt::format("it needs {} {} licences, and the cluster has {}", finding.requested, name,
                         finding.value);
    case Cause::PartitionNeedsReservation:
      return fmt::format("{} can be used only with --reservation", owner);
    case Cause::PartitionCpus:
    case Cause::PartitionSize:
      return fmt::format("it needs {}, and {} has {}", need(finding), owner, allowed);
    case Cause::NodesOutsidePartition:
      return fmt::format("not all of the nodes {} are in {}", printable(finding.name), owner);
    case Cause::PartitionMinNodes:
      return fmt::format("it asks for {}, and {} requires at least {} (MinNodes)", need(finding),
                         owner, allowed);
    case Cause::PartitionAccounts:
      return access_list(cluster.partition(finding.partition)->allow_accounts, "account", owner,
                         finding);
    case Cause::PartitionQos:
      return access_list(cluster.partition(finding.partition)->allow_qos, "QOS", owner, finding);
    case Cause::MaxMemPerNode:
      return fmt::format("it needs {} per node, and {} allows {} (MaxMemPerNode)", need(finding),
                         owner, allowed);
    case Cause::PartitionMaxNodes:
    case Cause::PartitionMaxTime:
      return fmt::format("it asks for {}, and {} allows {} ({})", need(finding), owner, allowed,
                         finding.limit_name());
    case Cause::NoMatchingNodes:
      return fmt::format("no node of {} meets its {}", place,
                         finding.name.empty()
                             ? "node lists"
                             : fmt::format("constraint '{}'", printable(finding.name)));
    case Cause::NodeTooSmall:
      return fmt::format("it needs {} on one node, and {} can give it {}",
                         need_of_hardware(finding), closest_node(finding, place),
                         finding.value == 0 ? "none" : allowed);
    case Cause::NodesTooFew:
      if (finding.value < finding.nodes)
        return fmt::format("its tasks need {}, and its other options allow {}", need(finding),
                           allowed);
      return fmt::format("it needs {}, and {} has {} that can serve it", need(finding), place,
                         allowed);
    case Cause::NodesTooSmallTogether:
      return fmt::format("it needs {}, and the {} that it can take in {} can give it {}",
                         need_of_hardware(finding), format_quantity("node", finding.nodes), place,
                         allowed);
    case Cause::OvercommitStalls:
      if (!finding.resource.empty()) {
        return fmt::format(
            "its tasks need {}, and the {} that it takes can give it {}; this release of Slurm "
            "does not overcommit a whole node",
            need(finding), format_quantity("node", finding.nodes), allowed);
      }
      return "this release of Slurm never starts several tasks on a node with both --overcommit "
             "and --cpus-per-task; drop one of them";
    case Cause::SpreadJobWithGres:
      return "this release of Slurm cannot place a job with both --spread-job and GPUs per job or "
             "per task; drop --spread-job, or give --gpus-per-node";
    case Cause::MaxJobCount:
      return fmt::format("its array has {} tasks, and Slurm holds {} jobs in all (MaxJobCount)",
                         finding.requested, finding.value);
    case Cause::NodesForComponents:
      return fmt::format("{}, and {} has {}", what_it_asks(finding), owner, allowed);
    case Cause::SameNodesForComponents:
      return fmt::format("{}, and only {} can serve them; components share no node",
                         what_it_asks(finding), format_quantity("node", finding.value));
    case Cause::UnknownFeature:
      return fmt::format("no node has the feature '{}'", name);
    case Cause::BatchFeature:
      return fmt::format(
          "its --batch names the feature '{}', so its --constraint and any --prefer must too",
          name);
    case Cause::TresSpelling:
      return fmt::format(
          "this release of Slurm cannot read --tres-per-task={}; give --gpus-per-task or "
          "--cpus-per-task in its place",
          name);
    case Cause::EmptyOption:
      return fmt::format(
          "its {} is empty, which Slurm refuses; give a name, or leave the option out", name);
    case Cause::GresSyntax:
      if (name.empty()) return "its --gres is empty, or has a comma too many";
      return fmt::format("Slurm cannot read the GRES '{}'; write it as in gpu:2 or gpu:TYPE:2",
                         name);
    case Cause::FeatureSyntax:
      return fmt::format("Slurm cannot read the features '{}': {}", name,
                         syntax_fault(finding.name, cluster.behaviour.counts_need_brackets));
    case Cause::TimeMin:
      if (finding.requested == kUnlimitedTimeMin)
        return "a --time-min of 0 or UNLIMITED means no limit, and needs --time=UNLIMITED beside "
               "it";
      return fmt::format("its --time-min is {}, which is more than its time limit of {}",
                         format_minutes(finding.requested), format_minutes(finding.value));
    case Cause::UnknownGres:
      return fmt::format("no node {}has the GRES '{}'",
                         partition.empty() ? "" : "of partition " + partition + ' ', name);
    case Cause::UnknownLicense:
      return fmt::format("there is no licence '{}'", name);
    case Cause::LicenseOfComponent:
      return "only its first component may have --licenses; ask for them there";
    case Cause::UnknownReservation:
      return fmt::format("there is no reservation '{}'", name);
    case Cause::UnknownNode:
      return fmt::format("'{}' names a node that does not exist", name);
    case Cause::UnknownDependency:
      return fmt::format(
          "it depends on job {0}, which is not in the queue; Slurm forgets a job soon after it "
          "ends (MinJobAge), and sacct -j {0} shows how it ended",
          name);
    case Cause::DependencyWithoutJob:
      return fmt::format(
          "its dependency '{}' lacks a job id; sbatch --parsable prints an id and nothing else",
          name);
    case Cause::ExcludedNode:
      return fmt::format("it requires the nodes {}, and --exclude rules out one of them", name);
    case Cause::ReservationAccess:
      return fmt::format("reservation {} is not for your user or account", name);
    case Cause::ReservationSize:
      return fmt::format("it needs {}, and reservation {} has {} in partition {}", need(finding),
                         name, allowed, partition);
    case Cause::PartitionGroups:
      return fmt::format(
          "{} is only for group {} (AllowGroups)", owner,
          printable(listed(cluster.partition(finding.partition)->allow_groups, 8), 200));
    case Cause::FeatureCount:
      if (name.empty())
        return fmt::format("its feature counts need {}, and --nodes or MaxNodes allows {}",
                           need(finding), allowed);
      return fmt::format("it needs {} with feature {}, and {} has {} that can serve it",
                         need(finding), name, place, allowed);
    case Cause::NoCommonFeature:
      return fmt::format(
          "all its nodes must have the same one of the features in '{}', and {} has too few with "
          "any one",
          name, place);
    case Cause::NodesOutsideReservation:
      return fmt::format("not all of the nodes {} are in {}", name, place);
    case Cause::FewerGresThanNodes:
      return fmt::format("it asks for {} in all, and each of its {} nodes must have one",
                         need(finding), finding.value);
    case Cause::BoundCores:
      return fmt::format(
          "it needs {} next to its GPUs{}, and one GPU is bound to {}; ask for more GPUs{}",
          need(finding), finding.nodes > 1 ? fmt::format(" on {} nodes", finding.nodes) : "",
          format_quantity(kCores, finding.used),
          view.cluster().select_linear     ? ""
          : view.cluster().select_cons_res ? ", or give --gres-flags=disable-binding"
                                           : ", or drop --gres-flags=enforce-binding");
    case Cause::NodeBeyondItsGpus:
      return fmt::format(
          "under select/linear all {} of a node must be next to its GPUs, and gres.conf binds "
          "those to {}",
          need(finding), allowed);
    case Cause::SharesOfOneGpu:
      return fmt::format("it needs {} of one GPU, and one GPU has {}", need(finding), allowed);
    case Cause::SharesOfWholeNode:
      return fmt::format(
          "it takes a whole node with all {}, and Slurm gives a job only the {} of one GPU; "
          "share the node, or ask for GPUs",
          need(finding), finding.value);
    case Cause::DefMemPerGpu:
      return fmt::format(
          "its GPUs bring {}, and a node has {}; DefMemPerGPU applies despite --mem, so give "
          "--mem-per-gpu in its place",
          need(finding), allowed);
    case Cause::Topology:
      if (!name.empty())
        return fmt::format("no switch connects the nodes {} (topology.conf)", name);
      if (finding.resource.empty())
        return fmt::format(
            "no switch connects enough nodes of {} that can serve it (topology.conf)", place);
      return fmt::format("no switch connects {}; the most under one in {} is {}", need(finding),
                         owner, allowed);
    case Cause::NotContiguous:
      if (finding.requested <= finding.value)
        return fmt::format(
            "with --contiguous it needs consecutive nodes, and none in {} can hold it", place);
      return fmt::format(
          "with --contiguous it needs {} in a row, and {} has at most {} that can serve it",
          need(finding), place, allowed);
    case Cause::FewerTasksThanNodes:
      return fmt::format("it needs {} but has {} task{}, and under LLN each node needs one",
                         need(finding), finding.value, finding.value == 1 ? "" : "s");
    case Cause::NodeWithoutTask:
      return fmt::format(
          "partition {} gives it {} (MinNodes), and its GPUs need a task on each; it has {}",
          partition, allowed, finding.requested);
    case Cause::Blocks:
      if (!name.empty())
        return fmt::format("the nodes {} are not in one block of {} nodes (topology.conf)", name,
                           allowed);
      if (finding.requested > finding.value)
        return fmt::format(
            "it needs {}, and Slurm keeps it to one block of {} (topology.conf) unless --nodes "
            "asks for more",
            need(finding), allowed);
      return fmt::format("it needs {} in one block of {} (topology.conf), and none in {} has them",
                         need(finding), allowed, place);
    case Cause::Segment:
      return fmt::format("it asks for {}, which is no multiple of its --segment={}", need(finding),
                         allowed);
    case Cause::SegmentSize:
      return fmt::format("it asks for segments of {}, and a base block has {} (topology.conf)",
                         need(finding), allowed);
    case Cause::SegmentsTooFew:
      return fmt::format("it needs {} in segments of {}, and the blocks of {} hold {} that way",
                         need(finding), finding.nodes, place,
                         finding.value == 0 ? "none" : allowed);
    case Cause::SegmentsBesideRequiredNodes:
      return "Slurm cannot divide this job into segments, since --nodelist or a feature count "
             "picks nodes for it";
    case Cause::GpusPerSocket:
      return fmt::format("it needs {} on one socket, and a socket has {}", need(finding), allowed);
    case Cause::CoresOfGpus:
      return fmt::format(
          "its GPUs bring {} on one node, each takes a whole core here, and a node has {} cores",
          need(finding), allowed);
    case Cause::CpusOfAllGpus:
      return fmt::format(
          "it takes a whole node with all its GPUs, which bring {}, and a node has {}",
          need(finding), allowed);
    case Cause::CpusOfOwner:
      return fmt::format(
          "--exclusive=user and =mcs need all {} of a node, and {} allows {} (MaxCPUsPerNode)",
          need(finding), owner, allowed);
    case Cause::SpecialisedCpus:
      return fmt::format(
          "it needs {}, and MaxCPUsPerNode of {} leaves it {}; this release of Slurm counts "
          "specialised cores against that limit",
          need(finding), owner, finding.value == 0 ? "none" : allowed);
    case Cause::SpecialisedSockets:
      return fmt::format(
          "it needs {}, and {} can give it {}; under CR_Socket, Slurm leaves out each socket that "
          "has specialised cores",
          need(finding), owner, finding.value == 0 ? "none" : allowed);
    case Cause::CoreSpec:
      return fmt::format("it needs {}, and {} leaves it {} on {}", need(finding), name,
                         finding.value == 0 ? "none" : allowed,
                         format_quantity("node", finding.nodes));
    case Cause::TasksPerGpu:
      return fmt::format("it has {} tasks, and its --gpus and --ntasks-per-gpu make room for {}",
                         finding.requested, finding.value);
    case Cause::ContiguousNodes:
      return fmt::format(
          "--contiguous adds the nodes between {}, which makes {}, and --nodes allows {}", name,
          need(finding), allowed);
    case Cause::Deadline:
      return finding.value == 0
                 ? "its --deadline leaves it less than a minute to run"
                 : fmt::format("it needs {}, and its --deadline leaves {}",
                               format_minutes(finding.requested), format_minutes(finding.value));
    case Cause::GresNeedsConsTres:
      return fmt::format(
          "under {}, GPUs can be asked for only per node, and without --cpus-per-gpu "
          "or --mem-per-gpu",
          finding.name);
    case Cause::CapPerJob:
      return fmt::format("{}, and {} allows {} per job ({})", cap_request(finding), owner,
                         finding.value, finding.rule_key);
    case Cause::CapPerNode:
    case Cause::CapPerGpu:
    case Cause::CapOnTime:
      return fmt::format("{}, and {} allows {} ({})", cap_request(finding), owner, allowed,
                         finding.rule_key);
    case Cause::MinimumPerJob:
    case Cause::MinimumPerNode:
      return fmt::format("{}, and {} requires at least {} ({})", cap_request(finding), owner,
                         allowed, finding.rule_key);
    case Cause::PartOfANode:
    case Cause::Exclusive:
    case Cause::OmittedOptions:
      return fmt::format("{}, by {} ({})", rule_claim(finding), owner, finding.rule_key);
    case Cause::Overcommit:
      return fmt::format(
          "it puts {} tasks on {}, and {} forbids that (Overcommit=no); drop --overcommit",
          finding.requested, format_quantity("cpu", finding.value), owner);
    case Cause::Layout:
      return fmt::format(
          "sgate cannot make sure that it gets an equal share of each socket, which {} requires "
          "(Layout)",
          owner);
    case Cause::SubmitRate:
      return fmt::format("{} allows {} submissions in {} s (SubmitRate){}{} s", owner,
                         finding.value, finding.seconds, kWaitHint, finding.wait);
    case Cause::CapOverJobs:
      return fmt::format(
          "{}, and {} allows {} over {} pending and running jobs, with {} taken ({})",
          cap_request(finding), owner, finding.value,
          finding.over_account ? "the account's" : "your", finding.used, finding.rule_key);
  }
  return "";
}

}  // namespace

std::string quantity_of(const Finding& finding, Count amount, Count beside) {
  if (!finding.measures(Measure::TresMinutes))
    return format_quantity(finding.resource, amount, beside);
  if (finding.resource == "mem") return fmt::format("{} MiB-minutes of memory", amount);
  return fmt::format("{} {}-minutes", amount, format_quantity(finding.resource, 1).substr(2));
}

std::string owner_of(const Finding& finding, UserView& view) {
  if (finding.is_of_a_rule()) return fmt::format("the site rule at {}", finding.rule_source);
  if (finding.qos != nullptr) {
    const std::string name = printable(finding.qos->name);
    return finding.by_partition
               ? fmt::format("QOS {} (partition {})", name, printable(finding.partition))
               : "QOS " + name;
  }
  if (const Association* const association = finding.association) {
    const std::string account = printable(association->account);
    if (!view.visibility().shows(*association)) return "a parent account";
    if (association->user.empty()) return "account " + account;
    if (association->partition.empty())
      return fmt::format("the association of {} in account {}", printable(association->user),
                         account);
    return fmt::format("the association of {} in account {}, partition {}",
                       printable(association->user), account, printable(association->partition));
  }
  return finding.partition.empty() ? "the cluster" : "partition " + printable(finding.partition);
}

Headline headline(const Finding& finding, UserView& view) {
  const auto is_one_of = [&](std::initializer_list<Cause> causes) {
    return has(causes, finding.cause);
  };
  if (is_one_of({Cause::PartOfANode, Cause::Exclusive, Cause::OmittedOptions}) &&
      view.visibility().shows(finding))
    return {rule_claim(finding),
            fmt::format("that is {} of {}", finding.rule_key, owner_of(finding, view))};
  const bool is_rule_cap =
      is_one_of({Cause::CapPerJob, Cause::CapOverJobs, Cause::CapPerNode, Cause::CapPerGpu,
                 Cause::CapOnTime, Cause::MinimumPerJob, Cause::MinimumPerNode});
  const bool is_minimum =
      is_one_of({Cause::PartitionMinNodes, Cause::MinimumPerJob, Cause::MinimumPerNode}) ||
      finding.has_scope(Scope::Minimum);
  const bool is_limit = finding.kind() == CauseKind::Accounting ||
                        (finding.kind() == CauseKind::PartitionLimit && !finding.resource.empty());
  if (!(is_limit || is_rule_cap) || !view.visibility().shows(finding))
    return {sentence(finding, view)};

  const std::string asks =
      finding.cause == Cause::MaxMemPerNode ? fmt::format("it needs {} per node", need(finding))
      : finding.kind() == CauseKind::PartitionLimit ? "it asks for " + need(finding)
      : is_rule_cap                                 ? cap_request(finding)
                                                    : what_it_asks(finding);
  const std::string_view noun = is_minimum ? "minimum" : "limit";
  Headline text{
      fmt::format("{}, and the {} is {}", asks, noun, bare(finding, finding.value)),
      fmt::format("the {} is {} of {}", noun, finding.limit_name(), owner_of(finding, view))};
  if (finding.verdict != Verdict::Never)
    text.claim += fmt::format(", with {} {}", bare(finding, finding.used),
                              is_rule_cap ? "taken" : state_of_usage(finding));
  if (finding.over_account) text.source += ", over all jobs of the account";
  return text;
}

std::string sentence(const Finding& finding, UserView& view) {
  const std::string owner = owner_of(finding, view);
  if (finding.kind() == CauseKind::Accounting || view.visibility().shows(finding))
    return full_sentence(finding, owner, view);
  const std::string what = finding.resource.empty() ? "it" : need(finding);
  return fmt::format("{} cannot take {} ({}; PrivateData hides the details)", owner, what,
                     finding.limit_name());
}

}  // namespace sgate
