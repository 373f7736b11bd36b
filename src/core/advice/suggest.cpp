#include "core/advice/suggest.hpp"

#include <fmt/core.h>

#include <utility>

#include "core/advice/fix_effect.hpp"
#include "core/limits/usable_routes.hpp"
#include "core/util/strings.hpp"
#include "core/verdict/other_causes.hpp"
#include "core/verdict/standing_reservations.hpp"

namespace sgate {
namespace {

constexpr std::size_t kMostFixes = 3;
constexpr std::size_t kMostRoutes = 200;
constexpr std::size_t kMovesToTry = 24;
constexpr std::size_t kPartitionsToShrinkIn = 4;
constexpr int kMostTrials = 200;
constexpr int kMostCuts = 4;
constexpr int kFarthest = 100;

bool is_about_time(const Finding& finding) {
  return finding.resource == kTime || (finding.measures(Measure::TresMinutes));
}

// Of an option that was changed twice, the last value counts.
Candidate without_repeats(Candidate candidate) {
  Options kept;
  for (const std::string& option : candidate.options) {
    std::erase_if(kept, [&](const std::string& earlier) {
      return earlier.starts_with(option.substr(0, option.find('=') + 1)) && contains(option, "=");
    });
    kept.push_back(option);
  }
  candidate.options = std::move(kept);
  return candidate;
}

class FixSearch {
 public:
  FixSearch(const Request& request, const Judgement& judgement, UserView& view, const Trial& trial)
      : request_(request), judgement_(judgement), view_(view), trial_(trial) {}

  // When the steps run out, the fixes that were found by then are kept.
  std::vector<Fix> run() {
    view_.steps.attempt(Work::Advice, [&] {
      search();
      if (!found_.empty() || !saw_unsure_) return;
      takes_unsure_ = true;
      trials_ = 0;
      search();
    });
    std::ranges::stable_sort(found_, {}, &Found::first);
    // A smaller job in the same place stays on offer beside two others.
    const auto resized = std::ranges::find(
        found_, resized_, [](const Found& found) { return std::optional(found.second.options); });
    if (resized != found_.end() && resized - found_.begin() >= std::ptrdiff_t{kMostFixes})
      std::swap(*resized, found_[kMostFixes - 1]);
    std::vector<Fix> fixes;
    for (std::size_t i = 0; i < std::min(found_.size(), takes_unsure_ ? 1 : kMostFixes); ++i)
      fixes.push_back(std::move(found_[i].second));
    return fixes;
  }

 private:
  using Found = std::pair<FixEffect::Kind, Fix>;

  void search() {
    // Searching for the largest size that passes would give away a limit that PrivateData hides.
    const Findings& findings = judgement_.findings;
    const bool may_resize = std::ranges::none_of(
        findings, [&](const Finding& finding) { return !view_.visibility().shows(finding); });

    if (may_resize && judgement_.verdict == Verdict::Never) {
      view_.steps.spend(findings.size() * 8);
      if (findings[0].kind() == CauseKind::Name)
        take_first(with_names_corrected(request_, findings[0], valid_names(findings[0], view_)));
      take_first(equivalent_requests(request_, judgement_));
    }
    if (may_resize) resize();

    std::vector<Candidate> too_long;
    const std::vector<Candidate> moves = other_routes();
    for (Candidate candidate : moves) {
      const auto keeping_the_work = std::ranges::count_if(
          found_, [](const Found& found) { return found.first != FixEffect::Kind::LessWork; });
      if (static_cast<std::size_t>(keeping_the_work) + (resized_ ? 1 : 0) >= kMostFixes ||
          trials_ >= kMostTrials)
        break;
      if (repeats_a_fix(candidate)) continue;
      const Judgement judgement = attempt(candidate);
      if (!take(candidate, judgement) && only_time_fails(judgement))
        too_long.push_back(std::move(candidate));
    }
    for (std::size_t i = 0; i < too_long.size() && found_.size() < kMostFixes && may_resize; ++i) {
      if (auto candidate = shorten(too_long[i], judgement_);
          candidate && !repeats_a_fix(*candidate))
        take(*candidate, attempt(*candidate));
    }
    if (!found_.empty() || !may_resize || judgement_.verdict != Verdict::Never) return;
    // The last resort: several changes at once, here or else in the nearest other places.
    trials_ = 0;
    if (judgement_.resolution.partitions.size() == 1 && cut_down({request_})) return;
    for (std::size_t i = 0; i < std::min(moves.size(), kPartitionsToShrinkIn); ++i) {
      if (cut_down(moves[i])) return;
    }
  }

  // Takes one finding after another out of the way, each by the change that keeps most.
  bool cut_down(Candidate candidate) {
    for (int round = 0; round <= kMostCuts; ++round) {
      const Judgement judgement = attempt(candidate);
      if (passes(candidate, judgement)) return take(without_repeats(candidate), judgement);
      if (!is_refusal(judgement.verdict) || !view_.visibility().shows(judgement.findings[0]))
        return false;
      auto next = best_cut(candidate, judgement);
      if (!next) return false;
      candidate = std::move(*next);
    }
    return false;
  }

