// What one run of `sgate submit --split` has done so far, on disk, so that the same command can
// carry on after a kill.
//
// The file has a JSON object on each line, and only grows. The first describes the run, and each
// later one is the new state of a slice. The file is also the lock that a second copy waits for.
#pragma once

#include <filesystem>

#include "cli/submit/array_command.hpp"
#include "core/split/slices.hpp"
#include "core/util/json.hpp"

namespace sgate::cli {

class Journal {
 public:
  // Opens the unfinished run of this command, or begins one. It waits while another copy has it.
  Journal(const Words& arguments, const ArrayCommand& command, const SbatchFlags& flags,
          Count max_array_size);
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  ~Journal();

  // These are as they were when the run began.
  [[nodiscard]] std::string array() const { return header_.at("array"); }
  [[nodiscard]] std::string begin() const { return header_.at("begin"); }
  [[nodiscard]] std::string deadline() const { return header_.at("deadline"); }
  // The run's copy of the script. Slurm shows this path as a job's Command, which marks the slices.
  [[nodiscard]] std::string script_path() const { return header_.at("script"); }

  [[nodiscard]] bool is_finished() const { return finished_; }
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  // Each of these is on the disk when it returns.
  void add(Slice slice);
  void save(const Slice& slice);
  void take_back(std::uint32_t job);
  void finish();
  // After this, the same command is a new run.
  void remove();

  Slices slices;

 private:
  void open(const std::string& command_hash, const Json& variables);
  void replay(Count max_array_size);
  void append(const Json& line) const;

  std::filesystem::path path_;
  int file_ = -1;
  Json header_;
  bool finished_ = false;
};

}  // namespace sgate::cli
