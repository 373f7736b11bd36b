#include "core/output/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "core/output/explanations.hpp"
#include "core/output/finding_text.hpp"
#include "core/output/protocol.hpp"
#include "core/util/strings.hpp"

namespace sgate {
namespace {

constexpr std::size_t kMostFindings = 12;
constexpr std::size_t kMostLines = 10;
constexpr std::size_t kMostSiteMessages = 3;
constexpr std::size_t kWidth = 100 - std::string_view("sbatch: error: 0: sgate: ").size();

std::string_view lead(Verdict verdict) {
  if (verdict == Verdict::Never) return kNeverLead;
  return verdict == Verdict::Retry ? kRetryLead : "this job will wait: ";
}

// A QOS often sets the same figure per job and per user, which is worth saying once.
bool repeats_earlier(const Finding& finding, const Findings& all) {
  return finding.verdict == Verdict::Never && finding.qos != nullptr &&
         std::any_of(all.data(), &finding, [&](const Finding& earlier) {
           return earlier.qos == finding.qos && earlier.resource == finding.resource &&
                  earlier.value == finding.value && earlier.requested == finding.requested;
         });
}

// Lines that are shown or left out together.
struct Block {
  // In the order in which they are kept.
  enum class Rank { Needed, FirstOfItsKind, SecondFix, Further };
  Rank rank;
  std::vector<std::string> lines;
  bool is_finding = false;
  bool is_list = false;  // its first line will do
};
using Blocks = std::vector<Block>;

void add_findings(Blocks& blocks, const Findings& findings, std::string_view first_lead,
                  const Judgement& judgement, UserView& view) {
  const bool several_partitions =
      judgement.resolution.partitions.size() > 1 && !judgement.resolution.invalid_name;
  std::size_t count = 0;
  for (const Finding& finding : findings) {
    if (finding.verdict == Verdict::Waits && judgement.verdict != Verdict::Waits) continue;
    if (repeats_earlier(finding, findings) || ++count > kMostFindings) continue;
    auto [claim, source] = headline(finding, view);
    if (several_partitions && !finding.partition.empty() && !contains(claim + source, "partition "))
      claim = fmt::format("in partition {} {}", printable(finding.partition), claim);
    if (first_lead == kTrialLead) claim.resize(std::min(claim.size(), claim.rfind(kWaitHint)));
    Block block{count == 1   ? Block::Rank::Needed
                : count == 2 ? Block::Rank::FirstOfItsKind
                             : Block::Rank::Further,
                {std::string(count == 1 ? first_lead : "also: ") + claim},
                true};
    // A further limit of the same owner needs only its name.
    if (!source.empty() && count > 1 && owner_of(finding, view) == owner_of(findings[0], view)) {
      block.lines[0] += fmt::format(" ({})", finding.limit_name());
    } else if (!source.empty()) {
      block.lines.push_back("  " + source);
    }
    blocks.push_back(std::move(block));
  }
  if (count > kMostFindings)
    blocks.push_back({Block::Rank::Further, {fmt::format("and {} more", count - kMostFindings)}});
}

// Breaks after a comma where it can. The hint of a wait stays whole, since clients match it.
std::vector<std::string> wrapped(std::string line) {
  std::vector<std::string> lines;
  while (line.size() > kWidth && !line.starts_with("try: ")) {
    const std::size_t hint = line.find(kWaitHint);
    const std::size_t last = std::min(kWidth, hint == std::string::npos ? kWidth : hint - 1);
    std::size_t space = line.find_last_of(",;", last - 1) + 1;
    if (space < kWidth / 2 || line[space] != ' ') space = line.rfind(' ', last);
    if (space == std::string::npos || space < 2) space = line.find(' ', kWidth);
    if (space == std::string::npos || (hint != std::string::npos && space > hint)) break;
    lines.push_back(line.substr(0, space));
    line = ' ' + line.substr(space);
  }
  lines.push_back(std::move(line));
  return lines;
}

std::string joined(const Options& options) { return fmt::format("{}", fmt::join(options, " ")); }

std::string owner_in_log(const Finding& finding) {
  if (finding.is_of_a_rule()) return fmt::format("rule:{}", finding.rule_source);
  if (finding.qos != nullptr) return "qos:" + printable(finding.qos->name);
  const Association* const owner = finding.association;
  if (owner == nullptr)
    return finding.partition.empty() ? "cluster" : "partition:" + printable(finding.partition);
  std::string text = "association:" + printable(owner->account);
  if (!owner->user.empty()) text += '/' + printable(owner->user);
  if (!owner->partition.empty()) text += '/' + printable(owner->partition);
  return text;
}

// A name that holds a space or = could pass for further fields of the log line, so both become _.
std::string field(std::string_view text) {
  std::string result = printable(text);
  std::replace_if(
      result.begin(), result.end(), [](char c) { return c == ' ' || c == '='; }, '_');
  return result;
}

// Whether the array's size is all that stands in its way for good.
bool runs_in_slices(const Judgement& judgement) {
  const Count tasks = judgement.resolution.jobs;
  return judgement.verdict == Verdict::Never &&
         std::ranges::all_of(judgement.findings, [&](const Finding& finding) {
           const bool sums_tasks =
               finding.cause == Cause::MaxJobCount || finding.cause == Cause::ArrayTasks ||
               finding.cause == Cause::CapOverJobs || finding.measures(Measure::QueuedJobs);
           return finding.verdict != Verdict::Never ||
                  (sums_tasks && tasks > 1 && divide_up(finding.requested, tasks) <= finding.value);
         });
}

Blocks blocks_of(const Report& report, UserView& view) {
  const Judgement& judgement = report.judgement;
  const auto is_on_trial = [&](const Finding& finding) {
    return report.enforcement == Enforcement::LetIn ||
           (report.enforcement == Enforcement::RulesOnTrial && finding.is_of_a_rule());
  };
  Findings enforced;
  Findings on_trial;
  for (const Finding& finding : judgement.findings)
    (is_on_trial(finding) ? on_trial : enforced).push_back(finding);
  Blocks blocks;
  add_findings(blocks, enforced, lead(worst(enforced)), judgement, view);
  add_findings(blocks, on_trial, kTrialLead, judgement, view);
  std::vector<std::string_view> said;
  for (const Finding& finding : judgement.findings) {
    if (finding.rule_message.empty() || has(said, finding.rule_message) ||
        said.size() == kMostSiteMessages)
      continue;
    said.push_back(finding.rule_message);
    blocks.push_back(
        {Block::Rank::Needed, {fmt::format("the site says: {}", finding.rule_message)}});
  }
  auto rank = Block::Rank::FirstOfItsKind;
  for (const std::string& line : explain_figures(report.request, judgement, view))
    blocks.push_back({std::exchange(rank, Block::Rank::Further), {"  " + line}});
  const auto blames_exclude = [](const Finding& finding) {
    return finding.cause == Cause::ExcludedNode || finding.name == "--exclude";
  };
  if (report.component && std::ranges::any_of(judgement.findings, blames_exclude))
    blocks.push_back({Block::Rank::FirstOfItsKind,
                      {"  Slurm excludes the nodes of the other components' --nodelist as well"}});
  // What the rules would add has no part in a refusal for the job's own options.
  const auto is_about_options = [](const Finding& finding) {
    return has(std::array{Cause::OmittedOptions, Cause::Exclusive, Cause::CapOnTime},
               finding.cause);
  };
  // A node range from 0 is changed even where the site has no rule.
  const std::string adds =
      report.request.min_nodes == Count{0} ? "sgate adds " : "the site's rules add ";
  if (!report.rewrite.empty() &&
      (judgement.findings.empty() || !std::ranges::all_of(judgement.findings, is_about_options)))
    blocks.push_back({Block::Rank::FirstOfItsKind, {adds + joined(report.rewrite)}});
  if (!is_refusal(judgement.verdict)) return blocks;

  view.steps.attempt(Work::Listing, [&] {
    for (auto& line : list_alternatives(judgement, view))
      blocks.push_back(
          {.rank = Block::Rank::FirstOfItsKind, .lines = {std::move(line)}, .is_list = true});
    if (report.fixes.empty() && report.enforcement != Enforcement::LetIn)
      blocks.push_back(
          {Block::Rank::Needed, explain_lack_of_fixes(report.request, judgement, view)});
  });
  if (runs_in_slices(judgement))
    blocks.push_back(
        {Block::Rank::Needed,
         {fmt::format("to run all {} tasks in slices, use sgate submit --split in place of sbatch",
                      judgement.resolution.jobs)}});
  for (const Fix& fix : report.fixes) {
    if (!fix.is_sure) {
      blocks.push_back(
          {Block::Rank::Needed,
           {fmt::format("{} would be within the limits with {}",
                        report.component ? "this component" : "it", joined(fix.options)),
            fmt::format("  {}{}", fix.effect, kMayFindNoNodes)}});
      continue;
    }
    // Of three fixes, one that changes the same option as the first is the first to go.
    const auto option_of = [](const Fix& one) {
      return one.options.at(0).substr(0, one.options[0].find('='));
    };
    const auto fix_rank = &fix == report.fixes.data() ? Block::Rank::Needed
                          : report.fixes.size() > 2 && option_of(fix) == option_of(report.fixes[0])
                              ? Block::Rank::Further
                              : Block::Rank::SecondFix;
    blocks.push_back(
        {fix_rank,
         {(report.component ? "this component would pass with " : "try: ") + joined(fix.options),
          "  " + fix.effect}});
  }
  if (!report.help.empty())
    blocks.push_back({Block::Rank::Needed, {fmt::format("help: {}", report.help)}});
  return blocks;
}

}  // namespace

std::vector<std::string> lines_of(const Report& report, UserView& view) {
  std::vector<std::string> lines;
  for (const Block& block : blocks_of(report, view))
    lines.insert(lines.end(), block.lines.begin(), block.lines.end());
  return lines;
}

std::string message_of(const Report& report, UserView& view) {
  Blocks blocks = blocks_of(report, view);
  std::size_t count = 0;
  for (Block& block : blocks) {
    for (const std::string& line : std::exchange(block.lines, {}))
      std::ranges::move(wrapped(line), std::back_inserter(block.lines));
    count += block.lines.size();
  }
  Block* more = nullptr;  // says that findings were left out
  for (const Block::Rank rank : {Block::Rank::Further, Block::Rank::SecondFix}) {
    for (auto block = blocks.rbegin(); block != blocks.rend() && count > kMostLines; ++block) {
      if (block->rank != rank) continue;
      count -= std::exchange(block->lines, {}).size();
      if (!block->is_finding) continue;
      count += more == nullptr ? 1 : 0;
      more = &*block;
    }
    for (Block& block : blocks) {
      if (!block.is_list || count <= kMostLines || block.lines.size() < 2 ||
          !block.lines[0].ends_with(','))
        continue;
      count -= block.lines.size() - 1;
      block.lines = {block.lines[0].substr(0, block.lines[0].rfind(',', kWidth - 5)) + ", ..."};
    }
  }
  if (more != nullptr) more->lines = {"also: further limits, which sgate check lists"};
  std::string message;
  for (const Block& block : blocks) {
    for (const std::string& line : block.lines)
      message.append(message.empty() ? "" : "\n").append("sgate: ").append(line);
  }
  return message;
}

std::string job_in_log(const Request& request, const Resolution& resolution, bool is_test) {
  const bool by_default = request.partitions.empty() && !resolution.partitions.empty();
  return fmt::format(" job_name={} partition={} account={} test={}", field(request.name),
                     field(by_default ? resolution.partitions[0]->name : request.partitions),
                     field(resolution.account.empty() ? request.account : resolution.account),
                     is_test ? "yes" : "no");
}

std::string log_line(const Report& report, std::string_view action) {
  const Judgement& judgement = report.judgement;
  const Finding& finding = judgement.findings.at(0);
  std::string line = fmt::format("{} uid={}", action, report.request.uid);
  if (!report.user.empty()) line += " user=" + field(report.user);
  line += fmt::format(" verdict={} reason={} limit={} owner={}", name_of(judgement.verdict),
                      finding.reason(), finding.limit_name(), owner_in_log(finding));
  if (!finding.resource.empty()) {
    line += fmt::format(" resource={} value={} used={} requested={}", field(finding.resource),
                        finding.value, finding.used, finding.requested);
  }
  if (!finding.name.empty()) line += " name=" + field(finding.name);
  return line + job_in_log(report.request, judgement.resolution, report.is_test);
}

}  // namespace sgate
