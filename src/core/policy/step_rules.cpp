#include "core/policy/step_rules.hpp"

#include "core/policy/parser.hpp"
#include "core/util/strings.hpp"

namespace sgate {
namespace {

// "16(x2)" is 16, twice.
std::pair<Count, Count> read_item(std::string_view item) {
  const auto numbers = split(item, "(x)");
  if (numbers.empty()) return {0, 0};
  return {parse_count(numbers[0]).value_or(0),
          numbers.size() > 1 ? parse_count(numbers[1]).value_or(1) : 1};
}

}  // namespace

StepRules step_rules(const std::vector<std::string>& arguments, std::string_view from_controller,
                     std::vector<std::string>& problems) {
  ParsedPolicy policy = parse_arguments(arguments, "plugstack.conf", problems);
  if (!problems.empty()) policy = policy_for_a_fault();
  Problems forged;
  ParsedPolicy sent = parse_arguments({std::string(from_controller)}, "", forged);
  if (forged.empty()) policy.rules.push_back(std::move(sent.rules[0]));
  RulesInForce rules;
  for (const Rule& rule : policy.rules) rules.offer(rule);
  // The controller sends a batch job's rules with any exemption applied.
  if (rules.exempt() && from_controller.empty()) rules.lift();
  if (rules.mode() == Mode::Log) return {.mode = Mode::Log};
  return {.mode = rules.mode(),
          .overcommit = rules.choice<Overcommit>(Key::Overcommit),
          .mapping = rules.choice<MpiMapping>(Key::MpiMapping),
          .step_rate = policy.step_rate};
}

Count total_of(std::string_view counts) {
  Count total = 0;
  for (const std::string_view item : split(counts)) {
    const auto [count, times] = read_item(item);
    total = add(total, multiply(count, times));
  }
  return total;
}

Count item_of(std::string_view counts, Count index) {
  for (const std::string_view item : split(counts)) {
    const auto [count, times] = read_item(item);
    if (index < times) return count;
    index -= times;
  }
  return 0;
}

Count size_of(std::string_view ranges) {
  Count size = 0;
  for (const std::string_view range : split(ranges)) {
    const auto ends = split(range, "-");
    if (!ends.empty())
      size +=
          subtract(parse_count(ends.back()).value_or(0), parse_count(ends.front()).value_or(0)) + 1;
  }
  return size;
}

// Mapped by socket, Open MPI fills whatever cores the job has on each socket. That fails where
// ranks outnumber cores. With --bind-to core, version 4 also fails where a socket has fewer cores
// than its turns of ranks, as 1+3 has for four.
std::string_view mapping_for(Count ranks, Count cores, bool splits_evenly) {
  if (cores > 0 && ranks > cores) return "hwthread";
  return cores > 0 && ranks == cores && !splits_evenly ? "core" : "socket";
}

}  // namespace sgate
