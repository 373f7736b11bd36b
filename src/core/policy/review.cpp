#include "core/policy/review.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "core/util/strings.hpp"

namespace sgate {
namespace {

// A line that lists more combinations of names than this is not reviewed.
constexpr std::size_t kMostSamples = 512;
// It stands for any name that the policy does not spell out.
constexpr std::string_view kOther = "\x01";

// A job that a line selects. All that the line leaves open is filled with names that no other line
// lists, so a line that also selects the sample selects every job like it.
struct Sample {
  std::string user{kOther}, group{kOther}, account{kOther}, parent{kOther}, partition{kOther},
      qos{kOther}, reservation{};
  bool interactive = false;
};

std::vector<Sample> samples_of(const Rule& rule) {
  std::vector<Sample> samples;
  for (const bool interactive : {false, true}) {
    if (selects_name(rule.job_types, job_type_name(interactive)))
      samples.push_back({.interactive = interactive});
  }
  for (const auto& [selector, field] : {std::pair(&rule.users, &Sample::user),
                                        {&rule.groups, &Sample::group},
                                        {&rule.accounts, &Sample::account},
                                        {&rule.parent_accounts, &Sample::parent},
                                        {&rule.partitions, &Sample::partition},
                                        {&rule.qos, &Sample::qos},
                                        {&rule.reservations, &Sample::reservation}}) {
    if (selector->empty()) continue;
    if (samples.size() * selector->size() > kMostSamples) return {};
    for (const Sample& sample : std::exchange(samples, {})) {
      for (const std::string& name : *selector)
        std::ranges::replace(samples.emplace_back(sample).*field = name, '*', kOther[0]);
    }
  }
  return samples;
}

RulesInForce in_force_for(const Policy& policy, const Rule& rule, const Sample& sample,
                          std::time_t time) {
  const ClientNames names{sample.user, {sample.group}};
  const Association parent{.account = sample.parent};
  // Names that the name service knows are filed under their ids.
  RuleTarget target{.uid = policy.uid_of(sample.user).value_or(UINT32_MAX),
                    .account = sample.account,
                    .partition = sample.partition,
                    .qos = sample.qos,
                    .names = &names,
                    .association = &parent,
                    .reservation = sample.reservation,
                    .interactive = sample.interactive,
                    .submitted = time};
  if (const auto gid = policy.gid_of(sample.group)) target.gids = {*gid};
  return rule.selects(target) ? policy.in_force(target) : RulesInForce();
}

std::string spelt(Key key, const Rule& rule) {
  return fmt::format("{}={}", row_of(key).name, format_setting(key, rule.setting(key)));
}

// No job can have at least the first and at most the second.
constexpr auto kOpposites = std::to_array<std::pair<Key, Key>>({
    {Key::MinNodes, Key::MaxNodes},
    {Key::MinNodes, Key::MaxCores},
    {Key::MinNodes, Key::MaxSubmitNodes},
    {Key::MinNodes, Key::MaxSubmitCores},
    {Key::MinCores, Key::MaxCores},
    {Key::MinCores, Key::MaxSubmitCores},
    {Key::MinGpus, Key::MaxGpus},
    {Key::MinGpus, Key::MaxSubmitGpus},
    {Key::MinMemPerNode, Key::MaxMemPerNode},
});

class Reviewer {
 public:
  Reviewer(const Policy& policy, const Cluster* cluster, std::time_t now)
      : policy_(policy), cluster_(cluster), now_(now) {}

  PolicyReview run() {
    for (const Rule& rule : policy_.rules) {
      if (rule.has_expired(now_)) {
        review_.expired.push_back(fmt::format("{}: Until={} is over", rule.source, rule.last_day));
        continue;
      }
      const std::vector<Sample> samples = samples_of(rule);
      // The nodes read the plugstack.conf line too, so the rules file does not make it idle.
      if (!samples.empty() && &rule != policy_.rules.data()) find_shadows(rule, samples);
      for (const Sample& sample : samples) find_contradictions(rule, sample);
    }
    return std::move(review_);
  }

 private:
  // A line is shadowed only if it is so up to its own last day.
  void find_shadows(const Rule& rule, const std::vector<Sample>& samples) {
    const std::time_t last =
        rule.expires != 0 ? rule.expires - 1 : std::numeric_limits<std::time_t>::max();
    std::vector<RulesInForce> all;
    for (const Sample& sample : samples) all.push_back(in_force_for(policy_, rule, sample, last));
    for (const auto& [key, setting] : rule.settings) {
      const auto winner = [key = key](const RulesInForce& rules) {
        return rules.rule(rules.exempt() && key != Key::Mode ? Key::Exempt : key);
      };
      const auto is_beaten = [&](const RulesInForce& rules) {
        return winner(rules) != nullptr && winner(rules) != &rule;
      };
      if (row_of(key).stage == RuleStage::Line || !std::ranges::all_of(all, is_beaten) ||
          (key != Key::Exempt && all[0].exempt() && may_end_exemption()))
        continue;
      review_.shadowed.push_back(
          fmt::format("{}: {} never holds, since {} {} the same jobs", rule.source,
                      spelt(key, rule), winner(all[0])->source,
                      all[0].exempt() && key != Key::Mode ? "exempts" : "sets it again for"));
    }
  }

