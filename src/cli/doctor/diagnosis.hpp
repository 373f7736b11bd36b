// What the doctor found, and what it could not look at.
#pragma once

#include "cli/commands.hpp"

namespace sgate::cli::doctor {

enum class Severity { Error, Warning };  // worst first

struct Fix {
  std::string advice;
  Words lines{};  // to be copied as they are, so never wrapped
};

// Text from outside has been through printable() by the time it is here.
struct Symptom {
  std::string id;
  Severity severity = Severity::Warning;
  std::string summary;
  Words evidence;
  std::vector<Fix> fixes;
};

struct Diagnosis {
  std::vector<Symptom> findings;
  Words notes;
};

// printable(), with room for a path or a whole line of a file.
std::string shown(std::string_view text);

void print_text(const Diagnosis& diagnosis);
void print_json(const Diagnosis& diagnosis);

}  // namespace sgate::cli::doctor
