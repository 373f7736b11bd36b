// What the doctor found, and what it could not look at.
#pragma once

#include "cli/commands.hpp"

namespace sgate::cli::doctor {

enum class Severity { Error, Warning };  // worst first

struct Fix {
  std::string advice;
  Words lines{};  // to be copied as they are, so never wrapped
};

// One finding of sgate doctor. Its text is printed as it is, so names and paths must have been
// through printable() or shown().
struct Issue {
  std::string id;
  Severity severity = Severity::Warning;
  std::string summary;
  Words evidence;
  std::vector<Fix> fixes;
};

struct Diagnosis {
  std::vector<Issue> findings;
  Words notes;
};

// printable(), with room for a path or a whole line of a file.
std::string shown(std::string_view text);

void print_text(const Diagnosis& diagnosis);
void print_json(const Diagnosis& diagnosis);

}  // namespace sgate::cli::doctor
