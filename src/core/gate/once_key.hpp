// The hash of a --once key, as it stands in a job's AdminComment: "sgate:once=" and 32 hex digits.
// Queued jobs carry these across an upgrade, so the way in which they are made must not change.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sgate {

// Each part is hashed by itself, so {"ab", "c"} and {"a", "bc"} give different hashes.
std::string once_hash_of(const std::vector<std::string_view>& key);

// For the name that `sgate submit` gives to one submission and to all its repeats.
std::string once_hash_of_attempt(std::string_view attempt);
// For --once without a key: `of_script` stands for the script, its arguments and the directory, and
// after it come " sgate:options=" and 32 hex digits for the rest of the request. Older releases
// wrote `of_script` alone.
std::string with_options(const std::string& of_script,
                         const std::vector<std::string_view>& options);

// The words of an sbatch command line, without those that change only what sbatch prints or waits
// for, and those that `sgate check` adds.
std::vector<std::string_view> words_about_the_job(std::string_view command_line);

// Of an environment of NAME=value items, those that are options or that the user exports by name:
// SBATCH_ variables, those in --export, and with `from_file` all but Slurm's own.
std::vector<std::string_view> named_variables(const std::vector<std::string_view>& environment,
                                              bool from_file);

std::vector<std::string_view> once_hashes_in(std::string_view comment);

}  // namespace sgate
