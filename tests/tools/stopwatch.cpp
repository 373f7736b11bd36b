// Two job_submit plugins, built with -DSIDE=before and -DSIDE=after, that add up the CPU time of
// whatever stands between them in JobSubmitPlugins. They share the file named by STOPWATCH.
#include <fcntl.h>
#include <slurm/slurm.h>
#include <sys/mman.h>

#include <cstdlib>
#include <ctime>
#include <string_view>

#define QUOTED(word) #word
#define NAME_OF(word) QUOTED(word)

namespace {

struct Watch {
  std::int64_t started, total, calls;
};

Watch* watch = nullptr;

}  // namespace

extern "C" {

extern const char plugin_name[] = "stopwatch";
extern const char plugin_type[] = "job_submit/" NAME_OF(SIDE);
extern const std::uint32_t plugin_version = SLURM_VERSION_NUMBER;

int init() {
  watch = static_cast<Watch*>(mmap(nullptr, sizeof(Watch), PROT_READ | PROT_WRITE, MAP_SHARED,
                                   open(std::getenv("STOPWATCH"), O_RDWR), 0));
  return watch == MAP_FAILED ? SLURM_ERROR : SLURM_SUCCESS;
}

int job_submit() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  const std::int64_t nanoseconds = now.tv_sec * 1'000'000'000 + now.tv_nsec;
  if (std::string_view(NAME_OF(SIDE)) == "before") {
    watch->started = nanoseconds;
  } else {
    watch->total += nanoseconds - watch->started;
    ++watch->calls;
  }
  return SLURM_SUCCESS;
}

int job_modify() { return SLURM_SUCCESS; }

}  // extern "C"
