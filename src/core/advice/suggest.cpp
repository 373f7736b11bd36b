#include "core/advice/suggest.hpp"

#include <fmt/core.h>

#include "core/limits/usable_routes.hpp"
#include "core/util/strings.hpp"

namespace sgate {
namespace {

constexpr std::size_t kMostFixes = 3;
constexpr std::size_t kMostRoutes = 200;
constexpr std::size_t kMovesToTry = 24;
constexpr int kMostTrials = 200;

bool is_about_time(const Finding& finding) {
  return finding.resource == kTime || (finding.cause == Cause::AccountingLimit &&
                                       row_of(finding.limit).measure == Measure::ResourceMinutes);
}

bool refuses(const Finding& finding) { return finding.verdict > Verdict::Waits; }

class Adviser {
 public:
  Adviser(const Request& request, const Judgement& judgement, Site& site, const Trial& trial)
      : request_(request), judgement_(judgement), site_(site), trial_(trial) {}

  std::vector<Options> run() {
    // Searching for the largest size that passes would give away a limit that PrivateData hides.
    const Findings& findings = judgement_.findings;
    const bool may_resize =
        std::none_of(findings.begin(), findings.end(),
                     [&](const Finding& finding) { return is_private(finding, site_); });

    std::vector<Options> fixes;
    if (may_resize && judgement_.verdict == Verdict::Never)
      take_first(fixes, respellings(request_, judgement_));
    const std::optional<Options> resized = may_resize ? resize() : std::nullopt;
    const std::size_t places = kMostFixes - (resized ? 1 : 0);

    std::vector<Variant> too_long;
    for (Variant& variant : moves()) {
      if (fixes.size() == places || trials_ >= kMostTrials) break;
      const Judgement judgement = attempt(variant);
      if (passes(judgement)) {
        fixes.push_back(std::move(variant.options));
      } else if (only_time_fails(judgement)) {
        too_long.push_back(std::move(variant));
      }
    }
    if (resized) fixes.push_back(*resized);
    for (std::size_t i = 0; i < too_long.size() && fixes.size() < kMostFixes && may_resize; ++i) {
      if (auto variant = shorten(too_long[i], judgement_); variant && passes(attempt(*variant)))
        fixes.push_back(variant->options);
    }
    return fixes;
  }

 private:
  Judgement attempt(const Variant& variant) {
    ++trials_;
    return trial_(variant.request);
  }

  // A spent budget lets the job in but not start, so it is no fix.
  static bool passes(const Judgement& judgement) {
    return judgement.verdict <= Verdict::Waits && !judgement.left_to_slurm && judgement.prospect &&
           judgement.prospect->dependable &&
           std::none_of(judgement.findings.begin(), judgement.findings.end(),
                        [](const Finding& finding) {
                          return finding.cause == Cause::AccountingLimit &&
                                 row_of(finding.limit).scope == Scope::Budget;
                        });
  }

  bool only_time_fails(const Judgement& judgement) {
    const Findings& findings = judgement.findings;
    return judgement.verdict == Verdict::Never &&
           std::all_of(findings.begin(), findings.end(), [&](const Finding& finding) {
             return !refuses(finding) || (is_about_time(finding) && !is_private(finding, site_));
           });
  }

  void take_first(std::vector<Options>& fixes, const std::vector<Variant>& variants) {
    const auto found = std::find_if(variants.begin(), variants.end(), [&](const Variant& variant) {
      return passes(attempt(variant));
    });
    if (found != variants.end()) fixes.push_back(found->options);
  }

  // The largest setting below the current one at which no finding is `in_the_way`; 0 if there is
  // none.
  template <class InTheWay>
  Count largest(const Variant& base, const Knob& knob, InTheWay in_the_way) {
    const auto fits = [&](Count value) {
      if (trials_ >= kMostTrials) return false;
      Variant variant = base;
      knob.turn(variant, value);
      const Findings findings = attempt(variant).findings;
      return std::none_of(findings.begin(), findings.end(), [&](const Finding& finding) {
        return refuses(finding) && in_the_way(finding);
      });
    };
    if (knob.lowest >= knob.current || !fits(knob.lowest)) return 0;
    return largest_passing(knob.lowest, knob.current - 1, fits);
  }

  template <class InTheWay>
  std::optional<Variant> shorten(Variant variant, const Judgement& judgement, InTheWay in_the_way) {
    const auto knob = time_knob(variant.request, judgement);
    const Count minutes = knob ? largest(variant, *knob, in_the_way) : 0;
    if (minutes == 0) return std::nullopt;
    knob->turn(variant, minutes);
    return variant;
  }

  std::optional<Variant> shorten(const Variant& variant, const Judgement& judgement) {
    return shorten(variant, judgement, is_about_time);
  }

