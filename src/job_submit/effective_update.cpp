#include "job_submit/effective_update.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/model/request.hpp"
#include "core/util/strings.hpp"
#include "slurm/behaviour.hpp"

namespace sgate::controller {
namespace {

constexpr std::array kOfUpdate{&job_desc_msg_t::tres_per_job, &job_desc_msg_t::tres_per_node,
                               &job_desc_msg_t::tres_per_socket, &job_desc_msg_t::tres_per_task};
constexpr std::array kOfJob{&job_record_t::tres_per_job, &job_record_t::tres_per_node,
                            &job_record_t::tres_per_socket, &job_record_t::tres_per_task};

std::vector<GresRequest> gres_in(std::string_view text) {
  Request request;
  read_gres(request, text, &GresRequest::per_job);
  return std::move(request.gres);
}

// The GRES entries of `old` that the update does not name, and then the update's own entries. Those
// of its GRES entries that ask for nothing are left out, since Slurm may refuse them in a list.
std::string merged(std::string_view old, std::string_view update) {
  const std::vector<GresRequest> named = gres_in(update);
  std::vector<std::string_view> entries = split(old);
  std::erase_if(entries, [&](std::string_view entry) {
    const std::vector<GresRequest> gres = gres_in(entry);
    return gres.empty() ||
           std::ranges::find(named, gres[0].spelling, &GresRequest::spelling) != named.end();
  });
  std::ranges::copy_if(split(update), std::back_inserter(entries), [](std::string_view entry) {
    return !entry.starts_with("gres") || !gres_in(entry).empty();
  });
  return fmt::format("{}", fmt::join(entries, ","));
}

}  // namespace

EffectiveUpdate::EffectiveUpdate(const job_desc_msg_t& update, const job_record_t& job)
    : fields_(update) {
  // Slurm passes over a value that the job has already, so a default stays one, and may change.
  if (update.pn_min_memory == job.details->pn_min_memory) fields_.pn_min_memory = NO_VAL64;
  if (update.cpus_per_task == job.details->cpus_per_task) fields_.cpus_per_task = NO_VAL16;

  if (std::ranges::all_of(kOfUpdate, [&](auto field) { return update.*field == nullptr; })) return;

  // No update takes away the last of a job's GRES, as Gres=gpu:0 seems to.
  Request after;
  for (std::size_t i = 0; i < gres_.size(); ++i) {
    const char* const given = update.*kOfUpdate.at(i);
    read_gres(after, slurm::as_text(given != nullptr ? given : job.*kOfJob.at(i)),
              &GresRequest::per_job);
  }
  if (after.unreadable) return;
  for (std::size_t i = 0; i < gres_.size(); ++i) {
    const std::string_view old = slurm::as_text(job.*kOfJob.at(i));
    const std::string_view given = slurm::as_text(update.*kOfUpdate.at(i));
    const bool keeps_some = slurm::kUpdateAddsToGres ? !given.empty() : after.gres.empty();
    if (update.*kOfUpdate.at(i) == nullptr || !keeps_some || gres_in(old).empty()) continue;
    if (std::string text = merged(old, given); text != given)
      fields_.*kOfUpdate.at(i) = gres_.at(i).emplace(std::move(text)).data();
  }
}

void EffectiveUpdate::name_kept_gres(job_desc_msg_t& update) const {
  for (std::size_t i = 0; i < gres_.size(); ++i) {
    const std::optional<std::string>& text = gres_.at(i);
    if (!text) continue;
    xfree(update.*kOfUpdate.at(i));
    update.*kOfUpdate.at(i) = xstrdup(text->c_str());
  }
}

}  // namespace sgate::controller