  std::optional<Candidate> best_cut(const Candidate& base, const Judgement& judgement) {
    const auto is_the_first = [&](const Finding& finding) {
      return finding.same_limit(judgement.findings[0]);
    };
    const auto after_base = [&](Candidate candidate) {
      candidate.options.insert(candidate.options.begin(), base.options.begin(), base.options.end());
      return candidate;
    };
    const auto first_without = [&](const std::vector<Candidate>& candidates) {
      const auto found = std::ranges::find_if(candidates, [&](const Candidate& candidate) {
        return std::ranges::none_of(attempt(candidate).findings, is_the_first);
      });
      return found != candidates.end() ? std::optional(after_base(*found)) : std::nullopt;
    };
    const std::vector<Candidate> eased = with_options_eased(base.request);
    if (auto found = first_without(raised_to_minimum(base.request, judgement))) return found;
    if (auto found = first_without(eased)) return found;
    if (is_about_time(judgement.findings[0])) {
      if (auto shorter = shorten(base, judgement, is_the_first)) return shorter;
    }
    std::optional<Candidate> best;
    double best_share = 0;
    for (const AdjustableOption& adjustable :
         size_options(base.request, judgement, view_.cluster())) {
      Count value = largest(base, adjustable, is_the_first);
      Candidate candidate = base;
      const bool suffices = value > 0;
      adjustable.apply(candidate, suffices ? value : adjustable.lowest);
      // A cut that is not enough by itself serves only if it comes closer.
      if (!suffices && (best || adjustable.lowest >= adjustable.current ||
                        !comes_closer(candidate, judgement.findings[0])))
        continue;
      const double share = static_cast<double>(value) / static_cast<double>(adjustable.current);
      if (best && share <= best_share) continue;
      best = std::move(candidate);
      best_share = share;
    }
    // No smaller job would do, so the cause may be an option that rules out nodes.
    if (const CauseKind kind = judgement.findings[0].kind();
        best_share == 0 && (kind == CauseKind::Hardware || kind == CauseKind::PartitionNodes)) {
      if (auto found = first_without(with_any_nodes(base.request))) return found;
    }
    // With --exclusive, fewer tasks count no less, and without it all the tasks may be too many.
    if (!best && !eased.empty()) return after_base(eased[0]);
    return best;
  }

  bool comes_closer(const Candidate& candidate, const Finding& before) {
    return std::ranges::any_of(attempt(candidate).findings, [&](const Finding& finding) {
      return finding.same_limit(before) && finding.excess() < before.excess();
    });
  }

  // Whether it is a fix that was found already, with a needless option.
  [[nodiscard]] bool repeats_a_fix(const Candidate& candidate) const {
    return std::ranges::any_of(found_, [&](const Found& found) {
      return std::ranges::all_of(found.second.options, [&](const std::string& option) {
        return has(candidate.options, option);
      });
    });
  }

