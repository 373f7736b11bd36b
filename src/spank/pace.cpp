// steprate: limits how fast one job starts steps on one host. Its srun processes share a token
// bucket through a small locked file in /dev/shm.
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <thread>

#include "core/util/strings.hpp"
#include "core/util/token_bucket.hpp"
#include "spank/spank.hpp"

namespace sgate::spank {
namespace {

struct Slot {
  Count job = 0;
  TokenBucket bucket;
};

// The file is per user, with a slot for each job, because nothing would delete a file per job. A
// new job takes the slot whose bucket is full soonest.
using Slots = std::array<Slot, 256>;

Duration reserve_turn(int file, Count job, Rate rate) {
  struct stat status {};
  if (fstat(file, &status) != 0 || status.st_uid != getuid() || !S_ISREG(status.st_mode) ||
      flock(file, LOCK_EX) != 0)
    return {};
  Slots slots{};
  if (pread(file, slots.data(), sizeof slots, 0) < 0) return {};
  auto* slot = std::ranges::find_if(slots, [&](const Slot& one) { return one.job == job; });
  if (slot == slots.end()) {
    slot = std::ranges::min_element(
        slots, [](const Slot& a, const Slot& b) { return a.bucket.full_at < b.bucket.full_at; });
    *slot = {job, {}};
  }
  const Instant now = std::chrono::steady_clock::now();
  const Duration wait = slot->bucket.wait(rate, now);
  slot->bucket.take(rate, now);
  return pwrite(file, slots.data(), sizeof slots, 0) < 0 ? Duration() : wait;
}

}  // namespace

void pace_step(const Setting& rate) {
  const char* const text = std::getenv("SLURM_JOB_ID");
  const auto job = text != nullptr ? parse_count(text) : std::nullopt;
  if (!job || !rate.cap.limited()) return;
  const int file = open(fmt::format("/dev/shm/sgate-steps.{}", getuid()).c_str(),
                        O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
  if (file < 0) return;
  const Duration wait = reserve_turn(file, *job, rate.rate());
  close(file);
  std::this_thread::sleep_for(wait);
}

}  // namespace sgate::spank
