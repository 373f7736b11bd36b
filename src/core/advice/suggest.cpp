#include "core/advice/suggest.hpp"

#include <fmt/core.h>

#include <tuple>
#include <utility>

#include "core/advice/corrected_names.hpp"
#include "core/advice/fix_effect.hpp"
#include "core/advice/other_routes.hpp"
#include "core/limits/partition_limits.hpp"
#include "core/util/strings.hpp"
#include "core/verdict/other_causes.hpp"
#include "core/verdict/standing_reservations.hpp"

namespace sgate {
namespace {

constexpr std::size_t kMostFixes = 3;
constexpr std::size_t kPartitionsToShrinkIn = 4;
constexpr int kMostTrials = 200;
constexpr int kMostCuts = 6;

bool is_about_time(const Finding& finding) {
  return finding.resource == kTime || (finding.measures(Measure::TresMinutes));
}

// Of an option that was changed twice, the last value counts.
Options without_repeats(const Options& options) {
  Options kept;
  for (const std::string& option : options) {
    std::erase_if(kept, [&](const std::string& earlier) {
      return earlier.starts_with(option.substr(0, option.find('=') + 1)) && contains(option, "=");
    });
    kept.push_back(option);
  }
  return kept;
}

class FixSearch {
 public:
  FixSearch(const Request& request, const Judgement& judgement, UserView& view, const Trial& trial)
      : request_(request), judgement_(judgement), view_(view), trial_(trial) {}

  // When the steps run out, the fixes that were found by then are kept.
  std::vector<Fix> run() {
    view_.steps.attempt(Work::Advice, [&] { search(); });
    if (!resized_ && best_cut_) {
      resized_ = best_cut_->second.options;
      found_.push_back(std::move(*best_cut_));
    }
    if (found_.empty() && unsure_) return {std::move(*unsure_)};
    std::ranges::stable_sort(found_, {}, &Found::first);
    // A smaller job in the same place stays on offer beside two others.
    const auto resized = std::ranges::find(
        found_, resized_, [](const Found& found) { return std::optional(found.second.options); });
    if (resized != found_.end() && resized - found_.begin() >= std::ptrdiff_t{kMostFixes})
      std::swap(*resized, found_[kMostFixes - 1]);
    std::vector<Fix> fixes;
    for (std::size_t i = 0; i < std::min(found_.size(), kMostFixes); ++i)
      fixes.push_back(std::move(found_[i].second));
    // What may keep the work is worth naming beside fixes that all cut it.
    if (unsure_ && std::get<0>(unsure_rank_) != FixEffect::Kind::LessWork &&
        found_[0].first == FixEffect::Kind::LessWork) {
      if (fixes.size() == kMostFixes)
        fixes.erase(fixes.end() - (fixes.back().options == resized_ ? 2 : 1));
      fixes.push_back(std::move(*unsure_));
    }
    return fixes;
  }

 private:
  using Found = std::pair<FixEffect::Kind, Fix>;

  struct Tried {
    Candidate candidate{};
    Judgement judgement{};
  };

