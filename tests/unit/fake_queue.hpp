// A Queue made of plain values. It is the one place where the unit tests depend on that interface.
#pragma once

#include "core/gate/in_flight.hpp"

namespace sgate {

struct FakeQueue : Queue {
  // The least that the gate must do to see a job.
  enum class Seen { AtOnce, AfterCatchUp };

  struct Job {
    std::uint32_t id = 0, uid = 0;
    std::string mark{};  // a --once hash or a usage tag
    SizeCounts size{};
    std::string account = "team", partitions = "main", qos = "normal";
    Seen seen = Seen::AtOnce;
  };

  std::vector<Job> jobs;

  void catch_up() override {
    for (Job& job : jobs) {
      if (job.seen == Seen::AfterCatchUp) job.seen = Seen::AtOnce;
    }
  }
  std::optional<std::uint32_t> job_marked(std::uint32_t uid, const std::string& mark) override {
    for (const Job& job : jobs) {
      if (job.seen == Seen::AtOnce && job.uid == uid && job.mark == mark) return job.id;
    }
    return std::nullopt;
  }
  std::vector<QueuedUsage> usage(std::uint32_t uid) override {
    std::vector<QueuedUsage> all;
    for (const Job& job : jobs) {
      if (job.seen == Seen::AtOnce && job.uid == uid)
        all.push_back({job.account, job.partitions, job.qos, job.size});
    }
    return all;
  }

  std::vector<QueuedUsage> usage_in(const std::string& account) override {
    std::vector<QueuedUsage> all;
    for (const Job& job : jobs) {
      if (job.seen == Seen::AtOnce && job.account == account)
        all.push_back({job.account, job.partitions, job.qos, job.size});
    }
    return all;
  }
};

}  // namespace sgate
