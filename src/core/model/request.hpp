// A job as it was asked for.
//
// Mirrors job_desc_msg_t of slurm/slurm.h. The readers of GRES and licenses mirror
// gres_job_state_validate() and license_validate() of slurmctld/job_mgr.c.
#pragma once

#include <algorithm>
#include <ctime>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "core/model/array.hpp"
#include "core/model/cluster.hpp"
#include "core/model/required_options.hpp"

namespace sgate {

// sbatch options, as in {"--ntasks=8", "--time=30:00"}.
using Options = std::vector<std::string>;

// Slurm's INFINITE, which sbatch sends for --time-min=0 too.
constexpr Count kUnlimitedTimeMin = UINT32_MAX;

struct GresRequest {
  std::string_view name{}, type{};
  std::string_view spelling{};  // "gpu" or "gpu:a100"
  Count per_job = 0, per_node = 0, per_socket = 0, per_task = 0;

  [[nodiscard]] bool is_gpu() const { return name == "gpu"; }
  bool operator==(const GresRequest&) const = default;
};

struct LicenseRequest {
  std::string_view name;
  Count count = 1;

  bool operator==(const LicenseRequest&) const = default;
};

// The second part of --distribution: how a node's tasks are spread over its sockets.
enum class SocketDistribution { Default, Block, Cyclic };

// --core-spec, or with `threads` --thread-spec.
struct CoreSpec {
  Count count = 0;
  bool threads = false;

  bool operator==(const CoreSpec&) const = default;
};

// The options that came with no text, as in --qos=. To Slurm that is not the same as no option.
struct EmptyOptions {
  bool partition = false, account = false, qos = false, nodelist = false;

  bool operator==(const EmptyOptions&) const = default;
};

// Keeps the text that a changed request points to. Requests compare equal whatever it holds.
class OwnedText {
 public:
  std::string_view keep(std::string text) {
    return *texts_.emplace_back(std::make_shared<const std::string>(std::move(text)));
  }
  bool operator==(const OwnedText& /*other*/) const { return true; }

 private:
  std::vector<std::shared_ptr<const std::string>> texts_;
};

// The text fields point into Slurm's job description. A Request, and any Finding or Resolution made
// from it, must not be read once that description has been changed or freed.
struct Request {
  std::uint32_t uid = 0, gid = 0;
  std::string_view name{};  // only for the log
  std::string_view account{}, partitions{}, qos{}, reservation{};
  std::string_view queued_in{};  // the partitions of a queued job, which keep it while they drain
  std::string_view constraint{}, prefer{}, required_nodes{}, excluded_nodes{}, array{};

  std::string_view batch_features{};  // --batch
  std::string_view refused_tres{};    // a --tres-per-task in a form that this release does not read
  std::optional<std::string_view> faulty_gres{};  // an entry that Slurm cannot read, as "gpu:"
  EmptyOptions given_empty{};

  std::string_view node_counts{};  // "1-2,4" for --nodes=1,2,4; empty for a plain range
  Count segment = 0;

  Count min_cpus = 1;
  std::optional<Count> tasks{}, cpus_per_task{}, min_nodes{}, max_nodes{}, mincpus{};
  std::optional<Count> tasks_per_node{}, tasks_per_socket{}, tasks_per_gpu{};
  std::optional<MaybeUnlimited> tasks_per_core{};
  std::optional<Count> sockets_per_node{}, cores_per_socket{}, threads_per_core{};
  std::optional<Memory> memory{};
  Count tmp_disk = 0;
  std::vector<GresRequest> gres{};
  Count cpus_per_gpu = 0, memory_per_gpu = 0;
  std::vector<LicenseRequest> licenses{};

  std::optional<MaybeUnlimited> time{};
  std::optional<Count> time_min{};
  std::time_t begin = 0, deadline = 0;  // 0 if not given
  std::string_view dependency{};
  std::time_t submitted = 0;  // of a queued or past job; 0 for now
  bool interactive = false;   // from salloc or srun
  bool immediate = false;     // it starts now or not at all
  std::size_t defaulted = 0;  // the bits of the Required options that Slurm has filled in since

