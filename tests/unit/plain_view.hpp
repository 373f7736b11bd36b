// A UserView made of plain values, for the core's own arithmetic. Behaviour is tested on real
// clusters.
#pragma once

#include "core/gate/in_flight.hpp"
#include "core/verdict/judge.hpp"

namespace sgate {

struct PlainView : UserView {
  Cluster facts;
  Association parent{1, "top", "", "", {}};
  Association own{2, "team", "ada", "", {}, &parent};
  Qos job_qos{1, "normal", {}};
  Qos partition_qos{2, "part", {}};

  // One partition of `nodes` nodes of each kind.
  explicit PlainView(const std::vector<NodeKind>& kinds, Count nodes = 8) {
    facts.enforces_associations = facts.enforces_limits = true;
    facts.max_array_size = 1001;
    facts.tres_names = {"cpu", "mem", "energy", "node", "billing", "gres/gpu"};
    facts.gres_names = {"gpu"};
    facts.kinds = kinds;
    facts.feature_sets = {{}};
    Partition& main = facts.partitions.emplace_back();
    main.name = "main";
    main.qos = "part";
    main.is_default = main.counts_memory = true;
    main.default_memory = {Memory::Per::Cpu, 100};
    for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
      facts.groups.push_back({kind, 0});
      main.kinds.push_back({kind, nodes});
      main.nodes += nodes;
      main.cpus += nodes * kinds[kind].cpus;
    }
    main.groups = main.kinds;
  }

  static NodeKind kind(Count sockets, Count cores, Count threads, Count gpus = 0) {
    const Count cpus = sockets * cores * threads;
    return {sockets, cores, threads, sockets * cores, cpus, cpus * 1000, 0, {{"gpu", "", gpus}},
            threads};
  }

  Judgement assess(const Request& request, Question question = Question::CanStartNow) {
    return judge(request, resolve(request, *this), *this, {question});
  }

  [[nodiscard]] const Cluster& cluster() const override { return facts; }
  bool is_federated() override { return federated; }
  bool has_accounting() override { return true; }
  std::string_view user_name() override { return "ada"; }
  std::string_view default_account() override { return "team"; }
  const Association* association(std::string_view account,
                                 std::string_view /*partition*/) override {
    return account == "team" ? &own : nullptr;
  }
  std::vector<const Association*> associations() override { return {&own}; }
  const Qos* qos(std::string_view name, std::string_view /*account*/) override {
    return name == "part" ? &partition_qos : &job_qos;
  }
  std::string_view default_qos(const Association* /*association*/) override { return "normal"; }
  bool permits(const Association& /*association*/, const Qos& /*qos*/) override { return true; }
  std::vector<std::string_view> permitted_qos(const Association& /*association*/) override {
    return {"normal"};
  }
  bool in_allowed_group(const Partition& /*partition*/) override { return true; }
  std::optional<std::string_view> reservation_partition(std::string_view /*name*/) override {
    return {};
  }
  std::optional<std::vector<std::size_t>> nodes(std::string_view /*hostlist*/) override {
    return {};
  }
  std::optional<Count> licenses(std::string_view /*name*/) override { return {}; }
  const Visibility& visibility() override { return visible; }

  bool federated = false;
  Visibility visible;
};

struct EmptyQueue : Queue {
  int rescans = 0;

  void catch_up() override {}
  void rescan() override { ++rescans; }
  [[nodiscard]] std::size_t size() const override { return 0; }
  std::optional<std::uint32_t> job_marked(std::uint32_t /*uid*/,
                                          const std::string& /*mark*/) override {
    return {};
  }
  std::vector<QueuedUsage> usage(std::uint32_t /*uid*/) override { return {}; }
};

inline Request tasks(Count count, Count cpus_each = 1) {
  Request request;
  request.tasks = count;
  request.min_cpus = multiply(count, cpus_each);
  if (cpus_each > 1) request.cpus_per_task = cpus_each;
  return request;
}

}  // namespace sgate
