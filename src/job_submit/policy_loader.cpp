#include "job_submit/policy_loader.hpp"

#include <fmt/core.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <csignal>
#include <thread>
#include <utility>

#include "core/util/strings.hpp"
#include "job_submit/log.hpp"
#include "job_submit/slurmctld_api.hpp"
#include "slurm/release.hpp"
#include "system/policy_files.hpp"

namespace sgate::controller {
namespace {

constexpr auto kTick = std::chrono::milliseconds(200);

std::time_t configured_at() { return __atomic_load_n(&slurm_conf.last_update, __ATOMIC_RELAXED); }

std::string describe(const os::LoadedPolicy& loaded) {
  if (loaded.text.source.empty())
    return "the defaults, as plugstack.conf has no line for spank_sgate.so";
  const Setting mode = loaded.policy.in_force({}).setting(Key::Mode);
  return fmt::format("{}, mode={}, {} rules", loaded.text.source, format_setting(Key::Mode, mode),
                     loaded.policy.rules.size() - 1);
}

}  // namespace

PolicyLoader::Paths PolicyLoader::read_paths() {
  Paths paths{std::string(slurm::as_text(slurm_conf.plugstack)),
              fmt::format("{}/sgate_policy.json", slurm::as_text(slurm_conf.state_save_location))};
  paths.uses_client_ids = contains(slurm::as_text(slurm_conf.authinfo), "use_client_ids");
  if (paths.plugstack.empty()) {
    char* beside_slurm_conf = get_extra_conf_path(std::string("plugstack.conf").data());
    paths.plugstack = beside_slurm_conf;
    xfree(beside_slurm_conf);
  }
  return paths;
}

void PolicyLoader::start(OnTick on_tick) {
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
      std::thread([this, on_tick, seen = configured_at()] { watch(seen, on_tick); }).detach();
    });
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }
  load(Reading::Reconfigured);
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

Json PolicyLoader::status() {
  const std::lock_guard lock(mutex_);
  const auto rules = std::ranges::count_if(policy_->rules, [&](const Rule& rule) {
    return !policy_->rules_path.empty() && &rule != policy_->rules.data();
  });
  return {{"place", source_},
          {"mode", format_setting(Key::Mode, policy_->in_force({}).setting(Key::Mode))},
          {"rules", rules},
          {"fallback", is_fallback_}};
}

void PolicyLoader::watch(std::time_t seen, OnTick on_tick) {
  pthread_setname_np(pthread_self(), "sgate");
  bool settled = false;
  for (;; std::this_thread::sleep_for(kTick)) {
    if (!active_) continue;
    const std::time_t stamp = configured_at();
    const bool changed = paths_moved_.exchange(false) || stamp != seen;
    // Two reconfigures within a second leave the same last_update, so the files are read once more
    // when that second is over.
    const bool second_is_over = std::time(nullptr) > stamp;
    const Reading reading = changed ? Reading::Reconfigured : Reading::Recheck;
    if (changed || (!settled && second_is_over))
      guarded("reading the policy", [&] { load(reading); });
    guarded("doing its periodic work", [&] { on_tick(kTick.count(), reading); });
    seen = stamp;
    settled = second_is_over;
  }
}

void PolicyLoader::load(Reading reading) {
  const std::lock_guard loading(loading_);
  const Paths paths = [&] {
    const std::lock_guard lock(mutex_);
    return paths_;
  }();
  os::LoadedPolicy loaded = os::load_policy(paths.plugstack, os::Listing::LocalFiles);
  auto saved = has_good_policy_ ? std::nullopt : os::restore_policy(paths.saved);
  // A file that is gone for a moment, as on a lost mount, must not turn a trial into the defaults.
  const std::string last_source = saved ? saved->text.source : last_source_;
  if (loaded.text.source.empty() && loaded.problems.empty() && os::file_is_gone(last_source)) {
    loaded.problems.push_back(
        fmt::format("{}: the file with sgate's line is gone; to use the defaults, leave it empty",
                    last_source));
  }
  std::string text =
      fmt::format("{} {} {} {}", loaded.text.source, fmt::join(loaded.text.arguments, " "),
                  loaded.text.rules, fmt::join(loaded.problems, " "));
  for (const auto& [pattern, files] : loaded.text.included) {
    for (const RulesFile& file : files) text += file.path + file.text;
  }
  if (std::exchange(last_text_, text) == text && reading == Reading::Recheck) return;

  for (const std::string& problem : loaded.problems) log_error(problem);
  // Such a controller need not know any user, and gets the names with each job.
  if (paths.uses_client_ids)
    std::erase_if(loaded.warnings,
                  [](const std::string& line) { return contains(line, ": there is no "); });
  for (const std::string& warning : first_lines(loaded.warnings)) log_info("warning: " + warning);

  {
    const std::lock_guard lock(mutex_);
    is_fallback_ = !loaded.problems.empty();
  }
  std::string description;
  if (loaded.problems.empty()) {
    guarded("saving the policy", [&] { os::save_policy(loaded.text, paths.saved); });
    description = describe(loaded);
    has_good_policy_ = true;
  } else if (has_good_policy_) {
    return log_info("policy in force: the last good one, as the new one is faulty");
  } else if (saved) {
    loaded = std::move(*saved);
    description = "the last good one, as the new one is faulty: " + describe(loaded);
    has_good_policy_ = true;
  } else {
    loaded = os::load_policy_for_a_fault();
    description =
        "the defaults with mode=log, as the new one is faulty and there is no last good one";
  }
  last_source_ = loaded.text.source;
  const bool names_mode = loaded.policy.in_force({}).rule(Key::Mode) != nullptr;
  auto policy = std::make_shared<const Policy>(std::move(loaded.policy));
  {
    const std::lock_guard lock(mutex_);
    policy_.swap(policy);
    source_ = last_source_;
  }
  if (slurm::is_untested_release() && !names_mode) log_info(slurm::untested_release_notice());
  log_info("policy in force: " + description);
}

}  // namespace sgate::controller
