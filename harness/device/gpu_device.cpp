// Everything runs on the default stream, which orders it with whatever stream a library makes without asking otherwise.
#include <fmt/format.h>

#include <bit>
#include <map>

#include "base/errors.h"
#include "harness/device/gpu_driver.h"
#include "harness/device/launch_spy.h"

namespace tilefuzz {
namespace {

struct GpuModule final : Device::Module {
  explicit GpuModule(const GpuDriver& driver) : driver(driver) {}
  ~GpuModule() override {
    if (handle != nullptr) driver.unload_module(handle);
  }

  const GpuDriver& driver;
  void* handle = nullptr;
};

class GpuDevice final : public Device {
 public:
  GpuDevice(const GpuDriver& driver, int index, bool has_cupti)
      : driver_(driver),
        may_start_spy_(has_cupti),
        properties_{.type = gpu::kPinnedAllocation, .location = {.type = gpu::kDeviceLocation, .id = index}} {
    driver_.make_current(index);
    driver_.check(driver_.granularity(&page_, &properties_, gpu::kMinimumGranularity), "reading its page size");
  }

  // A slot that is kept grows by doubling. The page on each side is reserved too, so nothing else is mapped there.
  AddressRange map_slot(int slot, uint64_t bytes) override {
    Slot& s = slots_[slot];
    if (s.range.size >= std::max<uint64_t>(bytes, 1)) return s.range;
    unmap(s);
    const uint64_t pages = (bytes + page_) / page_;
    const uint64_t size = (bytes > kMostKeptBytes ? pages : std::bit_ceil(pages)) * page_;
    const int error = driver_.create(&s.allocation, size, &properties_, 0);
    if (error == gpu::kErrorOutOfMemory && size > kMostKeptBytes)
      throw CaseEnded(Status::unrunnable, "the GPU has no room for a buffer of gigabytes");
    driver_.check(error, "allocating memory");
    gpu::Address reserved = 0;
    driver_.check(driver_.reserve(&reserved, size + 2 * page_, page_, 0, 0), "reserving addresses");
    s.range = {.address = reserved + page_, .size = size};
    const gpu::AccessDescription access{.location = properties_.location, .flags = gpu::kReadWrite};
    driver_.check(driver_.map(s.range.address, size, 0, s.allocation, 0), "mapping memory");
    driver_.check(driver_.set_access(s.range.address, size, &access, 1), "opening memory to the GPU");
    return s.range;
  }

  void release_buffers() override {
    for (auto& [number, slot] : slots_) {
      if (slot.range.size > kMostKeptBytes) unmap(slot);
    }
  }

  uint64_t share(std::span<std::byte> bytes) override { return driver_.share(bytes); }

  // Pinned memory makes a copy asynchronous. Pinning is slow, and gains little on a large one.
  HostMemory allocate_host(uint64_t bytes) override {
    constexpr uint64_t kMostPinned = uint64_t{16} << 20;
    void* memory = nullptr;
    if (bytes > kMostPinned || driver_.allocate_host(&memory, bytes, 0) != 0) return Device::allocate_host(bytes);
    return {static_cast<std::byte*>(memory), [free = driver_.free_host](std::byte* pinned) { free(pinned); }};
  }

  void upload(uint64_t address, std::span<const std::byte> bytes) override {
    if (!bytes.empty()) driver_.check(driver_.upload(address, bytes.data(), bytes.size(), nullptr), "an upload");
  }
  void download(uint64_t address, std::span<std::byte> bytes) override {
    const int error = bytes.empty() ? 0 : driver_.download(bytes.data(), address, bytes.size(), nullptr);
    if (error != 0) synchronize();  // The error may be a kernel's.
    driver_.check(error, "a download");
  }
  void fill(AddressRange range, std::byte value) override {
    if (range.size != 0)
      driver_.check(driver_.fill(range.address, static_cast<unsigned char>(value), range.size, nullptr),
                    "filling memory");
  }

  std::unique_ptr<Module> load(const std::string& image, const std::string& ptx) override {
    auto module = std::make_unique<GpuModule>(driver_);
    int error = driver_.load_module(&module->handle, image.c_str());
    if (error == gpu::kErrorNoBinary && !ptx.empty()) error = driver_.load_module(&module->handle, ptx.c_str());
    if (error != 0)
      throw CaseEnded(Status::unrunnable, "the driver cannot load the code: " + driver_.error_name(error));
    return module;
  }

