#include "slurm/limit_records.hpp"

namespace sgate::slurm {
namespace {

Count at(const std::uint64_t* counts, TresIndex id) { return counts != nullptr ? counts[id] : 0; }

// One TRES limit as sacctmgr gave it, and as the array that Slurm made of that.
struct TresLimit {
  const char* text;
  const std::uint64_t* values;
};

class Collector {
 public:
  explicit Collector(std::size_t tres_count) : tres_count_(tres_count) {}

  std::vector<LimitValue> limits;

  // Usage comes from a function, since finding it can take a search.
  template <class Used>
  void scalar(LimitId limit, std::uint32_t value, Used used) {
    if (value < NO_VAL) add({limit, 0, value, used()});
  }

  template <class Fill>
  void by_tres(LimitId limit, TresLimit set, Fill fill) {
    // Most are unset, and the text tells so without a cache miss on the array.
    if (set.text == nullptr || set.values == nullptr) return;
    for (TresIndex id = 0; id < tres_count_; ++id) {
      if (set.values[id] >= NO_VAL64) continue;
      add({limit, id, set.values[id]});
      fill(limits.back());
    }
  }

  void per_job(LimitId limit, TresLimit set) {
    by_tres(limit, set, [](LimitValue&) {});
  }

  // Associations and QOS name their group limits and usage alike.
  template <class Record>
  void group(const Record& record) {
    const auto& usage = *record.usage;
    by_tres(LimitId::GrpTres, {record.grp_tres, record.grp_tres_ctld},
            [&](LimitValue& set_limit) { in_use(set_limit, usage.grp_used_tres); });
    by_tres(LimitId::GrpTresMins, {record.grp_tres_mins, record.grp_tres_mins_ctld},
            [&](LimitValue& set_limit) {
              if (usage.usage_tres_raw != nullptr)
                set_limit.used =
                    truncate(static_cast<double>(usage.usage_tres_raw[set_limit.resource] / 60));
              set_limit.running_minutes_left =
                  at(usage.grp_used_tres_run_secs, set_limit.resource) / 60;
            });
    by_tres(LimitId::GrpTresRunMins, {record.grp_tres_run_mins, record.grp_tres_run_mins_ctld},
            [&](LimitValue& set_limit) {
              set_limit.used = at(usage.grp_used_tres_run_secs, set_limit.resource) / 60;
            });
    scalar(LimitId::GrpWall, record.grp_wall, [&] { return truncate(usage.grp_used_wall / 60); });
    scalar(LimitId::MaxWall, record.max_wall_pj, [] { return Count{0}; });
    per_job(LimitId::MaxTresPerNode, {record.max_tres_pn, record.max_tres_pn_ctld});
  }

  static void in_use(LimitValue& set_limit, const std::uint64_t* used) {
    set_limit.used = at(used, set_limit.resource);
    set_limit.used_cpus = at(used, kCpu);
  }

 private:
  void add(const LimitValue& set_limit) {
    if (limits.empty()) limits.reserve(8);
    limits.push_back(set_limit);
  }

  std::size_t tres_count_;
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

std::vector<LimitValue> limits_set_in(const slurmdb_assoc_rec_t& record, std::size_t tres_count) {
  if (record.usage == nullptr) return {};
  Collector set(tres_count);
  const auto queued = [&] { return record.usage->used_submit_jobs; };
  const auto running = [&] { return record.usage->used_jobs; };
  set.group(record);
  set.scalar(LimitId::GrpSubmitJobs, record.grp_submit_jobs, queued);
  set.scalar(LimitId::MaxSubmitJobs, record.max_submit_jobs, queued);
  set.scalar(LimitId::GrpJobs, record.grp_jobs, running);
  set.scalar(LimitId::MaxJobs, record.max_jobs, running);
  set.per_job(LimitId::MaxTresPerJob, {record.max_tres_pj, record.max_tres_ctld});
  set.per_job(LimitId::MaxTresMinsPerJob, {record.max_tres_mins_pj, record.max_tres_mins_ctld});
  return std::move(set.limits);
}

std::vector<LimitValue> limits_set_in(const slurmdb_qos_rec_t& record, std::size_t tres_count,
                                      std::uint32_t uid, std::string_view account) {
  if (record.usage == nullptr) return {};
  Collector set(tres_count);
  auto by_user = lazy_usage(record.usage->user_limit_list,
                            [uid](const auto& used) { return used.uid == uid; });
  auto by_account = lazy_usage(record.usage->acct_limit_list, [account](const auto& used) {
    return as_text(used.acct) == account;
  });
  set.group(record);
  set.scalar(LimitId::GrpSubmitJobs, record.grp_submit_jobs,
             [&] { return record.usage->grp_used_submit_jobs; });
  set.scalar(LimitId::GrpJobs, record.grp_jobs, [&] { return record.usage->grp_used_jobs; });
  set.scalar(LimitId::MaxSubmitJobsPerUser, record.max_submit_jobs_pu,
             [&] { return by_user().submit_jobs; });
  set.scalar(LimitId::MaxSubmitJobsPerAccount, record.max_submit_jobs_pa,
             [&] { return by_account().submit_jobs; });
  set.scalar(LimitId::MaxJobsPerUser, record.max_jobs_pu, [&] { return by_user().jobs; });
  set.scalar(LimitId::MaxJobsPerAccount, record.max_jobs_pa, [&] { return by_account().jobs; });
  set.by_tres(LimitId::MaxTresPerUser, {record.max_tres_pu, record.max_tres_pu_ctld},
              [&](LimitValue& set_limit) { Collector::in_use(set_limit, by_user().tres); });
  set.by_tres(LimitId::MaxTresPerAccount, {record.max_tres_pa, record.max_tres_pa_ctld},
              [&](LimitValue& set_limit) { Collector::in_use(set_limit, by_account().tres); });
  if (kHasRunMinutesPerUser) {
    set.by_tres(LimitId::MaxTresRunMinsPerUser,
                {record.max_tres_run_mins_pu, record.max_tres_run_mins_pu_ctld},
                [&](LimitValue& set_limit) {
                  set_limit.used = run_minutes(by_user(), set_limit.resource);
                });
    set.by_tres(LimitId::MaxTresRunMinsPerAccount,
                {record.max_tres_run_mins_pa, record.max_tres_run_mins_pa_ctld},
                [&](LimitValue& set_limit) {
                  set_limit.used = run_minutes(by_account(), set_limit.resource);
                });
  }
  set.per_job(LimitId::MaxTresPerJob, {record.max_tres_pj, record.max_tres_pj_ctld});
  set.per_job(LimitId::MaxTresMinsPerJob, {record.max_tres_mins_pj, record.max_tres_mins_pj_ctld});
  set.per_job(LimitId::MinTresPerJob, {record.min_tres_pj, record.min_tres_pj_ctld});
  return std::move(set.limits);
}

}  // namespace sgate::slurm
