#include "core/audit/job_record.hpp"

#include <fmt/core.h>

#include "core/audit/submit_line.hpp"
#include "core/util/strings.hpp"

namespace sgate {

RecordedRequest::RecordedRequest(const JobRecord& job)
    : uid_(job.uid), gid_(job.gid), queued_(job.request) {
  if (queued_ != nullptr) return;
  SubmitLine line = read_submit_line(job.submit_line, job.component.value_or(0));
  complete_ = line.complete && request_of(line.options);
  const std::string_view program = job.submit_line.substr(0, job.submit_line.find(' '));
  interactive_ = program.ends_with("srun") || program.ends_with("salloc");
  if (complete_) defaulted_ = request_of(line.options).value_or(Request()).omitted();
  // What the command line says holds in any case, since it overrides the script.
  std::erase_if(line.options, [&](const auto& option) {
    if (option.first == "array" || option.first == "hold") return true;
    return !complete_ && (!has(split("partition qos nodes exclusive time", " "), option.first) ||
                          !request_of({option}));
  });
  for (const auto& [name, value] : line.options) options_ += fmt::format("{}={}\n", name, value);

  const auto fill = [&](std::string_view name, const auto& value) {
    if (!line.options.contains(name)) options_ += fmt::format("{}={}\n", name, value);
  };
  // The record has the defaults of that day.
  fill("account", job.account);
  fill("partition", job.partitions);
  fill("qos", job.qos);
  if (job.time) fill("time", job.time->limited() ? job.time->value() : 0);
  if (complete_) return;
  fill("reservation", job.reservation);
  fill("constraint", job.constraint);
  fill("nodes", fmt::format("{}-", std::max<Count>(job.nodes, 1)));
  fill("ntasks", std::max<Count>({job.cpus, job.nodes, 1}));
  fill("hint", "multithread");
  if (job.gpus > 0) fill("gpus", job.gpus);
  if (job.memory)
    fill(job.memory->per == Memory::Per::Cpu ? "mem-per-cpu" : "mem", job.memory->mib);
}

Request RecordedRequest::request() const {
  if (queued_ != nullptr) return *queued_;
  OptionValues options;
  for (const std::string_view line : split(options_, "\n")) {
    const std::size_t equals = std::min(line.find('='), line.size() - 1);
    options[line.substr(0, equals)] = line.substr(equals + 1);
  }
  Request request = request_of(std::move(options)).value_or(Request{.unreadable = true});
  request.uid = uid_;
  request.gid = gid_;
  request.interactive = interactive_;
  request.defaulted = defaulted_;
  request.max_nodes_is_hidden = !complete_;
  return request;
}

}  // namespace sgate