  void launch(Module& module, const tf_launch& launch, const Schedule& schedule) override {
    void* function = nullptr;
    int error = driver_.get_function(&function, static_cast<GpuModule&>(module).handle, launch.kernel);
    if (error == gpu::kErrorNotFound) throw BadInput(fmt::format("its code has no kernel named {}", launch.kernel));
    if (error == 0 && launch.shared_bytes > 0) error = driver_.allow_shared_bytes(function, launch.shared_bytes);

    size_t size = launch.argument_bytes;
    std::array<uintptr_t, 5> extra{gpu::kArgumentBuffer, reinterpret_cast<uintptr_t>(launch.arguments),
                                   gpu::kArgumentBufferSize, reinterpret_cast<uintptr_t>(&size), driver_.arguments_end};
    emu::Coverage* log = spy_ != nullptr ? spy_->log_to(nullptr) : nullptr;
    if (error == 0 && schedule.has_launch_options()) {
      error = driver_.launch_with(function, launch, schedule, reinterpret_cast<void**>(extra.data()));
    } else if (error == 0) {
      error = driver_.launch(function, launch.grid[0], launch.grid[1], launch.grid[2], launch.block[0], launch.block[1],
                             launch.block[2], launch.shared_bytes, nullptr, nullptr,
                             reinterpret_cast<void**>(extra.data()));
    }
    if (log != nullptr) spy_->log_to(log);
    if (error == 0) return;
    synchronize();  // The error may be that of an earlier launch.
    blame_machine(error);
    throw CaseEnded(Result::failure(
        Kind::crash, fmt::format("{} cannot be launched: {}", launch.kernel, driver_.error_name(error))));
  }

  void synchronize() override {
    const int error = driver_.synchronize();
    if (error == 0) return;
    has_faulted_ = true;
    blame_machine(error);
    Kind kind = Kind::crash;
    if (error == gpu::kErrorIllegalAddress) kind = Kind::out_of_bounds;
    if (error == gpu::kCudaErrorIllegalInstruction) kind = Kind::illegal_instruction;
    throw CaseEnded(Result::failure(kind, "the GPU faulted: " + driver_.error_name(error)));
  }

  void log_coverage(emu::Coverage* coverage) override {
    if (coverage != nullptr && std::exchange(may_start_spy_, false)) spy_ = LaunchSpy::start();
    if (spy_ != nullptr) spy_->log_to(coverage);
  }

  void* find_symbol(const std::string& name) override { return driver_.find_symbol(name); }

  [[nodiscard]] bool has_faulted() const override { return has_faulted_; }

 private:
  struct Slot {
    AddressRange range{};
    gpu::Allocation allocation = 0;
  };

  static constexpr uint64_t kMostKeptBytes = uint64_t{1} << 29;

  void unmap(Slot& slot) {
    if (slot.range.size == 0) return;
    synchronize();
    driver_.check(driver_.unmap(slot.range.address, slot.range.size), "unmapping memory");
    driver_.check(driver_.release(slot.allocation), "releasing memory");
    driver_.check(driver_.unreserve(slot.range.address - page_, slot.range.size + 2 * page_), "freeing addresses");
    slot = {};
  }

  // Errors that say nothing of the kernel.
  void blame_machine(int error) const {
    if (error == gpu::kErrorOutOfMemory || error == gpu::kErrorUncorrectable) driver_.check(error, "running a kernel");
  }

  const GpuDriver& driver_;
  bool may_start_spy_;
  LaunchSpy* spy_ = nullptr;
  gpu::AllocationProperties properties_;
  size_t page_ = 0;
  std::map<int, Slot> slots_;
  bool has_faulted_ = false;
};

}  // namespace

std::unique_ptr<Device> open_gpu(const GpuDriver& driver, const DeviceSpec& spec) {
  const bool has_cupti = spec.api == DeviceSpec::Api::cuda && spec.model != kShimModel;
  return std::make_unique<GpuDevice>(driver, spec.index, has_cupti);
}

}  // namespace tilefuzz
