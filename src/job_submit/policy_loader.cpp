#include "job_submit/policy_loader.hpp"

#include <fmt/core.h>
#include <fmt/format.h>

#include <csignal>
#include <thread>
#include <utility>

#include "core/util/strings.hpp"
#include "job_submit/slurmctld_api.hpp"
#include "job_submit/log.hpp"
#include "system/policy_files.hpp"

namespace sgate::controller {
namespace {

constexpr auto kTick = std::chrono::milliseconds(200);

std::time_t configured_at() { return __atomic_load_n(&slurm_conf.last_update, __ATOMIC_RELAXED); }

std::string describe(const slurm::LoadedPolicy& loaded) {
  if (loaded.text.place.empty())
    return "the defaults, as plugstack.conf has no line for spank_sgate.so";
  const Setting mode = loaded.policy.in_force({}).setting(Key::Mode);
  return fmt::format("{}, mode={}, {} rules", loaded.text.place, format_setting(Key::Mode, mode),
                     loaded.policy.rules.size() - 1);
}

}  // namespace

PolicyLoader::Paths PolicyLoader::read_paths() {
  Paths paths{std::string(slurm::view(slurm_conf.plugstack)),
              fmt::format("{}/sgate_policy.json", slurm::view(slurm_conf.state_save_location))};
  if (paths.plugstack.empty()) {
    char* beside_slurm_conf = get_extra_conf_path(std::string("plugstack.conf").data());
    paths.plugstack = beside_slurm_conf;
    xfree(beside_slurm_conf);
  }
  return paths;
}

void PolicyLoader::start(Chores chores) {
  {
    const std::lock_guard lock(mutex_);
    paths_ = read_paths();
  }
  active_ = true;
  if (!started_.exchange(true)) {
    // The thread inherits the mask, and signals are for slurmctld's own threads.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    guarded("starting the policy loader", [&] {
      std::thread([this, chores, seen = configured_at()] { watch(seen, chores); }).detach();
    });
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }
  load(true);
}

std::shared_ptr<const Policy> PolicyLoader::current() {
  const std::lock_guard lock(mutex_);
  if (slurm_conf.last_update >= paths_read_at_) {
    Paths paths = read_paths();
    if (paths.plugstack != paths_.plugstack) paths_moved_ = true;
    paths_ = std::move(paths);
    paths_read_at_ = std::time(nullptr);
  }
  return policy_;
}

void PolicyLoader::watch(std::time_t seen, Chores chores) {
  pthread_setname_np(pthread_self(), "sgate");
  bool settled = false;
  for (;; std::this_thread::sleep_for(kTick)) {
    if (!active_) continue;
    const std::time_t stamp = configured_at();
    const bool changed = paths_moved_.exchange(false) || stamp != seen;
    // Two reconfigures within a second leave the same stamp, so look again when it is over.
    const bool second_is_over = std::time(nullptr) > stamp;
    if (changed || (!settled && second_is_over))
      guarded("reading the policy", [&] { load(changed); });
    guarded("keeping its books", [&] { chores(kTick.count(), changed); });
    seen = stamp;
    settled = second_is_over;
  }
}

void PolicyLoader::load(bool announce) {
  const std::lock_guard loading(loading_);
  const Paths paths = [&] {
    const std::lock_guard lock(mutex_);
    return paths_;
  }();
  slurm::LoadedPolicy loaded = slurm::load_policy(paths.plugstack);
  std::string reading =
      fmt::format("{} {} {} {}", loaded.text.place, fmt::join(loaded.text.arguments, " "),
                  loaded.text.rules, fmt::join(loaded.problems, " "));
  if (std::exchange(last_reading_, reading) == reading && !announce) return;

  for (const std::string& problem : loaded.problems) log_error(problem);
  for (const std::string& warning : first_lines(loaded.warnings)) log_info("warning: " + warning);

  std::string_view origin;
  if (loaded.problems.empty()) {
    guarded("saving the policy", [&] { slurm::save_policy(loaded.text, paths.saved); });
  } else {
    auto saved = editions_ > 0 ? std::nullopt : slurm::restore_policy(paths.saved);
    if (!saved)
      return log_info(fmt::format("policy in force: {}, as the new one is faulty",
                                  editions_ > 0 ? "the last good one" : "the defaults"));
    loaded = std::move(*saved);
    origin = "the last good one, as the new one is faulty: ";
  }
  const std::string description = describe(loaded);
  loaded.policy.edition = ++editions_;
  auto policy = std::make_shared<const Policy>(std::move(loaded.policy));
  {
    const std::lock_guard lock(mutex_);
    policy_.swap(policy);
  }
  log_info(fmt::format("policy in force: {}{}", origin, description));
}

}  // namespace sgate::controller
