// Staging an operand, 16 bytes at a time.
#pragma once

#include "arguments.h"

namespace tiled {

using Element = ELEMENT_TYPE;
constexpr int kChunk = 16 / sizeof(Element);

// Copies `count` elements that lie `stride` apart, and fills the rest of the chunk with zeros.
DEVICE void copy_chunk(Element* to, const Element* from, Index stride, int count) {
  if (count == kChunk && stride == 1 && reinterpret_cast<Index>(from) % 16 == 0) {
    copy_16_bytes(to, from);
  } else {
    clear_16_bytes(to);
#pragma unroll 8  // So that the loads wait for memory together.
    for (int i = 0; i < count; ++i) to[i] = from[i * stride];
  }
}

}  // namespace tiled
