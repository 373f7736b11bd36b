// Writing the gate's decisions into a submission.
#pragma once

#include "core/gate/gate.hpp"
#include "job_submit/variables.hpp"

namespace sgate::controller {

// Takes those marks back from a queued job, for Answer::voids_max_nodes.
void void_size_marks(job_record_t& job, const Request& after, const Answer& answer);

void write_rewrite(job_desc_msg_t& job, const Request& before, const Answer& answer,
                   const Cluster& cluster);
// Notes who set the job's max_nodes and excluded its nodes, and its size under a trial. An update
// can carry neither variables nor flags, so for one these are the job record's own.
void write_size_marks(Variables spank, std::uint64_t& flags, const Request& before,
                      const Answer& answer);
// Voids the mark of a trial, if the job has one.
void mark_as_updated(job_record_t& job);
void write_marks_and_rules(job_desc_msg_t& job, const Request& request, const Answer& answer,
                           const Policy& policy);

}  // namespace sgate::controller
