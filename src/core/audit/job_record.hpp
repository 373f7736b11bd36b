// A job as the audit reads it, from the queue or from slurmdbd.
#pragma once

#include <functional>

#include "core/model/request.hpp"
#include "core/model/user_view.hpp"

namespace sgate {

using Time = std::int64_t;  // seconds since 1970; 0 for an event that has not happened

// Its text lives only as long as the reply that it was read from.
struct JobRecord {
  std::uint32_t id = 0;  // as sbatch printed it, also for an array task or a later component
  std::uint32_t uid = 0, gid = 0;
  std::optional<Count> component{};  // of a heterogeneous job
  Count tasks = 1;                   // of an array, that this record stands for
  Time submitted = 0, eligible = 0, started = 0, ended = 0;
  bool cancelled = false;

  std::string_view account{}, partitions{}, qos{}, reservation{}, constraint{};
  std::string_view submit_line{}, admin_comment{};
  std::string_view reason{};  // the last for which it waited, other than Priority and Resources
  Count cpus = 1, nodes = 1, gpus = 0;  // requested
  std::optional<Memory> memory{};
  std::optional<MaybeUnlimited> time{};
  Count allocated_nodes = 0, allocated_cpus = 0, allocated_gpus = 0, allocated_memory = 0;

  // For a pending job, of which the queue has every option. It must outlive the audit.
  const Request* request = nullptr;
  // False for a job that -A or -p leaves out. It still counts towards its user's sums and rates.
  bool selected = true;
  std::uint32_t own_id = 0;  // of the task or component, which each of its runs has; 0 if not known
};

// A job's request as one short text, so that a million of them can be kept and compared.
class RecordedRequest {
 public:
  explicit RecordedRequest(const JobRecord& job);

  // Whether all its options are known. If not, request() is the smallest that fits the record.
  [[nodiscard]] bool is_complete() const { return complete_; }
  // The queue has all of a job's options, but does not tell which of them are defaults.
  [[nodiscard]] bool knows_defaults() const { return complete_ && queued_ == nullptr; }
  // The result points into this object.
  [[nodiscard]] Request request() const;
  [[nodiscard]] std::uint32_t uid() const { return uid_; }
  [[nodiscard]] std::uint32_t gid() const { return gid_; }

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the implied 0 for a pointer.
  auto operator<=>(const RecordedRequest&) const = default;

 private:
  std::uint32_t uid_, gid_;
  bool complete_ = true, interactive_ = false;
  std::size_t defaulted_ = 0;
  const Request* queued_;
  std::string options_;  // lines of NAME=VALUE
};

// The cluster as it is today, for any user.
using Views = std::function<UserView&(std::uint32_t uid)>;

}  // namespace sgate
