#include "job_submit/effective_update.hpp"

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

// The entries of `old` whose GRES the update does not name, and then the update's own.
std::string merged(std::string_view old, std::string_view update) {
  const std::vector<GresRequest> named = gres_in(update);
  if (named.empty()) return std::string(old);
  std::string text;
  for (const std::string_view entry : split(old)) {
    for (const GresRequest& gres : gres_in(entry)) {
      if (std::ranges::find(named, gres.spelling, &GresRequest::spelling) == named.end())
        text.append(entry) += ',';
    }
  }
  return text.append(update);
}

}  // namespace

EffectiveUpdate::EffectiveUpdate(const job_desc_msg_t& update, const job_record_t& job)
    : fields_(update) {
  // Slurm passes over a value that the job has already, so a default stays one, and may change.
  if (update.pn_min_memory == job.details->pn_min_memory) fields_.pn_min_memory = NO_VAL64;
  if (update.cpus_per_task == job.details->cpus_per_task) fields_.cpus_per_task = NO_VAL16;

  // No update takes away the last of a job's GRES, as Gres=gpu:0 seems to.
  bool leaves_none = true;
  for (std::size_t i = 0; i < gres_.size(); ++i) {
    const char* const given = update.*kOfUpdate.at(i);
    leaves_none &= gres_in(slurm::as_text(given != nullptr ? given : job.*kOfJob.at(i))).empty();
  }
  for (std::size_t i = 0; i < gres_.size(); ++i) {
    const std::string_view old = slurm::as_text(job.*kOfJob.at(i));
    const std::string_view given = slurm::as_text(update.*kOfUpdate.at(i));
    const bool keeps_some = slurm::kUpdateAddsToGres ? !given.empty() : leaves_none;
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
