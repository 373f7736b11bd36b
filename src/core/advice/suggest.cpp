#include "core/advice/suggest.hpp"

#include <fmt/core.h>

#include <utility>

#include "core/limits/usable_routes.hpp"
#include "core/util/strings.hpp"

namespace sgate {
namespace {

constexpr std::size_t kMostFixes = 3;
constexpr std::size_t kMostRoutes = 200;
constexpr std::size_t kMovesToTry = 24;
constexpr int kMostTrials = 200;

bool is_about_time(const Finding& finding) {
  return finding.resource == kTime || (finding.measures(Measure::TresMinutes));
}

class FixSearch {
 public:
  FixSearch(const Request& request, const Judgement& judgement, UserView& view, const Trial& trial)
      : request_(request), judgement_(judgement), view_(view), trial_(trial) {}

  // When the steps run out, the fixes that were found by then are kept.
  std::vector<Options> run() {
    std::vector<Options> fixes;
    view_.steps.attempt(Work::Advice, [&] { search(fixes); });
    if (resized_) fixes.push_back(*resized_);
    return fixes;
  }

 private:
  void search(std::vector<Options>& fixes) {
    // Searching for the largest size that passes would give away a limit that PrivateData hides.
    const Findings& findings = judgement_.findings;
    const bool may_resize = std::ranges::none_of(
        findings, [&](const Finding& finding) { return !view_.visibility().shows(finding); });

    if (may_resize && judgement_.verdict == Verdict::Never)
      take_first(fixes, equivalent_requests(request_, judgement_));
    if (may_resize) resized_ = resize();
    const std::size_t places = kMostFixes - (resized_ ? 1 : 0);

    std::vector<Candidate> too_long;
    for (Candidate& candidate : other_routes()) {
      if (fixes.size() == places || trials_ >= kMostTrials) break;
      const Judgement judgement = attempt(candidate);
      if (passes(judgement)) {
        fixes.push_back(std::move(candidate.options));
      } else if (only_time_fails(judgement)) {
        too_long.push_back(std::move(candidate));
      }
    }
    if (resized_) fixes.push_back(*std::exchange(resized_, std::nullopt));
    for (std::size_t i = 0; i < too_long.size() && fixes.size() < kMostFixes && may_resize; ++i) {
      if (auto candidate = shorten(too_long[i], judgement_);
          candidate && passes(attempt(*candidate)))
        fixes.push_back(candidate->options);
    }
  }

  Judgement attempt(const Candidate& candidate) {
    ++trials_;
    const Count give_ups = view_.steps.give_ups();
    Judgement judgement = trial_(candidate.request);
    // A trial that was cut short says nothing about the fix, so it ends the search.
    if (view_.steps.give_ups() != give_ups) throw OutOfSteps();
    view_.steps.spend(10);
    return judgement;
  }

  // A job under a spent GrpTRESMins or GrpWall is accepted but does not start, so that is not a
  // fix.
  static bool passes(const Judgement& judgement) {
    return !is_refusal(judgement.verdict) && !judgement.left_to_slurm && judgement.route_result &&
           judgement.route_result->dependable && judgement.route_result->passes_node_test &&
           std::ranges::none_of(judgement.findings, [](const Finding& finding) {
             return finding.has_scope(Scope::Cumulative);
           });
  }

  bool only_time_fails(const Judgement& judgement) {
    const Findings& findings = judgement.findings;
    return judgement.verdict == Verdict::Never &&
           std::ranges::all_of(findings, [&](const Finding& finding) {
             return !is_refusal(finding.verdict) ||
                    (is_about_time(finding) && view_.visibility().shows(finding));
           });
  }

  void take_first(std::vector<Options>& fixes, const std::vector<Candidate>& candidates) {
    const auto found = std::ranges::find_if(
        candidates, [&](const Candidate& candidate) { return passes(attempt(candidate)); });
    if (found != candidates.end()) fixes.push_back(found->options);
  }

  // The largest value of the option below the current one at which no finding is `in_the_way`, or
  // 0 if there is none.
  template <class InTheWay>
  Count largest(const Candidate& base, const AdjustableOption& adjustable, InTheWay in_the_way) {
    const auto fits = [&](Count value) {
      if (trials_ >= kMostTrials) return false;
      Candidate candidate = base;
      adjustable.apply(candidate, value);
      const Findings findings = attempt(candidate).findings;
      return std::ranges::none_of(findings, [&](const Finding& finding) {
        return is_refusal(finding.verdict) && in_the_way(finding);
      });
    };
    if (adjustable.lowest >= adjustable.current || !fits(adjustable.lowest)) return 0;
    return largest_passing(adjustable.lowest, adjustable.current - 1, fits);
  }

  template <class InTheWay>
  std::optional<Candidate> shorten(Candidate candidate, const Judgement& judgement,
                                   InTheWay in_the_way) {
    const auto adjustable = time_option(candidate.request, judgement);
    const Count minutes = adjustable ? largest(candidate, *adjustable, in_the_way) : 0;
    if (minutes == 0) return std::nullopt;
    adjustable->apply(candidate, minutes);
    return candidate;
  }

  std::optional<Candidate> shorten(const Candidate& candidate, const Judgement& judgement) {
    return shorten(candidate, judgement, is_about_time);
  }

