// What the runtime shim for CUDA and HIP does, on the emulator. In an executor it shares the case's device and buffers.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <utility>

#include "emulator/runtime/emulated_gpu.h"
#include "emulator/stop.h"

namespace tilefuzz {

// Why a program that needs `what` cannot run on the emulator.
std::string not_in_shim(std::string_view what);

// What reports call a case that stopped for this reason: the kind of its finding, or "unrunnable".
std::string_view outcome_name(emu::Stop::Reason reason);

// Each function returns an error code that CUDA and HIP share. They are virtual, and throw nothing, because the
// shim is a library with its own copy of the emulator and of libstdc++.
class EmulatedRuntime {
 public:
  struct Launch {
    const void* image;  // A handle, or what image_at takes.
    const char* kernel;
    std::array<uint32_t, 3> grid, block, cluster;
    uint64_t shared_bytes;
    void* const* parameters;  // A pointer to each; or else null, and all of them in `buffer`.
    std::span<const std::byte> buffer;
    bool overlaps_previous;
    bool allows_large_clusters;
  };

  // Its allocations take the slots from `first_slot` on. `on_kernel` is told when one starts and ends.
  EmulatedRuntime(emu::EmulatedGpu& device, int first_slot, std::function<void(bool runs)> on_kernel = {})
      : device_(device), first_slot_(first_slot), on_kernel_(std::move(on_kernel)) {
    device.keep_slots_from(first_slot);
  }
  virtual ~EmulatedRuntime() = default;

  [[nodiscard]] const std::string& arch() const { return device_.arch(); }
  [[nodiscard]] const Gpu& row() const { return device_.row(); }
  // The first thing that went wrong. Every call fails until the next `begin`.
  [[nodiscard]] const std::optional<emu::Stop>& failure() const { return failure_; }
  // Says at once what it is. A library may abort on the error that it is then given.
  void on_failure(std::function<void(const emu::Stop&)> tell) { on_failure_ = std::move(tell); }
  void forget_failure() { failure_.reset(); }
  // Before each case, whose buffers have replaced all others.
  void begin(const Schedule& schedule);
  // Whether this case was the first to ask for the count of multiprocessors. It should then be run again.
  [[nodiscard]] bool take_first_query() { return !std::exchange(has_been_asked_, is_asked_) && is_asked_; }

  // A library may keep the first answer for good, and a case must not depend on which one ran first. So the first case
  // to ask is told a fixed count. Only a library that asks again gets each case's own.
  virtual int count_multiprocessors() noexcept;

  [[nodiscard]] virtual int status() const noexcept;
  virtual int fail(const emu::Stop& stop) noexcept;
  virtual int lack(const char* what) noexcept;

  // What is reserved can be used once a part of it is mapped. Unmapping releases the whole.
  virtual int reserve(uint64_t* address, uint64_t bytes) noexcept;
  virtual int map(AddressRange range) noexcept;
  virtual int release(uint64_t address) noexcept;
  // Opens the host's own memory to kernels, and finds its address for them.
  virtual int share(std::span<std::byte> bytes) noexcept;
  virtual int find_shared(uint64_t* address, const std::byte* host) noexcept;
  // The same for a tensor's memory, which may take any free slot. Reports call it `name`.
  virtual int lend(uint64_t* address, std::span<std::byte> bytes, const char* name) noexcept;
  virtual void rename(uint64_t address, const char* name) noexcept;
  // Where the host can read and write what lies at a device's address.
  virtual std::byte* host_address(uint64_t address) noexcept;
  // Either side may be the host's.
  virtual int copy(void* to, const void* from, uint64_t bytes) noexcept;
  virtual int fill(AddressRange range, int value) noexcept;

  // A module is known by `handle`. A handle that was never loaded is its own image.
  virtual int load(const void* handle, const void* image) noexcept;
  virtual void unload(const void* image) noexcept;
  virtual int find_kernel(const void* image, const char* kernel) noexcept;
  virtual int describe_kernel(emu::KernelLimits* limits, const void* image, const char* kernel) noexcept;
  virtual int launch(const Launch& launch) noexcept;

 private:
  struct Allocation {
    AddressRange reserved;
    AddressRange mapped;
    const std::byte* shared = nullptr;
    std::string name = "an allocation of the host code";
  };

  int attempt(const std::function<int()>& work) noexcept;
  std::optional<int> take_slot();
  emu::Executable& module_at(const void* image);

  emu::EmulatedGpu& device_;
  int first_slot_;
  std::function<void(bool)> on_kernel_;
  std::function<void(const emu::Stop&)> on_failure_;
  Schedule schedule_{.seed = 1, .instruction_budget = int64_t{1} << 33};
  bool is_asked_ = false;
  bool has_been_asked_ = false;  // In an earlier case.
  std::optional<emu::Stop> failure_;
  std::map<int, Allocation> allocations_;  // By slot.
  int last_slot_ = -1;
  std::map<const void*, std::unique_ptr<emu::Executable>> modules_;
};

}  // namespace tilefuzz