  [[nodiscard]] bool may_end_exemption() {
    if (!may_end_exemption_) {
      may_end_exemption_ = std::ranges::any_of(policy_.rules, [](const Rule& rule) {
        return rule.sets(Key::Exempt) && rule.setting(Key::Exempt).is_default();
      });
    }
    return *may_end_exemption_;
  }

  void find_contradictions(const Rule& rule, const Sample& sample) {
    const RulesInForce rules = in_force_for(policy_, rule, sample, now_);
    for (const auto& [least, most] : kOpposites) {
      const bool is_own = rules.rule(least) == &rule || rules.rule(most) == &rule;
      if (!is_own || !rules.cap(least).limited() ||
          rules.cap(most).allows(rules.cap(least).value()))
        continue;
      const Rule& other = *rules.rule(most);
      contradiction(fmt::format("{}: {} cannot be met under {}{}", rules.rule(least)->source,
                                spelt(least, *rules.rule(least)), spelt(most, other),
                                &other == rules.rule(least) ? "" : " of " + other.source));
    }
    for (const Partition& partition :
         cluster_ != nullptr ? cluster_->partitions : std::span<const Partition>()) {
      if (!rule.partitions.empty() && selects_name(rule.partitions, partition.name) &&
          cluster_->hardware_is_fixed(partition))
        hold_against(partition, rule, sample);
    }
  }

  void hold_against(const Partition& partition, const Rule& rule, Sample sample) {
    sample.partition = partition.name;
    const RulesInForce rules = in_force_for(policy_, rule, sample, now_);
    const Count nodes = partition.max_nodes.clip(partition.nodes);
    for (const auto& [key, most] : {std::pair(Key::MinNodes, nodes),
                                    {Key::MinCores, nodes * partition.most_cores},
                                    {Key::MinGpus, nodes * partition.most_gpus},
                                    {Key::MinMemPerNode, partition.most_memory}}) {
      if (rules.rule(key) != &rule || !rules.cap(key).limited() || rules.cap(key).value() <= most)
        continue;
      contradiction(fmt::format("{}: {} cannot be met in partition {}, which can give {}",
                                rule.source, spelt(key, rule), printable(partition.name),
                                format_amount(row_of(key).resource, most)));
    }
    if (rules.choice<WholeNodes>(Key::WholeNodes) != WholeNodes::Always) return;
    for (const auto& [key, field] :
         {std::pair(Key::MaxCores, &NodeKind::cores), {Key::MaxSockets, &NodeKind::sockets}}) {
      const auto fits = [&, key = key, field = field](const NodeCount& entry) {
        return rules.cap(key).allows(cluster_->kinds[entry.index].*field);
      };
      const bool is_own = rules.rule(key) == &rule || rules.rule(Key::WholeNodes) == &rule;
      if (is_own && std::ranges::none_of(partition.kinds, fits))
        contradiction(fmt::format("{}: WholeNodes=always cannot be met in partition {} under {}",
                                  rules.rule(Key::WholeNodes)->source, printable(partition.name),
                                  spelt(key, *rules.rule(key))));
    }
  }

  void contradiction(std::string text) {
    if (said_.insert(text).second) review_.contradictory.push_back(std::move(text));
  }

  const Policy& policy_;
  const Cluster* cluster_;
  std::time_t now_;
  PolicyReview review_;
  std::set<std::string> said_;
  std::optional<bool> may_end_exemption_;
};

}  // namespace

PolicyReview review_policy(const Policy& policy, const Cluster* cluster, std::time_t now) {
  return Reviewer(policy, cluster, now).run();
}

std::vector<std::string> lines_without_association(
    const Policy& policy, const std::vector<UserAssociation>& associations) {
  std::vector<std::string> lines;
  for (const Rule& rule : policy.rules) {
    const int selectors = (rule.uids.empty() ? 0 : 1) + (rule.accounts.empty() ? 0 : 1) +
                          (rule.parent_accounts.empty() ? 0 : 1);
    const auto is_selected = [&](const UserAssociation& one) {
      return (rule.uids.empty() || std::ranges::binary_search(rule.uids, one.uid)) &&
             rule.selects_account(one.association->account, one.association);
    };
    if (selectors > 1 && std::ranges::none_of(associations, is_selected))
      lines.push_back(rule.source +
                      ": no association has both the users and the accounts that it names");
  }
  return lines;
}

}  // namespace sgate
