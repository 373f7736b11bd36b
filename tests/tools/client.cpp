// client COUNT FIELD=VALUE...: submits a held job COUNT times through libslurm, which sends what
// sbatch never would. Prints each call's error number and microseconds. VALUE may be N*TEXT, and
// time_limit=N+ adds a minute with each call.
#include <slurm/slurm.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdio>
#include <deque>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace {

char* keep(const std::string& text) {
  static std::deque<std::string> kept;
  const std::size_t star = text.find('*');
  if (star == 0 || star == std::string::npos || text.find_first_not_of("0123456789") != star)
    return kept.emplace_back(text).data();
  std::string& repeated = kept.emplace_back();
  for (unsigned long n = std::stoul(text); n > 0; --n) repeated += text.substr(star + 1);
  return repeated.data();
}

using Setter = std::function<void(job_desc_msg_t&, const std::string&)>;

template <class Value>
Setter setter(Value job_desc_msg_t::*field) {
  return [field](job_desc_msg_t& job, const std::string& text) {
    if constexpr (std::is_pointer_v<Value>) {
      job.*field = keep(text);
    } else {
      job.*field = static_cast<Value>(std::stoull(text));
    }
  };
}

#define FIELD(name) \
  { #name, setter(&job_desc_msg_t::name) }

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, Setter> fields{FIELD(account),
                                             FIELD(partition),
                                             FIELD(qos),
                                             FIELD(reservation),
                                             FIELD(features),
                                             FIELD(req_nodes),
                                             FIELD(exc_nodes),
                                             FIELD(array_inx),
                                             FIELD(licenses),
                                             FIELD(tres_per_node),
                                             FIELD(tres_per_job),
                                             FIELD(script),
                                             FIELD(submit_line),
                                             FIELD(min_cpus),
                                             FIELD(num_tasks),
                                             FIELD(min_nodes),
                                             FIELD(max_nodes),
                                             FIELD(cpus_per_task),
                                             FIELD(ntasks_per_node),
                                             FIELD(ntasks_per_core),
                                             FIELD(ntasks_per_socket),
                                             FIELD(threads_per_core),
                                             FIELD(pn_min_cpus),
                                             FIELD(pn_min_memory),
                                             FIELD(time_limit),
                                             FIELD(shared),
                                             FIELD(overcommit),
                                             FIELD(core_spec),
                                             FIELD(het_job_offset),
                                             FIELD(priority),
                                             FIELD(bitflags),
                                             FIELD(ntasks_per_tres),
                                             FIELD(tres_per_task),
                                             FIELD(max_cpus),
                                             FIELD(name)};
  slurm_init(nullptr);
  job_desc_msg_t job;
  slurm_init_job_desc_msg(&job);
  job.user_id = getuid();
  job.group_id = getgid();
  job.priority = 0;
  job.min_cpus = 1;
  job.script = keep("#!/bin/sh\nsleep 600\n");
  job.work_dir = keep("/");
  std::vector<char*> environment;
  std::vector<char*> spank;
  // As much environment as a login shell has.
  for (int n = 0; n < 60; ++n)
    environment.push_back(keep("SOME_VARIABLE_" + std::to_string(n) + "=/some/value"));
  bool lengthens = false;
  for (int i = 2; i < argc; ++i) {
    const std::string argument = argv[i];
    const std::string name = argument.substr(0, argument.find('='));
    const std::string value = argument.substr(name.size() + 1);
    if (name == "env" || name == "spank") {
      (name == "env" ? environment : spank).push_back(keep(value));
    } else {
      fields.at(name)(job, value);
      if (name == "time_limit") lengthens = value.back() == '+';
    }
  }
  job.environment = environment.data();
  job.env_size = environment.size();
  job.spank_job_env = spank.data();
  job.spank_job_env_size = spank.size();

  for (long count = std::stol(argv[1]); count > 0; --count) {
    const auto start = std::chrono::steady_clock::now();
    submit_response_msg_t* response = nullptr;
    const int error = slurm_submit_batch_job(&job, &response) == SLURM_SUCCESS ? 0 : errno;
    const std::chrono::duration<double, std::micro> taken =
        std::chrono::steady_clock::now() - start;
    std::printf("%d %.0f\n", error, taken.count());
    slurm_free_submit_response_response_msg(response);
    if (lengthens) ++job.time_limit;
  }
}
