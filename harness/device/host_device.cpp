// The host's own memory as a device, so that a library target that computes on the CPU runs with no GPU.
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <map>

#include "base/errors.h"
#include "base/files.h"
#include "emulator/pages.h"
#include "harness/device/device.h"

namespace tilefuzz {
namespace {

std::byte* at(uint64_t address) { return reinterpret_cast<std::byte*>(address); }  // NOLINT(performance-no-int-to-ptr)

class HostDevice final : public Device {
 public:
  AddressRange map_slot(int slot, uint64_t bytes) override {
    constexpr uint64_t kGap = 1 << 16;
    AddressRange& range = slots_[slot];
    if (range.size > bytes) return range;
    if (range.size != 0) munmap(at(range.address - kGap), range.size + 2 * kGap);
    range.size = std::bit_ceil(bytes + kGap);
    void* whole = mmap(nullptr, range.size + 2 * kGap, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    range.address = reinterpret_cast<uint64_t>(whole) + kGap;
    if (whole == MAP_FAILED || mprotect(at(range.address), range.size, PROT_READ | PROT_WRITE) != 0)
      throw_errno("cannot map a buffer");
    madvise(at(range.address), range.size, MADV_NOHUGEPAGE);
    return range;
  }

  void upload(uint64_t address, std::span<const std::byte> bytes) override { std::ranges::copy(bytes, at(address)); }
  void download(uint64_t address, std::span<std::byte> bytes) override {
    std::copy_n(at(address), bytes.size(), bytes.begin());
  }
  void fill(AddressRange range, std::byte value) override { emu::fill_lazily({at(range.address), range.size}, value); }

  std::unique_ptr<Module> load(const std::string& /*image*/, const std::string& /*ptx*/) override {
    throw BadInput("it gives device code, and the architecture cpu is for library targets");
  }
  void launch(Module& /*module*/, const tf_launch& /*launch*/, const Schedule& /*schedule*/) override {
  }  // Nothing loads.
  void synchronize() override {}

 private:
  std::map<int, AddressRange> slots_;
};

}  // namespace

std::unique_ptr<Device> open_host_device() { return std::make_unique<HostDevice>(); }

}  // namespace tilefuzz
