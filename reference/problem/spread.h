// A tensor may span gigabytes on the device and hold little. The host keeps its lines alone, and on the device each is
// followed by a gap, which is neither copied nor checked.
#pragma once

#include <cstdint>
#include <optional>

namespace tilefuzz {

struct Spread {
  uint64_t lines = 0;  // Zero where the device holds just what the host does.
  uint64_t line_bits = 0;
  uint64_t gap_bytes = 0;

  [[nodiscard]] uint64_t span_of(uint64_t held_bytes) const { return held_bytes + lines * gap_bytes; }

  // Calls body(offset on the host, offset on the device, size) for each run of bytes that is whole on both. The `size`
  // bytes may begin with `front` that lie before the first line, and end with some after the last gap.
  template <class Body>
  void for_each_piece(uint64_t size, uint64_t front, const Body& body) const {
    uint64_t begin = 0;
    for (uint64_t line = 0; line <= lines; ++line) {
      const uint64_t end = line == lines ? size : front + (line + 1) * line_bits / 8;
      body(begin, begin + line * gap_bytes, end - begin);
      begin = end;
    }
  }

  [[nodiscard]] uint64_t to_device(uint64_t held) const {
    return lines == 0 ? held : held + (8 * held + 7) / line_bits * gap_bytes;
  }

  // Nothing for an offset in a gap.
  [[nodiscard]] std::optional<uint64_t> to_host(uint64_t offset) const {
    if (lines == 0) return offset;
    const uint64_t line = (8 * offset + 7) / (line_bits + 8 * gap_bytes);
    const uint64_t held = offset - line * gap_bytes;
    return held < (line + 1) * line_bits / 8 ? std::optional(held) : std::nullopt;
  }
};

}  // namespace tilefuzz
