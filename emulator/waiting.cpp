#include "emulator/waiting.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace tilefuzz::emu {

uint64_t digest_of(std::span<const std::byte> bytes, uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace tilefuzz::emu