  // The smaller or larger request that keeps most of the original.
  std::optional<Options> resize() {
    std::vector<Options> larger;
    take_first(larger, enlargements(request_, judgement_));
    if (!larger.empty()) return larger[0];

    Variant base{request_};
    if (only_time_fails(judgement_)) {
      if (auto variant = shorten(base, judgement_); variant && passes(attempt(*variant)))
        return variant->options;
    }
    const auto wall_time = [](const Finding& finding) { return finding.resource == kTime; };
    const Findings& findings = judgement_.findings;
    if (std::any_of(findings.begin(), findings.end(), [&](const Finding& finding) {
          return refuses(finding) && wall_time(finding);
        })) {
      base = shorten(base, judgement_, wall_time).value_or(base);
    }

    std::optional<Options> best;
    double best_share = 0;
    for (const Knob& knob : size_knobs(request_, judgement_, site_.cluster())) {
      const Count value = largest(base, knob, [](const Finding& finding) {
        return finding.resource.empty() || finding.requested >= finding.value ||
               finding.verdict == Verdict::Retry;
      });
      const double share =
          static_cast<double>(value) / static_cast<double>(std::max<Count>(knob.current, 1));
      if (share <= best_share) continue;
      Variant variant = base;
      knob.turn(variant, value);
      if (!passes(attempt(variant))) continue;
      best = std::move(variant.options);
      best_share = share;
    }
    return best;
  }

  [[nodiscard]] Variant move_to(const Route& route) const {
    const Resolution& now = judgement_.resolution;
    Variant variant{request_};
    const auto set = [&](std::string_view option, std::string_view Request::*field,
                         std::string_view name) {
      variant.request.*field = name;
      variant.options.push_back(fmt::format("--{}={}", option, name));
    };
    const std::string_view account = !now.account.empty()        ? now.account
                                     : !request_.account.empty() ? request_.account
                                                                 : site_.default_account();
    if (route.association != nullptr && !same_word(route.account, account))
      set("account", &Request::account, route.account);
    if (!stays_in_partition(route)) set("partition", &Request::partitions, route.partition->name);
    if (route.job_qos != nullptr &&
        !same_word(route.job_qos->name,
                   request_.qos.empty() ? site_.default_qos(route.association) : request_.qos)) {
      set("qos", &Request::qos, route.job_qos->name);
    }
    return variant;
  }

  [[nodiscard]] bool stays_in_partition(const Route& route) const {
    const Resolution& now = judgement_.resolution;
    const bool named_unknown = now.fault && now.fault->cause == Cause::UnknownPartition;
    return !named_unknown && now.partitions.size() == 1 && now.partitions[0] == route.partition;
  }

  // Lower is closer to where the user wanted to be.
  [[nodiscard]] int remoteness(const Route& route, std::string_view meant) const {
    const auto& partitions = judgement_.resolution.partitions;
    if (has(partitions, route.partition) || route.partition->name == meant) return 0;
    return !partitions.empty() && partitions[0]->first_kind == route.partition->first_kind ? 1 : 2;
  }

  std::vector<Variant> moves() {
    const Cluster& cluster = site_.cluster();
    const bool hides_partitions = cluster.private_data.partitions && !site_.is_operator();
    std::vector<Route> routes = open_routes(site_, true, kMostRoutes);
    const auto unsuitable = [&](const Route& route) {
      const Partition& partition = *route.partition;
      const bool names_are_safe = is_safe_word(partition.name) && is_safe_word(route.account) &&
                                  (route.job_qos == nullptr || is_safe_word(route.job_qos->name));
      // A reservation ties the job to its nodes and to the accounts that it admits.
      return !names_are_safe || !request_.reservation.empty() ||
             !queue_room(route, cluster).allows(1) ||
             (!has(judgement_.resolution.partitions, &partition) &&
              (hides_partitions || partition.limits_hosts || !partition.schedules));
    };
    routes.erase(std::remove_if(routes.begin(), routes.end(), unsuitable), routes.end());

    std::string_view meant;
    if (const auto& fault = judgement_.resolution.fault;
        fault && fault->cause == Cause::UnknownPartition && !routes.empty()) {
      std::vector<std::string_view> names;
      for (const Route& route : routes) names.push_back(route.partition->name);
      meant = nearest(fault->subject, names);
    }
    std::vector<std::tuple<int, std::size_t>> order;
    std::vector<Variant> variants;
    for (const Route& route : routes) {
      variants.push_back(move_to(route));
      const auto changes = static_cast<int>(variants.back().options.size());
      if (changes > 0)
        order.emplace_back(changes * 2 + remoteness(route, meant), variants.size() - 1);
    }
    std::sort(order.begin(), order.end());
    order.resize(std::min(order.size(), kMovesToTry));
    std::vector<Variant> nearest_first;
    for (const auto& [rank, index] : order) nearest_first.push_back(std::move(variants[index]));
    return nearest_first;
  }

  const Request& request_;
  const Judgement& judgement_;
  Site& site_;
  const Trial& trial_;
  int trials_ = 0;
};

}  // namespace

std::vector<Options> advise(const Request& request, const Judgement& judgement, Site& site,
                            const Trial& trial) {
  return Adviser(request, judgement, site, trial).run();
}

}  // namespace sgate