  void search() {
    // Searching for the largest size that passes would give away a limit that PrivateData hides.
    const Findings& findings = judgement_.findings;
    const bool may_resize = std::ranges::none_of(
        findings, [&](const Finding& finding) { return !view_.visibility().shows(finding); });

    Candidate base{request_};
    if (may_resize && judgement_.verdict == Verdict::Never) {
      view_.steps.spend(findings.size() * 8);
      if (findings[0].kind() == CauseKind::Name) {
        auto corrected = with_value_corrected(request_, judgement_, view_);
        if (corrected.empty())
          corrected = with_names_corrected(request_, findings[0], valid_names(findings[0], view_));
        // What the job meant may be in another partition.
        if (!corrected.empty() && !take_first(corrected)) base = corrected[0];
      }
      take_first(equivalent_requests(request_, judgement_));
      take_first(with_other_gres_type(request_, findings[0]));
    }
    if (may_resize) resize();

    std::vector<Tried> failed;
    auto [moves, meant] = other_routes(base, judgement_, view_);
    for (Candidate& candidate : moves) {
      const auto keeping_the_work = std::ranges::count_if(
          found_, [](const Found& found) { return found.first != FixEffect::Kind::LessWork; });
      if (static_cast<std::size_t>(keeping_the_work) + (resized_ ? 1 : 0) >= kMostFixes) break;
      if (may_resize && must_go_on_to_cuts()) break;
      if (repeats_a_fix(candidate)) continue;
      Tried moved = tried(std::move(candidate));
      if (take(moved)) continue;
      // The partition that the user meant is worth further changes, such as a GPU.
      const bool was_meant =
          moved.candidate.request.partitions == meant && !meant.empty() && failed.empty();
      if (!(was_meant && may_resize && cut_down(moved))) failed.push_back(std::move(moved));
    }
    for (std::size_t i = 0; i < failed.size() && found_.size() < kMostFixes && may_resize; ++i) {
      if (must_go_on_to_cuts() || !only_time_fails(failed[i].judgement)) continue;
      if (auto candidate = shorten(failed[i].candidate, judgement_);
          candidate && !repeats_a_fix(*candidate))
        take(tried(*candidate));
    }
    if (!found_.empty() || !may_resize || judgement_.verdict != Verdict::Never) return;
    // The last resort: several changes at once, here or else where least is in the way.
    trials_ = 0;
    if (judgement_.resolution.partitions.size() == 1 && cut_down(tried({request_}))) return;
    std::erase_if(failed, [](const Tried& one) { return !is_refusal(one.judgement.verdict); });
    std::ranges::stable_sort(failed, {},
                             [](const Tried& one) { return one.judgement.findings.size(); });
    for (std::size_t i = 0; i < std::min(failed.size(), kPartitionsToShrinkIn); ++i) {
      if (cut_down(std::move(failed[i]))) return;
    }
  }

  // While there is no fix, a third of the steps is kept for several changes at once.
  [[nodiscard]] bool must_go_on_to_cuts() const {
    return found_.empty() && judgement_.verdict == Verdict::Never &&
           view_.steps.spent() > view_.steps.total() / 3 * 2;
  }

