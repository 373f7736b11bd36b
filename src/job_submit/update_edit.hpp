// What the gate wrote into an update for one job. Slurm passes the same update on to the next task
// or component, for which the edit must be taken out, or made again.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "job_submit/slurmctld_api.hpp"

namespace sgate::controller {

class UpdateEdit {
 public:
  void begin(const job_desc_msg_t& update) { before_ = after_ = read(update); }
  void end(const job_desc_msg_t& update) { after_ = read(update); }

  // These touch only the fields that the gate changed, so what an earlier plugin wrote stays.
  void undo(job_desc_msg_t& update) const {
    write(update, before_, after_);
    // For a new node count, Slurm writes that job's memory, tasks and CPUs into the update.
    static_assert(kCounts[0] == &Desc::min_nodes);
    if (before_.counts[0] == after_.counts[0]) return;
    update.pn_min_memory = before_.memory;
    for (std::size_t i = 0; i < kCounts.size(); ++i) update.*kCounts.at(i) = before_.counts.at(i);
  }
  void redo(job_desc_msg_t& update) const { write(update, after_, before_); }

 private:
  using Desc = job_desc_msg_t;
  static constexpr std::array kCounts{&Desc::min_nodes, &Desc::max_nodes,  &Desc::min_cpus,
                                      &Desc::num_tasks, &Desc::time_limit, &Desc::time_min};
  static constexpr std::array kTexts {
    &Desc::exc_nodes, &Desc::partition,
#if SGATE_SLURM_AT_LEAST(23, 2)
        &Desc::job_size_str,
#endif
        &Desc::tres_per_job, &Desc::tres_per_node, &Desc::tres_per_socket, &Desc::tres_per_task
  };

  struct Fields {
    std::array<std::uint32_t, kCounts.size()> counts{};
    std::array<std::optional<std::string>, kTexts.size()> texts{};
    std::uint64_t memory = NO_VAL64;
    std::uint16_t mincpus = NO_VAL16;
  };

  static Fields read(const Desc& update) {
    Fields fields{.memory = update.pn_min_memory, .mincpus = update.pn_min_cpus};
    for (std::size_t i = 0; i < kCounts.size(); ++i) fields.counts.at(i) = update.*kCounts.at(i);
    for (std::size_t i = 0; i < kTexts.size(); ++i) {
      if (const char* const text = update.*kTexts.at(i)) fields.texts.at(i) = text;
    }
    return fields;
  }

  static void write(Desc& update, const Fields& fields, const Fields& in_place_of) {
    if (fields.mincpus != in_place_of.mincpus) update.pn_min_cpus = fields.mincpus;
    for (std::size_t i = 0; i < kCounts.size(); ++i) {
      if (fields.counts.at(i) != in_place_of.counts.at(i))
        update.*kCounts.at(i) = fields.counts.at(i);
    }
    for (std::size_t i = 0; i < kTexts.size(); ++i) {
      const std::optional<std::string>& text = fields.texts.at(i);
      if (text == in_place_of.texts.at(i)) continue;
      char*& field = update.*kTexts.at(i);
      xfree(field);
      if (text) field = xstrdup(text->c_str());
    }
  }

  Fields before_, after_;
};

}  // namespace sgate::controller
