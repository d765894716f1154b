// Puts integers and their scales into ggml's blocks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "kernels/wmma_mmq/device/blocks.h"

namespace tilefuzz::kernels {

static_assert(sizeof(mmq::BlockQ8) == 34 && sizeof(mmq::BlockQ4) == 18);

// `values` are i8, and `scales` f16, one for each 32.
inline std::vector<mmq::BlockQ8> to_q8_0(const void* values, const void* scales, size_t blocks) {
  std::vector<mmq::BlockQ8> packed(blocks);
  for (size_t i = 0; i < blocks; ++i) {
    std::memcpy(&packed[i].scale, static_cast<const uint8_t*>(scales) + 2 * i, 2);
    std::memcpy(packed[i].quants, static_cast<const uint8_t*>(values) + mmq::kBlock * i, mmq::kBlock);
  }
  return packed;
}

// `values` are i4, two to a byte with the first lowest.
inline std::vector<mmq::BlockQ4> to_q4_0(const void* values, const void* scales, size_t blocks) {
  constexpr size_t kHalf = mmq::kBlock / 2;
  std::vector<mmq::BlockQ4> packed(blocks);
  for (size_t i = 0; i < blocks; ++i) {
    const uint8_t* pairs = static_cast<const uint8_t*>(values) + kHalf * i;
    const auto plus_8 = [&](size_t k) { return (pairs[k / 2] >> k % 2 * 4 & 15) ^ 8; };
    std::memcpy(&packed[i].scale, static_cast<const uint8_t*>(scales) + 2 * i, 2);
    for (size_t k = 0; k < kHalf; ++k) packed[i].quants[k] = static_cast<uint8_t>(plus_8(k) | plus_8(k + kHalf) << 4);
  }
  return packed;
}

}  // namespace tilefuzz::kernels
