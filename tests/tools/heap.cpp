// Preloaded into slurmctld: keeps the bytes of C++ memory in use, and their peak, in the file named
// by HEAP. Slurm is C, so they are the plugin's.
#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>

#include <atomic>
#include <cstdlib>

namespace {

struct Heap {
  std::atomic<std::size_t> used, peak;
};

Heap& heap() {
  static auto* const shared =
      static_cast<Heap*>(mmap(nullptr, sizeof(Heap), PROT_READ | PROT_WRITE, MAP_SHARED,
                              open(std::getenv("HEAP"), O_RDWR), 0));
  return *shared;
}

}  // namespace

void* operator new(std::size_t size) {
  void* const memory = std::malloc(size);
  const std::size_t used = heap().used += malloc_usable_size(memory);
  if (used > heap().peak) heap().peak = used;
  return memory;
}

void operator delete(void* memory) noexcept {
  heap().used -= malloc_usable_size(memory);
  std::free(memory);
}

void operator delete(void* memory, std::size_t /*size*/) noexcept { operator delete(memory); }
