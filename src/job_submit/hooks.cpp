#include "job_submit/hooks.hpp"

#include "job_submit/log.hpp"
#include "job_submit/state.hpp"

namespace sgate::controller {

void start() {
  state().loader.start([](Count milliseconds, Reading reading) {
    if (reading == Reading::Reconfigured) state().groups.refresh();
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
