#include "job_submit/hooks.hpp"

#include "core/util/strings.hpp"
#include "job_submit/log.hpp"
#include "job_submit/state.hpp"
#include "system/conf_lines.hpp"

namespace sgate::controller {

namespace {

std::string conf_path(const char* name) {
  char* path = get_extra_conf_path(std::string(name).data());
  std::string copy(slurm::as_text(path));
  xfree(path);
  return copy;
}

// A hook may read no file and ask no name service, so what it needs of these is fetched ahead.
void read_slurms_files() {
  static const std::string slurm_conf_path(slurm::as_text(slurm_conf.slurm_conf));
  static const std::string topology_path = conf_path("topology.conf");
  state().cache.set_topology(os::read_topology(topology_path));
  for (const std::string& list : os::ConfLines(slurm_conf_path).values("AllowGroups")) {
    for (const std::string_view group : split(list)) state().groups.id_of(std::string(group));
  }
}

}  // namespace

void start() {
  guarded("reading Slurm's files", read_slurms_files);
  state().loader.start([](Count milliseconds, Reading reading) {
    if (reading == Reading::Reconfigured) {
      state().groups.refresh();
      read_slurms_files();
    }
    state().groups.learn();
    state().gate.in_flight.tick(milliseconds);
    if (const RpcId last = state().rpcs; state().counts_all_rpcs && rpcs_under_way() == 0)
      state().gate.in_flight.end_all(last);
    const Instant now = std::chrono::steady_clock::now();
    if (const auto line = state().gate.rates.summary(now); !line.empty()) log_info(line);
    log_counts(now);
  });
}

void stop() { state().loader.pause(); }

}  // namespace sgate::controller
