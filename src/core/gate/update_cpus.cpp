#include "core/gate/update_cpus.hpp"

namespace sgate {

std::optional<Request> with_cpus_of_its_tasks(const Update& update) {
  Request whole = update.after;
  if (update.names_cpus || whole.overcommit ||
      (whole.tasks == update.before.tasks && whole.cpus_per_task == update.before.cpus_per_task))
    return std::nullopt;
  const Count each = whole.cpus_per_task.value_or(1);
  const Count tasks = whole.tasks.value_or(whole.fewest_nodes());
  whole.min_cpus = std::max(whole.min_cpus, multiply(tasks, each));
  const Count of_a_node = multiply(std::min(tasks, whole.tasks_per_node.value_or(1)), each);
  if (whole.mincpus.value_or(1) < of_a_node) whole.mincpus = of_a_node;
  // Slurm would take the job's CPUs from a MinCPUsNode that came without NumCPUs.
  return whole.min_cpus != update.after.min_cpus ? std::optional(whole) : std::nullopt;
}

// MinCPUsNode=1 can leave a job with -c 4 a single CPU. Slurm then follows no plain rule, so the
// result asks for one CPU on each node. With fewer tasks than nodes, only the tasks may get CPUs.
std::optional<Request> with_too_few_cpus(const Update& update) {
  Request lean = update.after;
  if (lean.tasks && lean.tasks < lean.min_nodes && lean.tasks != update.before.tasks) {
    lean.min_nodes = lean.max_nodes = lean.tasks;
    lean.min_cpus = std::min(lean.min_cpus, multiply(*lean.tasks, lean.cpus_per_task.value_or(1)));
    return lean;
  }
  const Count for_tasks = multiply(lean.tasks_per_node.value_or(1), lean.cpus_per_task.value_or(1));
  if (lean.overcommit || lean.mincpus >= update.before.mincpus || lean.mincpus >= for_tasks ||
      lean.min_cpus >=
          multiply(lean.tasks.value_or(lean.min_nodes.value_or(1)), lean.cpus_per_task.value_or(1)))
    return std::nullopt;
  lean.tasks = lean.min_cpus = lean.min_nodes.value_or(1);
  lean.mincpus = lean.tasks_per_node = lean.cpus_per_task = std::nullopt;
  return lean;
}

}  // namespace sgate
