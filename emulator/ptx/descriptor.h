// An operand of wgmma or tcgen05 in shared memory (PTX ISA, "Matrix Descriptor Format" and "Canonical Layouts").
#pragma once

#include <span>

#include "base/gpus.h"
#include "emulator/ptx/shared_memory.h"

namespace tilefuzz::emu::ptx {

// A dense instruction takes this much of K.
constexpr u32 kLineBytes = 32;

class Descriptor {
 public:
  // These throw Stop.
  static Descriptor of_wgmma(u64 bits);
  static Descriptor of_tcgen05(u64 bits, const Gpu& gpu);

  struct Elements {
    u32 bytes;  // That each takes.
    bool is_k_major = true;
    u32 padded_bits = 0;  // 4 or 6, where 16 elements lie packed at the start of 16 bytes. They are widened to bytes.
  };

  // Fills `out`, as [line][line_bytes], from line `first` on. It belongs to the event that the races last began.
  void read(SharedMemory& shared, u32 rank, const Elements& elements, u32 first, std::span<std::byte> out,
            u32 line_bytes = kLineBytes) const;

 private:
  explicit Descriptor(u64 bits);

  // Of 16 bytes: at byte `y` of line `i`, or at byte `x` across the lines and element `k`.
  [[nodiscard]] u32 k_major_offset(u32 i, u32 y) const;
  [[nodiscard]] u32 mn_major_offset(u32 x, u32 k) const;

  u32 start_;
  u32 leading_;
  u32 stride_;
  u32 base_;                // The swizzle counts its 128-byte rows from this offset.
  u32 swizzle_bytes_ = 16;  // No swizzle.
  u32 atom_bytes_ = 16;
};

}  // namespace tilefuzz::emu::ptx