  bool exclusive = false, overcommit = false, use_min_nodes = false, spread_job = false;
  bool contiguous = false, oversubscribe = false;
  bool has_tres_per_task = false;   // a newer sbatch also sends --cpus-per-task that way
  bool prefers_nothing = false;     // an empty --prefer, which any node meets
  bool tasks_follow_nodes = false;  // --ntasks-per-node without --ntasks; `tasks` is for min_nodes
  bool exclusive_to_owner = false;  // --exclusive=user or --exclusive=mcs
  bool enforces_binding = false;    // --gres-flags=enforce-binding
  bool disables_binding = false;    // --gres-flags=disable-binding
  bool max_nodes_is_a_cap = false;  // the gate wrote it into a queued job, so it is no node range
  // Of a queued or past job: it may have a maximum that Slurm does not show as one.
  bool max_nodes_is_hidden = false;
  bool held = false;  // Slurm does not test whether a held job fits any nodes
  std::optional<CoreSpec> core_spec{};
  bool plane_or_arbitrary = false;  // of --distribution
  std::optional<Count> plane_size{};
  SocketDistribution socket_distribution = SocketDistribution::Default;
  bool unreadable = false;  // some field has text that sgate cannot parse
  Beyond beyond_model = Beyond::Nothing;

  // Where the options were typed. Advice reads these to answer in the user's own spelling.
  std::string_view command_line{}, script{};

  std::vector<std::size_t>
      excluded_kinds{};  // sorted positions in Cluster::kinds, added by a site rule
  OwnedText owned{};

  // The scheduler drops --constraint in favour of --prefer where it can.
  [[nodiscard]] std::string_view binding_constraint() const {
    return prefer.empty() && !prefers_nothing ? constraint : "";
  }
  // A job with --nodes=0-4 takes a node like any other.
  [[nodiscard]] Count fewest_nodes() const { return std::max<Count>(min_nodes.value_or(1), 1); }
  // Its entry for GPUs, shards or mps if it has just one, whatever other GRES it asks for.
  [[nodiscard]] const GresRequest* only_gpu_entry() const;
  [[nodiscard]] bool has_gres_per_socket() const {
    return std::ranges::any_of(gres, [](const GresRequest& one) { return one.per_socket > 0; });
  }
  // On the fullest of so many nodes, if the tasks are divided evenly.
  [[nodiscard]] Count tasks_of_a_node(Count nodes) const {
    return tasks_per_node.value_or(divide_up(tasks.value_or(1), nodes));
  }
  [[nodiscard]] bool fills_sockets() const {
    return socket_distribution == SocketDistribution::Block;
  }
  // With GRES or --ntasks-per-socket, Slurm may take more sockets than a block distribution fills.
  [[nodiscard]] bool can_fill_sockets() const {
    return gres.empty() && !tasks_per_socket && !plane_or_arbitrary;
  }
  // Whether a block distribution would make it fill them, which it does not yet.
  [[nodiscard]] bool would_fill_sockets() const { return !fills_sockets() && can_fill_sockets(); }
  // The entries of `node_counts` from `least` to `most`, in the same form.
  [[nodiscard]] std::string node_counts_between(Count least, Count most) const;
  // The highest node count up to `most` that the list of node counts and --segment allow, or 0.
  [[nodiscard]] Count node_count_up_to(Count most) const;
  // The lowest entry of `node_counts` from `least` on, or `least` if there is none.
  [[nodiscard]] Count node_count_from(Count least) const;
  // Such a job only makes or removes a burst buffer. --nodes=0-4 is an ordinary range.
  [[nodiscard]] bool takes_no_nodes() const {
    return min_nodes == Count{0} && !max_nodes && !spread_job;
  }
  // Whether it has an option that limits which nodes or cores it gets, beyond what the estimator
  // covers. It may then need more nodes than the model says.
  [[nodiscard]] bool limits_placement() const {
    return beyond_model != Beyond::Nothing || contiguous || enforces_binding || segment > 0 ||
           !node_counts.empty();
  }
  // The bits of the Required options that the user did not give.
  [[nodiscard]] std::size_t omitted() const;
  [[nodiscard]] bool mentions(std::string_view option) const;
  // From its earliest start to its --deadline.
  [[nodiscard]] Count minutes_to_deadline(std::time_t now) const;
  bool operator==(const Request&) const = default;
};

// Reads one of Slurm's tres_per_* strings ("gres:gpu:a100:2", "gres/gpu=2") into `amount`.
void read_gres(Request& request, std::string_view text, Count GresRequest::*amount);
// The tasks, nodes and CPUs that options such as --ntasks-per-gpu come to. sbatch fills them in,
// but not with --clusters, and neither does slurmrestd. Slurm then does so after the hook.
// With `cpus_follow`, the CPUs of a job with GRES rise to those of its tasks.
void add_counts_of_gpus(Request& request, bool cpus_follow);
// The largest GPU entry of cpus_per_tres or mem_per_tres.
Count read_per_gpu(std::string_view text);
void read_licenses(Request& request, std::string_view text);

// How many components the job of this first component has, by its command line and script. Slurm
// does not tell. A count that is too high lets a job in with its explanation, and no worse.
Count count_components(const Request& first);

}  // namespace sgate
