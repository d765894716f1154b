#include "emulator/ptx/descriptor.h"

#include <fmt/format.h>

#include <cstring>

#include "emulator/ptx/tensor_map.h"
#include "reference/problem/format.h"

namespace tilefuzz::emu::ptx {
namespace {

u32 address_field(u64 bits, int first) { return (bits >> first & 0x3fff) << 4; }

// Gives each element of 16 bytes to a line of its own.
template <size_t kSize>
void spread_chunk(const std::byte* chunk, std::byte* to, size_t line_bytes) {
  for (size_t i = 0; i < 16 / kSize; ++i) std::memcpy(to + i * line_bytes, chunk + i * kSize, kSize);
}

}  // namespace

Descriptor::Descriptor(u64 bits)
    : start_(address_field(bits, 0)),
      leading_(address_field(bits, 16)),
      stride_(address_field(bits, 32)),
      base_((bits >> 49 & 7) << 7) {
  if (bits >> 62 != 0) swizzle_bytes_ = 256 >> (bits >> 62);
}

Descriptor Descriptor::of_wgmma(u64 bits) { return Descriptor(bits); }

Descriptor Descriptor::of_tcgen05(u64 bits, const Gpu& gpu) {
  const auto reject = [&](const char* why) {
    illegal(fmt::format("the shared-memory descriptor {:#018x} {}", bits, why));
  };
  const u64 mode = bits >> 61;
  if ((bits >> 46 & 7) != 1) reject("does not hold 1 in bits 46 to 48");
  if ((bits >> 52 & 1) != 0 && gpu.has(Feature::tcgen05_k96))
    unsupported("descriptors with an absolute leading address");
  if ((bits >> 52 & 1) != 0) reject("has an absolute leading address, which only sm_103a takes");
  if (mode % 2 == 1 && mode != 1) reject("names no swizzle");
  Descriptor descriptor = of_wgmma(bits);
  if (mode == 1) {
    descriptor.swizzle_bytes_ = 128;
    descriptor.atom_bytes_ = 32;
  }
  return descriptor;
}

u32 Descriptor::k_major_offset(u32 i, u32 y) const {
  return i / 8 * stride_ + i % 8 * swizzle_bytes_ + (swizzle_bytes_ == 16 ? y / 16 * leading_ : y);
}

u32 Descriptor::mn_major_offset(u32 x, u32 k) const {
  const int row_bits = atom_bytes_ == 32 ? 2 : 3;
  const bool is_swizzled = swizzle_bytes_ != 16;
  const u32 along =
      (x >> std::countr_zero(swizzle_bytes_)) * (is_swizzled ? leading_ : stride_) + (x & (swizzle_bytes_ - 1));
  return along + (k & ((1U << row_bits) - 1)) * swizzle_bytes_ + (k >> row_bits) * (is_swizzled ? stride_ : leading_);
}

void Descriptor::read(SharedMemory& shared, u32 rank, const Elements& e, u32 first, std::span<std::byte> out,
                      u32 line_bytes) const {
  if (e.is_k_major && atom_bytes_ == 32) unsupported("a K-major operand whose swizzle has atoms of 32 bytes");
  if (!e.is_k_major && (atom_bytes_ == 32) != (e.bytes == 4)) {
    illegal("an MN-major operand has a swizzle with atoms of 32 bytes if it is of tf32, and only then");
  }
  std::array<std::byte, 16> widened{};
  const SharedMemory::Accesses accesses(shared, Access::read);
  const auto chunk_at = [&](u32 offset) __attribute__((always_inline)) {
    const u32 address = swizzle(((start_ + offset) & 0x3ffff) - base_, swizzle_bytes_, atom_bytes_) + base_;
    if (e.padded_bits == 0) return accesses.read(in_rank(rank, address), 16, -1);
    const std::byte* bytes = shared.read(in_rank(rank, address), 2 * e.padded_bits, -1);
    for (int i = 0; i < 16; ++i)
      widened[i] = static_cast<std::byte>(load_code(bytes, i, static_cast<int>(e.padded_bits)));
    return static_cast<const std::byte*>(widened.data());
  };

  const u32 lines = out.size() / line_bytes;
  if (e.is_k_major) {
    for (u32 i = 0; i < lines; ++i) {
      for (u32 y = 0; y < line_bytes; y += 16)
        std::memcpy(&out[i * line_bytes + y], chunk_at(k_major_offset(first + i, y)), 16);
    }
    return;
  }
  const u32 per_chunk = 16 / e.bytes;
  const auto spread = e.bytes == 1 ? spread_chunk<1> : e.bytes == 2 ? spread_chunk<2> : spread_chunk<4>;
  for (u32 k = 0; k < line_bytes / e.bytes; ++k) {
    for (u32 i = 0; i < lines; i += per_chunk) {
      const std::byte* chunk = chunk_at(mn_major_offset((first + i) * e.bytes, k));
      spread(chunk, &out[i * line_bytes + k * e.bytes], line_bytes);
    }
  }
}

}  // namespace tilefuzz::emu::ptx
