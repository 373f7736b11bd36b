// A job_submit plugin that calls the one named by TIMED_PLUGIN, and adds the CPU time of its hooks
// to the count of nanoseconds in the file named by TIMED. Unlike stopwatch.cpp, it also sees
// refusals.
#include <dlfcn.h>
#include <fcntl.h>
#include <slurm/slurm.h>
#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>
#include <ctime>

namespace {

void* plugin = nullptr;
std::int64_t* total = nullptr;

std::int64_t nanoseconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

template <class... Arguments>
int timed(const char* name, Arguments... arguments) {
  static auto* const hook = reinterpret_cast<int (*)(Arguments...)>(dlsym(plugin, name));
  const std::int64_t start = nanoseconds();
  const int result = hook(arguments...);
  *total += nanoseconds() - start;
  return result;
}

}  // namespace

extern "C" {

extern const char plugin_name[] = "timed";
extern const char plugin_type[] = "job_submit/sgate";
extern const std::uint32_t plugin_version = SLURM_VERSION_NUMBER;

int init() {
  total = static_cast<std::int64_t*>(mmap(nullptr, sizeof *total, PROT_READ | PROT_WRITE,
                                          MAP_SHARED, open(std::getenv("TIMED"), O_RDWR), 0));
  plugin = dlopen(std::getenv("TIMED_PLUGIN"), RTLD_LAZY);
  return total == MAP_FAILED || plugin == nullptr ? SLURM_ERROR : timed("init");
}

int job_submit(void* job, std::uint32_t caller, char** message) {
  return timed("job_submit", job, caller, message);
}

int job_modify(void* update, void* job, std::uint32_t caller, char** message) {
  return timed("job_modify", update, job, caller, message);
}

}  // extern "C"