  bool take(const Candidate& candidate, const Judgement& judgement) {
    if (!passes(candidate, judgement)) return false;
    if (repeats_a_fix(candidate)) return true;
    FixEffect effect = effect_of(request_, judgement_, candidate.request, judgement);
    found_.emplace_back(effect.kind,
                        Fix{candidate.options, std::move(effect.text), !takes_unsure_});
    return true;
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
  bool passes(const Candidate& candidate, const Judgement& judgement) {
    const auto is_spent = [](const Finding& finding) {
      return finding.has_scope(Scope::Cumulative);
    };
    if (is_refusal(judgement.verdict) || judgement.left_to_slurm || !judgement.route_result ||
        judgement.route_result->node_test == NodeTest::Fails ||
        std::ranges::any_of(judgement.findings, is_spent) ||
        candidate.request.misses_deadline(std::time(nullptr),
                                          judgement.resolution.partitions[0]->default_time))
      return false;
    const RouteResult& route = *judgement.route_result;
    const bool is_sure = route.dependable && route.node_test == NodeTest::Passes;
    saw_unsure_ |= !is_sure;
    if (!is_sure && !takes_unsure_) return false;
    if (!reservations_) reservations_.emplace(view_);
    return reservations_->leave_room_for(
        {candidate.request, *route.route.partition, view_.cluster(), route.size},
        judgement.resolution);
  }

  bool only_time_fails(const Judgement& judgement) {
    const Findings& findings = judgement.findings;
    return judgement.verdict == Verdict::Never &&
           std::ranges::all_of(findings, [&](const Finding& finding) {
             return !is_refusal(finding.verdict) ||
                    (is_about_time(finding) && view_.visibility().shows(finding));
           });
  }

  bool take_first(const std::vector<Candidate>& candidates) {
    return std::ranges::any_of(candidates, [&](const Candidate& candidate) {
      return take(candidate, attempt(candidate));
    });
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

  // Takes the smaller or larger request that keeps most of the original. Of a list of partitions,
  // the one that allows most is kept, since a fix must pass in all that remain.
  void resize() {
    if (take_first(raised_to_minimum(request_, judgement_))) return;
    const auto& partitions = judgement_.resolution.partitions;
    Shrunk best;
    if (partitions.size() <= 1) best = shrink({request_}, judgement_);
    for (std::size_t i = 0;
         partitions.size() > 1 && i < std::min(partitions.size(), kPartitionsToShrinkIn); ++i) {
      Candidate alone{request_, {"--partition=" + partitions[i]->name}};
      alone.request.partitions = partitions[i]->name;
      const Judgement judgement = attempt(alone);
      if (!is_safe_word(partitions[i]->name) || !is_refusal(judgement.verdict)) continue;
      if (Shrunk shrunk = shrink(alone, judgement); shrunk.share > best.share)
        best = std::move(shrunk);
    }
    if (best.share > 0 && take(best.candidate, best.judgement)) resized_ = best.candidate.options;
  }

  struct Shrunk {
    double share = 0;  // of the figure that was lowered; 0 if nothing passes
    Candidate candidate{};
    Judgement judgement{};
  };

  Shrunk shrink(Candidate base, const Judgement& judgement) {
    Shrunk best;
    const auto offer = [&](const Candidate& candidate, Count value, Count current) {
      const double share =
          static_cast<double>(value) / static_cast<double>(std::max<Count>(current, 1));
      if (share <= best.share) return;
      if (Judgement result = attempt(candidate); passes(candidate, result))
        best = {share, candidate, std::move(result)};
    };
    if (only_time_fails(judgement)) {
      if (const auto candidate = shorten(base, judgement))
        offer(*candidate, candidate->request.time->value(),
              time_option(base.request, judgement)->current);
      if (best.share > 0) return best;
    }
    const auto wall_time = [](const Finding& finding) { return finding.resource == kTime; };
    if (std::ranges::any_of(judgement.findings, [&](const Finding& finding) {
          return is_refusal(finding.verdict) && wall_time(finding);
        }))
      base = shorten(base, judgement, wall_time).value_or(base);

    for (const AdjustableOption& adjustable : size_options(request_, judgement, view_.cluster())) {
      const Count value = largest(base, adjustable, [](const Finding& finding) {
        return finding.resource.empty() || finding.requested >= finding.value ||
               finding.verdict == Verdict::Retry;
      });
      Candidate candidate = base;
      if (value > 0) adjustable.apply(candidate, value);
      offer(candidate, value, adjustable.current);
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

  // Ranks partitions: one that the user named or meant, then the default or one with the same
  // hardware, then others. A job without GPUs is sent to nodes with GPUs last of all.
  [[nodiscard]] int distance(const Route& route, std::string_view meant) const {
    const auto& partitions = judgement_.resolution.partitions;
    const Partition& partition = *route.partition;
    if (has(partitions, &partition) || partition.name == meant) return 0;
    if (wastes_gpus(partition) && !(!partitions.empty() && wastes_gpus(*partitions[0])))
      return kFarthest;
    return partition.is_default ||
                   (!partitions.empty() && partitions[0]->first_kind == partition.first_kind)
               ? 1
               : 2;
  }

  [[nodiscard]] bool wastes_gpus(const Partition& partition) const {
    return request_.gres.empty() && partition.nodes > 0 &&
           gres_on_node(view_.cluster().kinds[partition.first_kind], "gpu", {}) > 0;
  }

  std::vector<Candidate> other_routes() {
    const Cluster& cluster = view_.cluster();
    const bool hides_partitions = !view_.visibility().partitions;
    std::vector<Route> routes = usable_routes(view_, {.most = kMostRoutes});
    // A trial can hold another partition against a reservation only if its nodes are known.
    const std::string_view reservation = request_.reservation;
    const bool is_tied = !reservation.empty() && (view_.reservation_partition(reservation) != "" ||
                                                  !view_.reserved_nodes(reservation));
    const auto unsuitable = [&](const Route& route) {
      const Partition& partition = *route.partition;
      const bool names_are_safe = is_safe_word(partition.name) && is_safe_word(route.account) &&
                                  (route.job_qos == nullptr || is_safe_word(route.job_qos->name));
      return !names_are_safe || (is_tied && !has(judgement_.resolution.partitions, &partition)) ||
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
    if (!order.empty() && std::get<0>(order[0]) < kFarthest)
      std::erase_if(order, [](const auto& entry) { return std::get<0>(entry) >= kFarthest; });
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
  bool saw_unsure_ = false, takes_unsure_ = false;  // see Fix::is_sure
  std::vector<Found> found_;
  std::optional<Options> resized_;
  std::optional<StandingReservations> reservations_;
};

}  // namespace

std::vector<Fix> suggest_fixes(const Request& request, const Judgement& judgement, UserView& view,
                               const Trial& trial) {
  return FixSearch(request, judgement, view, trial).run();
}

}  // namespace sgate
