// The tensor map that TMA reads. Its 128 bytes are opaque to kernels, so the layout here is the emulator's own.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "emulator/bits.h"

namespace tilefuzz::emu::ptx {

// The address bits from 7 up are xored into those from 4 up: 1, 2 or 3 of them, for lines of 32, 64 or 128 bytes.
// With atoms of 32 or 64 bytes, they go into those from 5 or 6 up.
constexpr u32 swizzle(u32 address, u32 line_bytes, u32 atom_bytes = 16) {
  return address ^ ((address >> 7) * atom_bytes & (line_bytes - 1));
}

struct TensorMap {
  // As tensormap.replace numbers them.
  enum class Element : u8 {
    u8,
    u16,
    u32,
    s32,
    u64,
    s64,
    f16,
    f32,
    f32_ftz,
    f64,
    bf16,
    tf32,
    tf32_ftz,
    b4,
    b4_padded,
    b6_padded
  };

  // Some bytes of a box that lie side by side, both in the tensor and in shared memory.
  struct Run {
    u32 offset;  // In shared memory, before the swizzle.
    u32 bytes;   // 16 or fewer.
    u32 inside;  // How many of them lie in the tensor.
    u64 address;
  };

  u64 address;
  u64 scribbled;               // Zero. CUTLASS clears a bit here.
  std::array<u64, 4> strides;  // In bytes, from the second dimension on.
  std::array<u32, 5> extents;
  std::array<u32, 5> box;
  std::array<u8, 5> steps;
  u8 last_dimension;
  Element element;
  u8 interleave;
  u8 swizzle_mode;  // None, or lines of 32, 64 or 128 bytes.
  u8 atomicity;     // Atoms of 16 bytes, of 32, of 32 with a flip, or of 64.
  u8 fills_nan;
  std::array<u8, 29> unused;

  [[nodiscard]] u32 element_bits() const;
  [[nodiscard]] u32 swizzled(u32 shared_address) const {
    return swizzle(shared_address, 16U << swizzle_mode, atomicity == 0 ? 16 : atomicity == 1 ? 32 : 64);
  }

  // From 128 bytes in this layout, or in the hardware's own. Throws Stop.
  static TensorMap read(const std::byte* bytes);
  // By its first 16 bytes.
  static bool has_hardware_layout(const std::byte* bytes);

  // What makes it illegal, by the rules of cuTensorMapEncodeTiled. Empty if nothing does.
  [[nodiscard]] std::string find_fault() const;
  // The box whose corner is at `corner`. Throws Stop.
  [[nodiscard]] std::vector<Run> runs(const std::array<i32, 5>& corner) const;

 private:
  [[nodiscard]] bool is_padded() const { return element >= Element::b4_padded; }
  // Of a line of the box in shared memory.
  [[nodiscard]] u32 line_bytes() const { return is_padded() ? box[0] : box[0] * element_bits() / 8; }
};
static_assert(sizeof(TensorMap) == 128);

// Stands in for the driver's cuTensorMapEncodeTiled, with its arguments and its results.
int encode_tensor_map(void* map, int type, u32 rank, void* address, const u64* extents, const u64* strides,
                      const u32* box, const u32* steps, int interleave, int swizzle, int l2_promotion, int fill);

}  // namespace tilefuzz::emu::ptx
