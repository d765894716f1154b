#include "emulator/checks/shadows.h"

#include "emulator/stop.h"

namespace tilefuzz::emu {

// calloc is the quicker, but gives no more than the machine has.
Stamps* LazyStamps::allocate(const Memory::Buffer& buffer) {
  const uint64_t dwords = buffer.size / 4 + 1;
  if (buffer.size > uint64_t{1} << 26) {
    huge_ = Pages(dwords * sizeof(Stamps));
    return stamps_ = reinterpret_cast<Stamps*>(huge_.data());
  }
  small_.reset(static_cast<Stamps*>(std::calloc(dwords, sizeof(Stamps))));
  if (!small_) unsupported("the memory to follow the accesses to " + buffer.name);
  return stamps_ = small_.get();
}

}  // namespace tilefuzz::emu
