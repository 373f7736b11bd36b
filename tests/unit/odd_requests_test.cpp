// A division by zero or a failed assertion in the core would end slurmctld, since no hook can catch
// it. So requests that mix every option at its edges are put to every kind of site, rule and
// release.
#include <bit>
#include <random>

#include "site.hpp"

#include "check.hpp"

using namespace sgate;

namespace {

constexpr int kSites = 60;
constexpr int kRequestsPerSite = 25;

class Draw {
 public:
  explicit Draw(int seed) : random_(seed) {}

  bool one_in(Count chances) { return random_() % chances == 0; }
  Count up_to(Count most) { return random_() % (most + 1); }
  template <class Value>
  Value of(std::initializer_list<Value> values) {
    return std::data(values)[random_() % values.size()];
  }
  // Slurm takes a count of 0 for none given, except that of the nodes.
  Count count(Count least = 1) { return one_in(20) ? 0xfffd : least + up_to(one_in(3) ? 40 : 3); }
  std::optional<Count> maybe(Count chances, Count least = 1) {
    return one_in(chances) ? std::optional(count(least)) : std::nullopt;
  }
  MaybeUnlimited limit() { return one_in(5) ? MaybeUnlimited(count(0)) : MaybeUnlimited(); }

 private:
  std::mt19937_64 random_;
};

NodeKind any_kind(Draw& draw) {
  NodeKind kind = PlainView::kind(1 + draw.up_to(3), 1 + draw.up_to(7), 1 + draw.up_to(1),
                                  draw.of<Count>({0, 1, 4}));
  if (kind.cores > 1 && draw.one_in(4)) kind.cpus = --kind.cores * kind.threads;
  if (draw.one_in(3)) {
    kind.most_cores_of_a_gpu = kind.cores_of_all_gpus = kind.cores_per_socket;
    kind.most_gpus_of_a_socket = 1;
  }
  return kind;
}

void vary(Partition& partition, Draw& draw) {
  partition.unit = draw.of({Unit::Cpu, Unit::Core, Unit::Socket, Unit::Node});
  partition.selects_sockets = partition.unit == Unit::Socket;
  partition.max_nodes = draw.limit();
  partition.max_time = draw.limit();
  partition.max_cpus_per_node = draw.limit();
  partition.max_cpus_per_socket = draw.limit();
  partition.min_nodes = draw.maybe(6).value_or(0);
  partition.default_cpus_per_gpu = draw.maybe(4).value_or(0);
  partition.default_memory_per_gpu = draw.maybe(4).value_or(0) * 100;
  const auto memory = [&](Count least) {
    return Memory{draw.of({Memory::Per::Cpu, Memory::Per::Node}), draw.count(least) * 500};
  };
  if (draw.one_in(2)) partition.default_memory = memory(0);
  if (draw.one_in(3)) partition.max_memory = memory(1);
}

void vary(Site& site, Draw& draw) {
  std::array<bool, sizeof(SlurmBehaviour)> flags{};
  for (bool& flag : flags) flag = draw.one_in(2);
  Cluster& cluster = site.facts;
  cluster.behaviour = std::bit_cast<SlurmBehaviour>(flags);
  cluster.select_linear = draw.one_in(8);
  cluster.select_cons_res = !cluster.select_linear && draw.one_in(8);
  cluster.one_task_per_core = draw.one_in(3);
  cluster.jobs_set_core_spec = draw.one_in(2);
  cluster.dynamic_nodes = draw.one_in(12);
  cluster.partition_enforcement =
      draw.of({PartitionEnforcement::No, PartitionEnforcement::Any, PartitionEnforcement::All});
  if (draw.one_in(3)) cluster.blocks = {{{0, 1}, {2, 3}, {4, 5}}, {2, 4}};
  vary(site.main(), draw);
  vary(site.add_partition("other"), draw);
  site.job_qos.deny_on_limit = draw.one_in(3);
  for (const LimitId limit : {LimitId::GrpTres, LimitId::MaxTresPerJob, LimitId::MaxTresPerNode,
                              LimitId::MaxTresMinsPerJob, LimitId::MinTresPerJob}) {
    if (draw.one_in(4))
      site.job_qos.limits.push_back({limit, draw.of({kCpu, kNode, kMemory, kGpu}), draw.count(0)});
  }
}

std::string any_rules(Draw& draw) {
  std::string rules = "Mode=enforce";
  for (const std::string key :
       {"MinNodes", "MinCores", "MinGPUs", "MaxNodes", "MaxCores", "MaxGPUs", "MaxSockets",
        "MinMemPerNode", "MaxMemPerNode", "MaxCoresPerGPU", "MaxMemPerGPU", "MaxTime",
        "MaxSubmitNodes", "MaxSubmitCores", "MaxSubmitGPUs"}) {
    if (draw.one_in(8))
      rules += ' ' + key + '=' + std::to_string(draw.count()) + (contains(key, "Mem") ? "G" : "");
  }
  for (const std::string setting :
       {"WholeNodes=multinode", "Layout=balanced", "Overcommit=no", "Require=nodes,mem,time"}) {
    if (draw.one_in(8)) rules += ' ' + setting;
  }
  return rules;
}

Request any_request(Draw& draw) {
  Request request = sbatch("");
  request.command_line = "sbatch --exclusive --mincpus --ntasks-per-core";
  request.partitions = draw.of<std::string_view>({"", "other", "main,other"});
  request.min_nodes = draw.maybe(2, 0);
  request.max_nodes = request.min_nodes ? draw.maybe(2) : std::nullopt;
  request.tasks = draw.maybe(2, request.min_nodes == Count{0} ? 0 : 1);
  for (const auto field : {&Request::cpus_per_task, &Request::mincpus, &Request::tasks_per_node}) {
    request.*field = draw.maybe(4);
  }
  for (const auto field : {&Request::tasks_per_socket, &Request::tasks_per_gpu,
                           &Request::sockets_per_node, &Request::cores_per_socket,
                           &Request::threads_per_core, &Request::plane_size, &Request::time_min}) {
    request.*field = draw.maybe(12);
  }
  request.plane_or_arbitrary = request.plane_size.has_value();
  request.min_cpus = multiply(request.tasks.value_or(request.min_nodes.value_or(1)),
                              request.cpus_per_task.value_or(1));
  for (const auto flag :
       {&Request::exclusive, &Request::overcommit, &Request::spread_job, &Request::contiguous,
        &Request::enforces_binding, &Request::use_min_nodes, &Request::has_tres_per_task}) {
    request.*flag = draw.one_in(8);
  }
  if (draw.one_in(3))
    request.memory = {draw.of({Memory::Per::Cpu, Memory::Per::Node}), draw.count(0) * 500};
  if (draw.one_in(2)) request.time = MaybeUnlimited(draw.count(0));
  if (draw.one_in(12)) request.tasks_per_core = MaybeUnlimited(draw.count());
  if (draw.one_in(12)) request.core_spec = {draw.count(0), draw.one_in(2)};
  if (draw.one_in(2)) {
    GresRequest& gres = request.gres.emplace_back(GresRequest{"gpu", "", "gpu"});
    gres.*draw.of({&GresRequest::per_job, &GresRequest::per_node, &GresRequest::per_socket,
                   &GresRequest::per_task}) = draw.count(0);
    request.cpus_per_gpu = draw.maybe(4).value_or(0);
    request.memory_per_gpu = draw.maybe(4).value_or(0) * 500;
  }
  request.segment = draw.maybe(12).value_or(0);
  const auto rarely = [&](std::initializer_list<std::string_view> texts) {
    return draw.one_in(8) ? draw.of(texts) : "";
  };
  request.constraint = rarely({"k0", "k0*0", "k0*2", "[k0|k1]", "[k0*1&k1*2]"});
  request.prefer = rarely({"k1", "k0*3"});
  request.required_nodes = rarely({"n0", "n1,n4"});
  request.node_counts = request.max_nodes ? rarely({"0,2", "1-2,4"}) : "";
  request.array = rarely({"0-0", "1-9%0"});
  return request;
}

}  // namespace

TEST(no_mix_of_options_site_rules_and_release_ends_the_process) {
  for (int seed = 0; seed < kSites; ++seed) {
    Draw draw(seed);
    std::vector<NodeKind> kinds(draw.of<std::size_t>({1, 2, 5}));
    std::ranges::generate(kinds, [&] { return any_kind(draw); });
    Site site(kinds, 6);
    vary(site, draw);
    site.rules(any_rules(draw));
    for (int round = 0; round < kRequestsPerSite; ++round) {
      const Request request = any_request(draw);
      const Answer answer = site.submit(Submission{.request = request, .probe = draw.one_in(4)});
      assert_true(!answer.refusal || !answer.message.empty());
      site.end_rpc();
      if (!draw.one_in(4)) continue;
      const Answer to_update =
          site.gate.admit(Update{.before = request, .after = any_request(draw), .job_id = 42},
                          {site, site.queue, site.policy});
      assert_true(!to_update.refusal || !to_update.message.empty());
    }
  }
}
