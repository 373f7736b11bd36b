// The jobs that the audit reads: the controller's queue, and slurmdbd's records of a period.
#pragma once

#include <deque>

#include "cli/commands.hpp"
#include "cli/rpc/controller.hpp"
#include "core/audit/job_record.hpp"

namespace sgate::cli {

class History {
 public:
  using Visit = std::function<void(const JobRecord&)>;

  // `queue` must outlive the history, and the history every record's `request`.
  History(Controller& controller, const job_info_msg_t& queue, const AuditOptions& options,
          std::optional<std::uint32_t> uid);

  // Visits each job once. Returns why slurmdbd's records could not all be read, or nothing.
  std::string read(Time since, Time now, const Visit& visit,
                   const std::function<void(Time, Count)>& progress);

  // Without its `request`.
  [[nodiscard]] JobRecord record_of(const slurm_job_info_t& job) const;

 private:
  class Database;

  void read_database(Time since, Time now, const Visit& visit,
                     const std::function<void(Time, Count)>& progress);
  void take(const slurmdb_job_rec_t& job, const Database& database, const Visit& visit);
  [[nodiscard]] bool selects(const JobRecord& job) const;

  Controller& controller_;
  const AuditOptions& options_;
  std::optional<std::uint32_t> uid_;
  // The jobs of the queue that have not been visited yet, by id.
  std::unordered_map<std::uint32_t, const slurm_job_info_t*> unvisited_;
  std::deque<Request> requests_;
};

}  // namespace sgate::cli
