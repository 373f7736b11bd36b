#include "slurm/limit_records.hpp"

namespace sgate::slurm {
namespace {

Count at(const std::uint64_t* amounts, ResourceId id) {
  return amounts != nullptr ? amounts[id] : 0;
}

// One TRES limit as sacctmgr gave it, and as the array that Slurm made of that.
struct TresLimit {
  const char* text;
  const std::uint64_t* values;
};

class Collector {
 public:
  explicit Collector(std::size_t resources) : resources_(resources) {}

  std::vector<Bound> bounds;

  // Usage comes from a function, since finding it can take a search.
  template <class Used>
  void scalar(Limit limit, std::uint32_t value, Used used) {
    if (value < NO_VAL) add({limit, 0, value, used()});
  }

  template <class Fill>
  void by_resource(Limit limit, TresLimit set, Fill fill) {
    // Most are unset, and the text tells so without a cache miss on the array.
    if (set.text == nullptr || set.values == nullptr) return;
    for (ResourceId id = 0; id < resources_; ++id) {
      if (set.values[id] >= NO_VAL64) continue;
      add({limit, id, set.values[id]});
      fill(bounds.back());
    }
  }

  void per_job(Limit limit, TresLimit set) {
    by_resource(limit, set, [](Bound&) {});
  }

  // Associations and QOS name their group limits and usage alike.
  template <class Record>
  void group(const Record& record) {
    const auto& usage = *record.usage;
    by_resource(Limit::GrpTres, {record.grp_tres, record.grp_tres_ctld},
                [&](Bound& bound) { in_use(bound, usage.grp_used_tres); });
    by_resource(
        Limit::GrpTresMins, {record.grp_tres_mins, record.grp_tres_mins_ctld}, [&](Bound& bound) {
          if (usage.usage_tres_raw != nullptr)
            bound.used = truncate(static_cast<double>(usage.usage_tres_raw[bound.resource] / 60));
          bound.pledged = at(usage.grp_used_tres_run_secs, bound.resource) / 60;
        });
    by_resource(
        Limit::GrpTresRunMins, {record.grp_tres_run_mins, record.grp_tres_run_mins_ctld},
        [&](Bound& bound) { bound.used = at(usage.grp_used_tres_run_secs, bound.resource) / 60; });
    scalar(Limit::GrpWall, record.grp_wall, [&] { return truncate(usage.grp_used_wall / 60); });
    scalar(Limit::MaxWall, record.max_wall_pj, [] { return Count{0}; });
    per_job(Limit::MaxTresPerNode, {record.max_tres_pn, record.max_tres_pn_ctld});
  }

  static void in_use(Bound& bound, const std::uint64_t* used) {
    bound.used = at(used, bound.resource);
    bound.used_cpus = at(used, kCpu);
  }

 private:
  void add(const Bound& bound) {
    if (bounds.empty()) bounds.reserve(8);
    bounds.push_back(bound);
  }

  std::size_t resources_;
};

// Slurm's own look-up would append an entry on a miss.
template <class Test>
auto lazy_usage(SlurmList list, Test test) {
  return [list, test, found = static_cast<const slurmdb_used_limits_t*>(nullptr)]() mutable
         -> const slurmdb_used_limits_t& {
    static const slurmdb_used_limits_t kNone{};
    if (found == nullptr) found = find_in<slurmdb_used_limits_t>(list, test);
    if (found == nullptr) found = &kNone;
    return *found;
  };
}

}  // namespace

std::vector<Bound> bounds_of(const slurmdb_assoc_rec_t& record, std::size_t resources) {
  if (record.usage == nullptr) return {};
  Collector set(resources);
  const auto queued = [&] { return record.usage->used_submit_jobs; };
  const auto running = [&] { return record.usage->used_jobs; };
  set.group(record);
  set.scalar(Limit::GrpSubmitJobs, record.grp_submit_jobs, queued);
  set.scalar(Limit::MaxSubmitJobs, record.max_submit_jobs, queued);
  set.scalar(Limit::GrpJobs, record.grp_jobs, running);
  set.scalar(Limit::MaxJobs, record.max_jobs, running);
  set.per_job(Limit::MaxTresPerJob, {record.max_tres_pj, record.max_tres_ctld});
  set.per_job(Limit::MaxTresMinsPerJob, {record.max_tres_mins_pj, record.max_tres_mins_ctld});
  return std::move(set.bounds);
}

std::vector<Bound> bounds_of(const slurmdb_qos_rec_t& record, std::size_t resources,
                             std::uint32_t uid, std::string_view account) {
  if (record.usage == nullptr) return {};
  Collector set(resources);
  auto by_user = lazy_usage(record.usage->user_limit_list,
                            [uid](const auto& used) { return used.uid == uid; });
  auto by_account = lazy_usage(record.usage->acct_limit_list,
                               [account](const auto& used) { return view(used.acct) == account; });
  set.group(record);
  set.scalar(Limit::GrpSubmitJobs, record.grp_submit_jobs,
             [&] { return record.usage->grp_used_submit_jobs; });
  set.scalar(Limit::GrpJobs, record.grp_jobs, [&] { return record.usage->grp_used_jobs; });
  set.scalar(Limit::MaxSubmitJobsPerUser, record.max_submit_jobs_pu,
             [&] { return by_user().submit_jobs; });
  set.scalar(Limit::MaxSubmitJobsPerAccount, record.max_submit_jobs_pa,
             [&] { return by_account().submit_jobs; });
  set.scalar(Limit::MaxJobsPerUser, record.max_jobs_pu, [&] { return by_user().jobs; });
  set.scalar(Limit::MaxJobsPerAccount, record.max_jobs_pa, [&] { return by_account().jobs; });
  set.by_resource(Limit::MaxTresPerUser, {record.max_tres_pu, record.max_tres_pu_ctld},
                  [&](Bound& bound) { Collector::in_use(bound, by_user().tres); });
  set.by_resource(Limit::MaxTresPerAccount, {record.max_tres_pa, record.max_tres_pa_ctld},
                  [&](Bound& bound) { Collector::in_use(bound, by_account().tres); });
  if (kHasRunMinutesPerUser) {
    set.by_resource(Limit::MaxTresRunMinsPerUser,
                    {record.max_tres_run_mins_pu, record.max_tres_run_mins_pu_ctld},
                    [&](Bound& bound) { bound.used = run_minutes(by_user(), bound.resource); });
    set.by_resource(Limit::MaxTresRunMinsPerAccount,
                    {record.max_tres_run_mins_pa, record.max_tres_run_mins_pa_ctld},
                    [&](Bound& bound) { bound.used = run_minutes(by_account(), bound.resource); });
  }
  set.per_job(Limit::MaxTresPerJob, {record.max_tres_pj, record.max_tres_pj_ctld});
  set.per_job(Limit::MaxTresMinsPerJob, {record.max_tres_mins_pj, record.max_tres_mins_pj_ctld});
  set.per_job(Limit::MinTresPerJob, {record.min_tres_pj, record.min_tres_pj_ctld});
  return std::move(set.bounds);
}

}  // namespace sgate::slurm
