// A UserView made of plain values. It is the one place where the unit tests build a Cluster.
//
// Unless a test changes it, user ada submits to partition main, whose QOS is part, with account
// team, whose parent is top, and with QOS normal. No limit is set, and DefMemPerCPU is 100.
#pragma once

#include <deque>
#include <map>

#include "core/util/strings.hpp"
#include "core/verdict/judge.hpp"
#include "sbatch.hpp"

namespace sgate {

constexpr TresIndex kGpu = 5;
constexpr TresIndex kA100 = 6;
constexpr TresIndex kToolLicense = 7;

// The verdict, and for each finding its reason and "requested/value", as in
// "never: AssocMaxCpuPerJobLimit 24/16".
inline std::string brief(const Judgement& judgement) {
  if (judgement.left_to_slurm && judgement.findings.empty()) return "left to Slurm";
  std::string text(name_of(judgement.verdict));
  const char* separator = ": ";
  for (const Finding& finding : judgement.findings) {
    text += separator + finding.reason();
    if (!finding.resource.empty())
      text += ' ' + std::to_string(finding.requested) + '/' + std::to_string(finding.value);
    separator = ", ";
  }
  return text;
}

struct PlainView : UserView {
  Cluster facts;
  Association parent{1, "top", "", "", {}};
  Association own{2, "team", "ada", "", {}, &parent};
  Qos job_qos{1, "normal", {}};
  Qos partition_qos{2, "part", {}};
  std::deque<Association> other_associations;
  std::deque<Qos> other_qos;
  std::vector<std::string_view> allowed_qos{"normal"};
  std::map<std::string_view, std::string_view> reservations;  // with their partitions
  bool federated = false, accounting = true, in_group = true;
  Visibility visible;
  std::vector<UnavailableNode> unavailable;
  std::vector<ReservedNodes> reserved;
  std::string reservation_of_cores = "cores";
  bool outside_groups = false, kept_out_of_reservations = false;

  // One partition of `nodes` nodes of each kind, which are named n0, n1 and so on. The nodes of the
  // first kind have the feature k0, those of the second k1.
  explicit PlainView(const std::vector<NodeKind>& kinds, Count nodes = 8)
      : nodes_of_a_kind_(nodes) {
    facts.enforces_associations = facts.enforces_limits = facts.enforces_qos = true;
    facts.max_array_size = 1001;
    facts.tres_names = {"cpu",     "mem",      "energy",        "node",
                        "billing", "gres/gpu", "gres/gpu:a100", "license/tool"};
    facts.gres_names = {"gpu"};
    facts.kinds = kinds;
    facts.number_shapes();
    std::vector<std::size_t> all;
    for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
      all.push_back(kind);
      facts.feature_sets.push_back({'k' + std::to_string(kind)});
      facts.groups.push_back({kind, kind});
      facts.group_of_node.insert(facts.group_of_node.end(), nodes,
                                 static_cast<std::uint32_t>(kind));
    }
    facts.partitions.reserve(256);  // so that tests may keep references
    add_partition("main", all).is_default = true;
    main().qos = "part";
  }

  PlainView() : PlainView({kind(2, 8, 1)}) {}

  // Each CPU comes with 1000 MiB.
  static NodeKind kind(Count sockets, Count cores, Count threads, Count gpus = 0,
                       const std::string& gpu_type = "") {
    const Count cpus = sockets * cores * threads;
    return {.sockets = sockets,
            .cores_per_socket = cores,
            .threads = threads,
            .cores = sockets * cores,
            .cpus = cpus,
            .memory = cpus * 1000,
            .gres = {{"gpu", gpu_type, gpus}},
            .hardware_threads = threads};
  }

  // The partition has all nodes of these kinds.
  Partition& add_partition(const std::string& name, const std::vector<std::size_t>& kinds = {0}) {
    Partition& partition = facts.partitions.emplace_back();
    partition.name = name;
    partition.counts_memory = true;
    partition.default_memory = {Memory::Per::Cpu, 100};
    partition.first_kind = kinds.at(0);
    partition.members.resize(facts.group_of_node.size());
    for (const std::size_t kind : kinds) {
      partition.groups.push_back({kind, nodes_of_a_kind_});
      for (Count node = 0; node < nodes_of_a_kind_; ++node)
        partition.members[kind * nodes_of_a_kind_ + node] = true;
    }
    facts.count_kinds(partition);
    return partition;
  }

  Association& add_association(std::string_view account, std::string_view partition = "") {
    const auto id = static_cast<std::uint32_t>(10 + other_associations.size());
    return other_associations.emplace_back(Association{id, account, "ada", partition, {}, &parent});
  }

  Qos& add_qos(std::string_view name) {
    allowed_qos.push_back(name);
    return other_qos.emplace_back(Qos{static_cast<std::uint32_t>(10 + other_qos.size()), name});
  }

  Partition& main() { return facts.partitions[0]; }
  Route route() { return route_through(*this, main(), &own, &job_qos, "team"); }

