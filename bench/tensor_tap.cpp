// Preloaded into `tilefuzz replay` by compare_release.py, so that any release shows its tensors without being rebuilt.
//
// Every tensor reaches the executor, and every output comes back, by one copy through shared memory. This prints each
// such copy among the program's own lines: "tap in|out OFFSET SIZE", a newline, and the bytes.
#include <dlfcn.h>
#include <sys/mman.h>

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

namespace {

std::atomic<uintptr_t> shared_start;
std::atomic<size_t> shared_size;

// The executor and the compilers are left alone.
[[gnu::constructor]] void stay_out_of_children() { unsetenv("LD_PRELOAD"); }

void print_if_shared(const char* direction, const void* bytes, size_t size) {
  const uintptr_t offset = reinterpret_cast<uintptr_t>(bytes) - shared_start;
  if (offset >= shared_size || size == 0) return;
  if (std::printf("tap %s %zu %zu\n", direction, offset, size) < 0 || std::fwrite(bytes, size, 1, stdout) != 1)
    std::abort();
}

}  // namespace

extern "C" void* mmap(void* addr, size_t len, int prot, int flags, int fd, off_t offset) noexcept {
  static const auto kReal = reinterpret_cast<decltype(&mmap)>(dlsym(RTLD_NEXT, "mmap"));
  void* start = kReal(addr, len, prot, flags, fd, offset);
  if ((flags & MAP_SHARED) != 0 && start != MAP_FAILED) {
    shared_start = reinterpret_cast<uintptr_t>(start);
    shared_size = len;
  }
  return start;
}

extern "C" void* memmove(void* dest, const void* src, size_t n) noexcept {
  static const auto kReal = reinterpret_cast<decltype(&memmove)>(dlsym(RTLD_NEXT, "memmove"));
  print_if_shared("out", src, n);
  kReal(dest, src, n);
  print_if_shared("in", dest, n);
  return dest;
}

extern "C" void* memcpy(void* dest, const void* src, size_t n) noexcept { return memmove(dest, src, n); }
