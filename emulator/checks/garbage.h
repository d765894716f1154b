// Registers, shared memory and scratch start as garbage. It has reached a kernel's result if the result changes when
// zeros take its place: that is a proof, whatever the instructions in between do with it. To find where it came in,
// the first use of each place is numbered, and the runner bisects on the number from which they are zeroed.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "emulator/stop.h"

namespace tilefuzz::emu {

// NaN or infinity in every float format that has one, so that it shows even when multiplied by zero; and no address.
constexpr uint32_t kGarbage = 0xff80ff80;

inline void fill_with_garbage(std::span<std::byte> bytes) {
  const size_t dwords = bytes.size() / 4;
  for (size_t i = 0; i < dwords; ++i) std::memcpy(&bytes[4 * i], &kGarbage, 4);
  for (size_t i = 4 * dwords; i < bytes.size(); ++i) bytes[i] = static_cast<std::byte>(kGarbage >> 8 * (i % 4));
}

// It lasts for all the launches of a case.
class GarbageProbe {
 public:
  GarbageProbe(int64_t first_zeroed, bool stops) : first_zeroed_(first_zeroed), stops_(stops) {}

  // Counts one first use, and says whether it finds zero. `describe` says what is used.
  template <class Describe>
  bool finds_zero(const Describe& describe) {
    if (stops_ && uses_ == first_zeroed_) {
      throw Stop(Stop::Reason::uninitialized, describe() + ", which was never written");
    }
    return uses_++ >= first_zeroed_;
  }

 private:
  int64_t first_zeroed_;
  bool stops_;
  int64_t uses_ = 0;
};

// Which bytes of one memory have been used.
class UsedBytes {
 public:
  void reset(size_t size) { used_.assign(size, false); }

  void mark(size_t offset, size_t count) { std::fill_n(used_.begin() + static_cast<ptrdiff_t>(offset), count, true); }

  template <class Describe>
  void use(GarbageProbe& probe, std::span<std::byte> memory, size_t offset, size_t count, const Describe& describe) {
    const auto first = used_.begin() + static_cast<ptrdiff_t>(offset);
    const auto last = first + static_cast<ptrdiff_t>(count);
    const auto unused = std::find(first, last, false);
    if (unused == last) return;
    const bool zero = probe.finds_zero([&] { return describe(unused - used_.begin()); });
    for (size_t i = offset; i < offset + count; ++i) {
      if (zero && !used_[i]) memory[i] = std::byte{0};
      used_[i] = true;
    }
  }

 private:
  std::vector<bool> used_;
};

}  // namespace tilefuzz::emu
