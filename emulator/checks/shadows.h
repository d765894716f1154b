// The accesses that each dword of global memory remembers.
#pragma once

#include <cstdlib>
#include <map>
#include <memory>

#include "emulator/memory.h"
#include "emulator/pages.h"

namespace tilefuzz::emu {

// An event, above four bits for the bytes that it covered. Zero for none.
using Stamp = uint32_t;

constexpr Stamp stamp_of(uint32_t event, uint32_t bytes) { return bytes == 0 ? 0 : event << 4 | bytes; }
constexpr uint32_t event_of(Stamp stamp) { return stamp >> 4; }
constexpr uint32_t bytes_in(Stamp stamp) { return stamp & 0xf; }

struct Stamps {
  Stamp last;
  Stamp older;
};

// Stamps for each dword of a buffer, made when first asked for. Untouched pages cost nothing.
class LazyStamps {
 public:
  [[nodiscard]] Stamps* find() const { return stamps_; }
  Stamps* of(const Memory::Buffer& buffer) { return stamps_ != nullptr ? stamps_ : allocate(buffer); }

 private:
  struct Free {
    void operator()(Stamps* stamps) const { std::free(stamps); }
  };

  Stamps* allocate(const Memory::Buffer& buffer);

  Stamps* stamps_ = nullptr;
  std::unique_ptr<Stamps, Free> small_;
  Pages huge_;
};

struct Shadow {
  LazyStamps writes;
  LazyStamps reads;
};

// By the buffer's region.
using Shadows = std::map<uint64_t, Shadow>;

}  // namespace tilefuzz::emu
