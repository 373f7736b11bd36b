// Running the real sbatch, as often as needed, on the same input.
#pragma once

#include <chrono>
#include <functional>
#include <optional>

#include "cli/commands.hpp"

namespace sgate::cli {

struct Output {
  int exit_code = 0;
  std::string out{}, err{};
  bool killed = false;  // at the watcher's wish
};

// Called whenever sbatch writes, and ten times a second. The watcher may remove text from the
// Output. If it returns false, sbatch is killed.
using Watcher = std::function<bool(Output&)>;

class Sbatch {
 public:
  // Finds sbatch on PATH, passing over links to sgate.
  explicit Sbatch(Words arguments);

  [[nodiscard]] const Words& arguments() const { return arguments_; }

  // The same sbatch and standard input, with other arguments.
  [[nodiscard]] Sbatch with_arguments(Words arguments) const {
    Sbatch other = *this;
    other.arguments_ = std::move(arguments);
    return other;
  }
  // The same, for a question to which the script must play no part. Standard input is left alone.
  [[nodiscard]] Sbatch without_input() const {
    Sbatch other = *this;
    other.script_ = -1;
    other.reads_input_ = false;
    return other;
  }
  // The script that sbatch has read from standard input, if it has.
  [[nodiscard]] std::optional<std::string> piped_script() const;

  // `leading` goes before the user's arguments, and `variable` (NAME=value) into the environment.
  Output run(const Words& leading, const std::string& variable = {}, const Watcher& watch = {});

 private:
  [[nodiscard]] Output run_once(const Words& leading, const std::string& variable,
                                const Watcher& watch) const;

  std::string path_;
  Words arguments_;
  bool reads_input_ = true;
  int script_ = -1;  // a copy of stdin, once sbatch has asked for it
};

// From now on SIGINT, SIGTERM and SIGHUP are only recorded, for caught_signal(), so that a job can
// be cancelled before the process ends.
void catch_signals();
int caught_signal();
// Returns early on a signal.
void pause_for(std::chrono::milliseconds time);
[[noreturn]] void die_of_caught_signal();

}  // namespace sgate::cli
