// A job as it was asked for. The text points into the shell's record of it.
#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <tuple>
#include <vector>

#include "core/model/cluster.hpp"

namespace sgate {

struct GresRequest {
  std::string_view name, type;
  std::string_view spelling;  // "gpu" or "gpu:a100"
  Count per_job = 0, per_node = 0, per_socket = 0, per_task = 0;

  [[nodiscard]] bool is_gpu() const { return name == "gpu"; }
};

struct LicenceRequest {
  std::string_view name;
  Count count = 1;
};

struct Request {
  std::uint32_t uid = 0, gid = 0;
  std::string_view account, partitions, qos, reservation;
  std::string_view constraint, required_nodes, excluded_nodes, array;

  Count min_cpus = 1;
  std::optional<Count> tasks, cpus_per_task, min_nodes, max_nodes, cpus_per_node;
  std::optional<Count> tasks_per_node, tasks_per_socket, tasks_per_gpu;
  std::optional<Cap> tasks_per_core;
  std::optional<Count> sockets_per_node, cores_per_socket, threads_per_core;
  std::optional<Memory> memory;
  Count tmp_disk = 0;
  std::vector<GresRequest> gres;
  Count cpus_per_gpu = 0, memory_per_gpu = 0;
  std::vector<LicenceRequest> licences;

  std::optional<Cap> time;
  std::optional<Count> time_min;
  bool has_deadline = false;

  bool exclusive = false, overcommit = false;
  bool fewest_nodes = false;      // --use-min-nodes
  bool spread = false;            // --spread-job
  bool sets_cores_aside = false;  // --core-spec, --thread-spec
  bool places_tasks = false;      // a plane or arbitrary distribution
  bool fills_sockets = false;     // --distribution=*:block
  bool cycles_sockets = false;    // --distribution=*:cyclic
  bool unreadable = false;        // holds text that sgate cannot read, and Slurm probably cannot

  // Where options were typed; only advice looks, to answer in the same spelling.
  std::string_view command_line, script;

  std::vector<std::size_t> excluded_kinds;  // by a site rule
  std::vector<std::shared_ptr<const std::string>> own_text;

  // For text that a changed request points to.
  std::string_view keep(std::string text) {
    return *own_text.emplace_back(std::make_shared<const std::string>(std::move(text)));
  }

  [[nodiscard]] bool mentions(std::string_view option) const;

  // Every field that a verdict depends on.
  [[nodiscard]] auto fields() const {
    return std::tie(uid, gid, account, partitions, qos, reservation, constraint, required_nodes,
                    excluded_nodes, array, min_cpus, tasks, cpus_per_task, min_nodes, max_nodes,
                    cpus_per_node, tasks_per_node, tasks_per_socket, tasks_per_gpu, tasks_per_core,
                    sockets_per_node, cores_per_socket, threads_per_core, memory, tmp_disk, gres,
                    cpus_per_gpu, memory_per_gpu, licences, time, time_min, has_deadline, exclusive,
                    overcommit, fewest_nodes, spread, sets_cores_aside, places_tasks, fills_sockets,
                    cycles_sockets, unreadable, excluded_kinds);
  }
};

// Reads one of Slurm's tres_per_* strings ("gres:gpu:a100:2", "gres/gpu=2") into `amount`.
void read_gres(Request& request, std::string_view text, Count GresRequest::*amount);
// The GPU entry of cpus_per_tres or mem_per_tres.
Count read_per_gpu(std::string_view text);
void read_licences(Request& request, std::string_view text);

struct ArraySize {
  Count tasks = 1;
  Count last_index = 0;
};

// Empty for text that is no array, or that is too intricate to count quickly.
std::optional<ArraySize> read_array(std::string_view text, Count max_array_size);

}  // namespace sgate