  // Takes one finding after another out of the way, each by the change that keeps most.
  bool cut_down(Tried now) {
    for (int round = 0; round < kMostCuts && is_refusal(now.judgement.verdict); ++round) {
      auto next = view_.visibility().shows(now.judgement.findings[0])
                      ? best_cut(now.candidate, now.judgement)
                      : std::nullopt;
      if (!next) return false;
      now = tried(std::move(*next));
    }
    return take(now);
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
    if (judgement.findings[0].cause == Cause::OvercommitStalls) {
      if (auto found = first_without(equivalent_requests(base.request, judgement))) return found;
    }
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

  bool take(const Tried& one) {
    const std::optional<Tried> sure = made_sure(one);
    if (sure && !repeats_a_fix(sure->candidate)) found_.push_back(fix_of(*sure, true));
    return sure.has_value();
  }

  [[nodiscard]] Found fix_of(const Tried& one, bool is_sure) const {
    FixEffect effect = effect_of(request_, judgement_, one.candidate.request, one.judgement);
    return {effect.kind, {without_repeats(one.candidate.options), std::move(effect.text), is_sure}};
  }

  // The candidate if it is sure to start, or if it is with a plainer placement. Of those
  // that are only within the limits, the best is kept in case no fix is found. `share` is what a
  // cut leaves of the figure that it lowers.
  std::optional<Tried> made_sure(const Tried& one, double share = 0) {
    const auto is_sure = [](const Tried& passing) {
      const RouteResult& route = *passing.judgement.route_result;
      return route.dependable && route.node_test == NodeTest::Passes;
    };
    if (!is_within_limits(one)) return std::nullopt;
    if (is_sure(one)) return one;
    Found found = fix_of(one, false);
    const std::tuple rank(found.first, found.second.options.size(), -share);
    if (!unsure_ || rank < unsure_rank_) {
      unsure_ = std::move(found.second);
      unsure_rank_ = rank;
    }
    for (Candidate& plainer :
         with_plainer_placement(one.candidate, *one.judgement.route_result, view_.cluster())) {
      Tried second = tried(std::move(plainer));
      if (is_within_limits(second) && is_sure(second)) return second;
    }
    return std::nullopt;
  }

  Tried tried(Candidate candidate) {
    Judgement judgement = attempt(candidate);
    return {std::move(candidate), std::move(judgement)};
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
  bool is_within_limits(const Tried& one) {
    const auto& [candidate, judgement] = one;
    const auto is_spent = [](const Finding& finding) {
      return finding.has_scope(Scope::Cumulative);
    };
    if (is_refusal(judgement.verdict) || judgement.left_to_slurm || !judgement.route_result ||
        judgement.route_result->node_test == NodeTest::Fails ||
        std::ranges::any_of(judgement.findings, is_spent) ||
        missed_deadline(candidate.request, judgement.resolution, view_.cluster(),
                        std::time(nullptr)))
      return false;
    const RouteResult& route = *judgement.route_result;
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
    return std::ranges::any_of(candidates,
                               [&](const Candidate& candidate) { return take(tried(candidate)); });
  }

  // The largest value of the option below the current one at which no finding is `in_the_way`, or
  // 0 if there is none.
  template <class InTheWay>
  Count largest(const Candidate& base, const AdjustableOption& adjustable, InTheWay in_the_way) {
    // Most figures grow in step with the option, so a trial that fails tells what to try next.
    Count guess = 0;
    const auto fits = [&](Count value) {
      if (trials_ >= kMostTrials) return false;
      Candidate candidate = base;
      adjustable.apply(candidate, value);
      guess = value;
      bool is_free = true;
      for (const Finding& finding : attempt(candidate).findings) {
        if (!is_refusal(finding.verdict) || !in_the_way(finding)) continue;
        is_free = false;
        guess = std::min(
            guess, divide(multiply(value, finding.value), std::max<Count>(finding.requested, 1)));
      }
      return is_free;
    };
    Count low = adjustable.lowest;
    if (low >= adjustable.current || !fits(low)) return 0;
    Count high = adjustable.current - 1;
    if (high == low || fits(high)) return high;
    --high;
    const Count likely = guess;
    for (const Count value : {likely, add(likely, 1)}) {
      if (value <= low || value > high) continue;
      if (fits(value)) {
        low = value;
      } else {
        high = value - 1;
      }
    }
    return largest_passing(low, high, fits);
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
    if (best.share > 0 && take(best.fix)) resized_ = without_repeats(best.fix.candidate.options);
  }

  struct Shrunk {
    double share = 0;  // of the figure that was lowered; 0 if nothing passes
    Tried fix{};
  };

  Shrunk shrink(Candidate base, const Judgement& judgement) {
    Shrunk best;
    const auto offer = [&](const Candidate& candidate, Count value, Count current) {
      const double share =
          static_cast<double>(value) / static_cast<double>(std::max<Count>(current, 1));
      if (share <= best.share) return;
      auto sure = made_sure(tried(candidate), share);
      if (!sure) return;
      if (!repeats_a_fix(sure->candidate)) best_cut_ = fix_of(*sure, true);
      best = {share, std::move(*sure)};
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

  const Request& request_;
  const Judgement& judgement_;
  UserView& view_;
  const Trial& trial_;
  int trials_ = 0;
  std::vector<Found> found_;
  std::optional<Fix> unsure_;  // see Fix::is_sure
  std::tuple<FixEffect::Kind, std::size_t, double> unsure_rank_;
  std::optional<Options> resized_;
  std::optional<Found> best_cut_;  // so far, in case the steps run out before resize() ends
  std::optional<StandingReservations> reservations_;
};

}  // namespace

std::vector<Fix> suggest_fixes(const Request& request, const Judgement& judgement, UserView& view,
                               const Trial& trial) {
  return FixSearch(request, judgement, view, trial).run();
}

}  // namespace sgate
