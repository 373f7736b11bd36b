#include "cli/doctor/diagnosis.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/output.hpp"
#include "core/output/protocol.hpp"
#include "core/util/json.hpp"
#include "core/util/strings.hpp"

namespace sgate::cli::doctor {
namespace {

const char* name_of(Severity severity) { return severity == Severity::Error ? "error" : "warning"; }

std::string one_to_a_line(const Words& lines) { return fmt::format("{}", fmt::join(lines, "\n")); }

}  // namespace

std::string shown(std::string_view text) { return printable(text, 4096); }

void print_text(const Diagnosis& diagnosis) {
  for (const Issue& finding : diagnosis.findings) {
    const std::string heading =
        fmt::format("{} [{}]: {}", name_of(finding.severity), finding.id, finding.summary);
    fmt::print("{}\n", paint(wrapped(heading, 0),
                             finding.severity == Severity::Error ? Colour::Red : Colour::Yellow));
    for (const std::string& line : finding.evidence) fmt::print("{}\n", wrapped(line, 2));
    for (const Fix& fix : finding.fixes) {
      fmt::print("{}\n", wrapped("fix: " + fix.advice, 2));
      for (const std::string& line : fix.lines) fmt::print("    {}\n", paint(line, Colour::Bold));
    }
    fmt::print("\n");
  }
  for (const std::string& note : diagnosis.notes) fmt::print("{}\n", wrapped("note: " + note, 0));
  const std::size_t count = diagnosis.findings.size();
  fmt::print("{} finding{}.\n", count == 0 ? "No" : std::to_string(count), count == 1 ? "" : "s");
}

void print_json(const Diagnosis& diagnosis) {
  Json findings = Json::array();
  for (const Issue& finding : diagnosis.findings) {
    Words fix_lines;
    for (const Fix& fix : finding.fixes) {
      fix_lines.push_back(fix.advice);
      for (const std::string& line : fix.lines) fix_lines.push_back("  " + line);
    }
    findings.push_back({{"id", finding.id},
                        {"severity", name_of(finding.severity)},
                        {"summary", finding.summary},
                        {"evidence", one_to_a_line(finding.evidence)},
                        {"fix", one_to_a_line(fix_lines)}});
  }
  fmt::print("{}\n",
             dump({{"schema", kJsonSchema}, {"findings", findings}, {"notes", diagnosis.notes}}));
}

}  // namespace sgate::cli::doctor
