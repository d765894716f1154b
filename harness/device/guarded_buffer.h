// One buffer of a case on a device, with the guard bytes beside it.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "emulator/runtime/device_types.h"
#include "harness/model/result.h"
#include "reference/inputs/v2/bytes.h"
#include "reference/problem/packing.h"

namespace tilefuzz {

struct GuardedBuffer {
  static constexpr uint64_t kGuard = 4096;

  std::string name;
  std::span<const std::byte> bytes;     // What it starts with.
  Spread spread;                        // A workspace holds no bytes, and is all one gap.
  std::optional<v2::Tensor> generated;  // Then the device makes its bytes.
  std::byte gap_value{};
  bool writable = false;
  std::span<std::byte> result;  // Where `bytes` go afterwards, if they are wanted.

  uint64_t slack = 0;  // Bytes after its end that a kernel may write, and that nobody reads.
  uint64_t address = 0;
  uint64_t front = 0;  // Guard bytes. There are fewer than kGuard beside an unmapped page.
  uint64_t back = 0;

  [[nodiscard]] uint64_t size() const { return generated ? generated->bytes : spread.span_of(bytes.size()); }
  [[nodiscard]] BufferUse use() const {
    if (!writable) return BufferUse::input;
    return result.empty() && !generated ? BufferUse::scratch : BufferUse::output;
  }
  [[nodiscard]] std::byte guard() const { return writable ? kCanary : kPoison; }
  // The finding, where a byte has changed that should not have.
  [[nodiscard]] Result stray_write(int64_t offset) const;
};

}  // namespace tilefuzz
