// The long names of the sbatch options that bear on where a job runs and what it gets.
#pragma once

#include <string_view>

namespace sgate {

// The audit does not understand the last few, so it does not read a job that has one in full.
constexpr std::string_view kRequestOptions =
    "account array constraint contiguous core-spec cores-per-socket cpus-per-gpu cpus-per-task "
    "deadline distribution exclude exclusive gpus gpus-per-node gpus-per-socket gpus-per-task gres "
    "hint hold licenses mem mem-per-cpu mem-per-gpu mincpus nodelist nodes ntasks ntasks-per-core "
    "ntasks-per-gpu ntasks-per-node ntasks-per-socket overcommit partition prefer qos reservation "
    "sockets-per-node spread-job switches threads-per-core time time-min tmp use-min-nodes "
    "tres-per-task extra-node-info gres-flags nodefile reboot segment tasks-per-node thread-spec";

}  // namespace sgate