  Judgement assess(const Request& request, Question question = Question::CanStartNow) {
    return judge(request, resolve(request, *this), *this, {question});
  }
  std::string verdict(std::string_view options, Question question = Question::CanStartNow) {
    return brief(assess(sbatch(options), question));
  }
  std::optional<ErrorCode> error(std::string_view options) {
    const Judgement judgement = assess(sbatch(options));
    return judgement.refusal ? std::optional(judgement.refusal->code) : std::nullopt;
  }
  // What Slurm counts for the job: one figure, or "least-most".
  std::string counted(std::string_view options, TresIndex id) {
    const Judgement judgement = assess(sbatch(options));
    if (!judgement.route_result || judgement.route_result->least.empty()) return brief(judgement);
    const Count least = judgement.route_result->least[id];
    const Count most = judgement.route_result->most[id];
    return std::to_string(least) + (least == most ? "" : '-' + std::to_string(most));
  }

  [[nodiscard]] const Cluster& cluster() const override { return facts; }
  bool is_federated() override { return federated; }
  bool has_accounting() override { return accounting; }
  std::string_view user_name() override { return "ada"; }
  std::string_view default_account() override { return "team"; }
  const Association* association(std::string_view account, std::string_view partition) override {
    for (const std::string_view wanted : {partition, std::string_view()}) {
      for (const Association* one : associations()) {
        if (one->account == account && one->partition == wanted) return one;
      }
    }
    return nullptr;
  }
  std::vector<const Association*> associations() override {
    std::vector<const Association*> all{&own};
    for (const Association& other : other_associations) all.push_back(&other);
    return all;
  }
  const Qos* qos(std::string_view name, std::string_view /*account*/) override {
    for (const Qos& other : other_qos) {
      if (other.name == name) return &other;
    }
    if (name == partition_qos.name) return &partition_qos;
    return name == job_qos.name ? &job_qos : nullptr;
  }
  std::string_view default_qos(const Association* /*association*/) override { return "normal"; }
  bool permits(const Association& /*association*/, const Qos& qos) override {
    return std::ranges::count(allowed_qos, qos.name) > 0;
  }
  std::vector<std::string_view> permitted_qos(const Association& /*association*/) override {
    return allowed_qos;
  }
  bool in_allowed_group(const Partition& /*partition*/) override { return in_group; }
  std::optional<std::string_view> reservation_partition(std::string_view name) override {
    const auto found = reservations.find(name);
    return found != reservations.end() ? std::optional(found->second) : std::nullopt;
  }
  std::optional<std::vector<std::size_t>> nodes(std::string_view hostlist) override {
    std::vector<std::size_t> indices;
    for (const std::string_view name : split(hostlist)) {
      const Count index = parse_count(name.substr(1)).value_or(kLargestCount);
      if (index >= facts.group_of_node.size()) return std::nullopt;
      indices.push_back(index);
    }
    return indices;
  }
  // The cluster has ten licenses of one name, tool.
  std::optional<Count> licenses(std::string_view name) override {
    return name == "tool" ? std::optional<Count>(10) : std::nullopt;
  }
  const Visibility& visibility() override { return visible; }
  bool is_outside_allowed_groups(const Partition& /*partition*/, std::uint32_t /*gid*/) override {
    return outside_groups;
  }
  bool is_kept_out_of(std::string_view /*reservation*/, std::string_view /*account*/) override {
    return kept_out_of_reservations;
  }
  std::vector<std::string> license_names() override { return {"tool"}; }
  std::vector<UnavailableNode> unavailable_nodes() override { return unavailable; }
  std::vector<ReservedNodes> reservations_until(std::time_t time) override {
    std::vector<ReservedNodes> begun = reserved;
    std::erase_if(begun, [&](const ReservedNodes& one) { return one.start >= time; });
    return begun;
  }
  std::vector<ReservedNodes> standing_reservations() override {
    std::vector<ReservedNodes> standing = reserved;
    std::erase_if(standing, [](const ReservedNodes& one) {
      return one.start > 0 || one.end < kStandingSeconds;
    });
    return standing;
  }
  bool reserves_cores(std::string_view name) override { return name == reservation_of_cores; }
  ReservedCores reserved_cores_of_a_node(std::string_view name) override {
    return reserves_cores(name) ? ReservedCores{4, 4} : ReservedCores();
  }
  std::optional<std::vector<std::size_t>> reserved_nodes(std::string_view name) override {
    const auto found = std::ranges::find(reserved, name, &ReservedNodes::name);
    return found != reserved.end() ? std::optional(found->nodes) : std::nullopt;
  }
  std::string hostlist(const std::vector<std::size_t>& indices) override {
    std::string text;
    for (const std::size_t index : indices)
      text += (text.empty() ? "n" : ",n") + std::to_string(index);
    return text;
  }

 private:
  Count nodes_of_a_kind_;
};

}  // namespace sgate
