#include "emulator/pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

namespace tilefuzz::emu {
namespace {

constexpr size_t kLong = size_t{1} << 22;

}  // namespace

Pages::Pages(size_t size) {
  void* data = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (data == MAP_FAILED) throw std::bad_alloc();
  madvise(data, size, MADV_NOHUGEPAGE);
  data_ = {static_cast<std::byte*>(data), Unmap{size}};
}

void Pages::Unmap::operator()(std::byte* data) const { munmap(data, size); }

void fill_lazily(std::span<std::byte> bytes, std::byte value) {
  if (value == std::byte{0} && bytes.size() >= kLong) {
    const auto page = static_cast<size_t>(getpagesize());
    const size_t head = -reinterpret_cast<uintptr_t>(bytes.data()) % page;
    const size_t whole = (bytes.size() - head) / page * page;
    if (madvise(bytes.data() + head, whole, MADV_DONTNEED) == 0) {
      std::ranges::fill(bytes.first(head), value);
      bytes = bytes.subspan(head + whole);
    }
  }
  std::ranges::fill(bytes, value);
}

}  // namespace tilefuzz::emu