  // The smaller or larger request that keeps most of the original.
  std::optional<Options> resize() {
    std::vector<Options> larger;
    take_first(larger, raised_to_minimum(request_, judgement_));
    if (!larger.empty()) return larger[0];

    Candidate base{request_};
    if (only_time_fails(judgement_)) {
      if (auto candidate = shorten(base, judgement_); candidate && passes(attempt(*candidate)))
        return candidate->options;
    }
    const auto wall_time = [](const Finding& finding) { return finding.resource == kTime; };
    const Findings& findings = judgement_.findings;
    if (std::ranges::any_of(findings, [&](const Finding& finding) {
          return is_refusal(finding.verdict) && wall_time(finding);
        })) {
      base = shorten(base, judgement_, wall_time).value_or(base);
    }

    std::optional<Options> best;
    double best_share = 0;
    for (const AdjustableOption& adjustable : size_options(request_, judgement_, view_.cluster())) {
      const Count value = largest(base, adjustable, [](const Finding& finding) {
        return finding.resource.empty() || finding.requested >= finding.value ||
               finding.verdict == Verdict::Retry;
      });
      const double share =
          static_cast<double>(value) / static_cast<double>(std::max<Count>(adjustable.current, 1));
      if (share <= best_share) continue;
      Candidate candidate = base;
      adjustable.apply(candidate, value);
      if (!passes(attempt(candidate))) continue;
      best = std::move(candidate.options);
      best_share = share;
    }
    return best;
  }

  [[nodiscard]] Candidate move_to(const Route& route) const {
    const Resolution& now = judgement_.resolution;
    Candidate candidate{request_};
    const auto set = [&](std::string_view option, std::string_view Request::*field,
                         std::string_view name) {
      candidate.request.*field = name;
      candidate.options.push_back(fmt::format("--{}={}", option, name));
    };
    const std::string_view account = !now.account.empty()        ? now.account
                                     : !request_.account.empty() ? request_.account
                                                                 : view_.default_account();
    if (route.association != nullptr && !iequals(route.account, account))
      set("account", &Request::account, route.account);
    if (!stays_in_partition(route)) set("partition", &Request::partitions, route.partition->name);
    if (route.job_qos != nullptr &&
        !iequals(route.job_qos->name,
                 request_.qos.empty() ? view_.default_qos(route.association) : request_.qos)) {
      set("qos", &Request::qos, route.job_qos->name);
    }
    return candidate;
  }

  [[nodiscard]] bool stays_in_partition(const Route& route) const {
    const Resolution& now = judgement_.resolution;
    const bool named_unknown =
        now.invalid_name && now.invalid_name->cause == Cause::UnknownPartition;
    return !named_unknown && now.partitions.size() == 1 && now.partitions[0] == route.partition;
  }

  // Ranks partitions: one that the user named or meant, then one with the same hardware, then
  // others.
  [[nodiscard]] int distance(const Route& route, std::string_view meant) const {
    const auto& partitions = judgement_.resolution.partitions;
    if (has(partitions, route.partition) || route.partition->name == meant) return 0;
    return !partitions.empty() && partitions[0]->first_kind == route.partition->first_kind ? 1 : 2;
  }

  std::vector<Candidate> other_routes() {
    const Cluster& cluster = view_.cluster();
    const bool hides_partitions = !view_.visibility().partitions;
    std::vector<Route> routes = usable_routes(view_, {.most = kMostRoutes});
    const auto unsuitable = [&](const Route& route) {
      const Partition& partition = *route.partition;
      const bool names_are_safe = is_safe_word(partition.name) && is_safe_word(route.account) &&
                                  (route.job_qos == nullptr || is_safe_word(route.job_qos->name));
      // A reservation ties the job to its nodes and to the accounts that it admits.
      return !names_are_safe || !request_.reservation.empty() ||
             !queue_room(route, cluster).allows(1) ||
             (!has(judgement_.resolution.partitions, &partition) &&
              (hides_partitions || partition.has_alloc_nodes || !partition.state_sched));
    };
    view_.steps.spend(routes.size() * 10);
    std::erase_if(routes, unsuitable);

    std::string_view meant;
    if (const auto& invalid = judgement_.resolution.invalid_name;
        invalid && invalid->cause == Cause::UnknownPartition && !routes.empty()) {
      std::vector<std::string_view> names;
      for (const Route& route : routes) names.push_back(route.partition->name);
      view_.steps.spend(names.size() * std::min<std::size_t>(invalid->name.size(), 64) / 4);
      meant = nearest(invalid->name, names);
    }
    std::vector<std::tuple<int, std::size_t>> order;
    std::vector<Candidate> candidates;
    for (const Route& route : routes) {
      candidates.push_back(move_to(route));
      const auto changes = static_cast<int>(candidates.back().options.size());
      if (changes > 0)
        order.emplace_back(changes * 2 + distance(route, meant), candidates.size() - 1);
    }
    std::ranges::sort(order);
    order.resize(std::min(order.size(), kMovesToTry));
    std::vector<Candidate> nearest_first;
    for (const auto& [rank, index] : order) nearest_first.push_back(std::move(candidates[index]));
    return nearest_first;
  }

  const Request& request_;
  const Judgement& judgement_;
  UserView& view_;
  const Trial& trial_;
  int trials_ = 0;
  std::optional<Options> resized_;  // it is listed after the moves to other partitions
};

}  // namespace

std::vector<Options> suggest_fixes(const Request& request, const Judgement& judgement,
                                   UserView& view, const Trial& trial) {
  return FixSearch(request, judgement, view, trial).run();
}

}  // namespace sgate
