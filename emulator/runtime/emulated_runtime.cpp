#include "emulator/runtime/emulated_runtime.h"

#include <fmt/format.h>

#include <cstring>

#include "base/gpu_api.h"
#include "emulator/pages.h"
#include "emulator/runtime/fat_binary.h"

namespace tilefuzz {
namespace {

using emu::Access;
using emu::EmulatedGpu;
using emu::Stop;
using Reason = Stop::Reason;

}  // namespace

std::string not_in_shim(std::string_view what) {
  return fmt::format("the runtime shim for CUDA and HIP lacks {}", what);
}

std::string_view outcome_name(Reason reason) {
  switch (reason) {
    case Reason::out_of_bounds: return "out-of-bounds";
    case Reason::race: return "race";
    case Reason::uninitialized: return "uninitialized";
    case Reason::illegal_instruction: return "illegal-instruction";
    case Reason::hang: return "hang";
    case Reason::trap:
    case Reason::bad_call:
    case Reason::bad_launch: return "crash";
    case Reason::unsupported: break;
  }
  return "unrunnable";
}

void EmulatedRuntime::begin(const Schedule& schedule) {
  schedule_ = schedule;
  failure_.reset();
  for (const auto& [slot, allocation] : allocations_)
    device_.confine(allocation.name, allocation.mapped, BufferUse::output);
}

int EmulatedRuntime::count_multiprocessors() noexcept {
  const int count = has_been_asked_ ? schedule_.sm_count : Schedule{}.sm_count;
  is_asked_ = true;
  device_.set_multiprocessors(count);
  return count;
}

int EmulatedRuntime::status() const noexcept {
  if (!failure_) return 0;
  if (failure_->reason == Reason::unsupported) return gpu::kErrorNotSupported;
  return failure_->reason == Reason::out_of_bounds ? gpu::kErrorIllegalAddress : gpu::kErrorLaunchFailed;
}

int EmulatedRuntime::attempt(const std::function<int()>& work) noexcept {
  try {
    if (!failure_) return work();
  } catch (const Stop& stop) {
    // A wrong call proves nothing against the kernel.
    return fail(stop.reason == Reason::bad_call ? Stop(Reason::unsupported, stop.what()) : stop);
  } catch (const std::exception& error) {
    return fail(Stop(Reason::unsupported, error.what()));
  }
  return status();
}

int EmulatedRuntime::fail(const Stop& stop) noexcept {
  if (failure_) return status();
  failure_ = stop;
  if (on_failure_) on_failure_(stop);
  return status();
}

int EmulatedRuntime::lack(const char* what) noexcept {
  return attempt([&]() -> int { throw Stop(Reason::unsupported, not_in_shim(what)); });
}

// Slots take turns, so that a freed buffer's addresses stay unused for a while.
std::optional<int> EmulatedRuntime::take_slot() {
  const int slots = EmulatedGpu::kSlots - first_slot_;
  if (std::ssize(allocations_) == slots) return std::nullopt;
  do {
    last_slot_ = (last_slot_ + 1) % slots;
  } while (allocations_.contains(first_slot_ + last_slot_));
  return first_slot_ + last_slot_;
}

int EmulatedRuntime::reserve(uint64_t* address, uint64_t bytes) noexcept {
  return attempt([&] {
    constexpr uint64_t kLargest = uint64_t{1} << 35;
    if (bytes > kLargest) return gpu::kErrorOutOfMemory;
    const std::optional<int> slot = take_slot();
    if (!slot) return lack(fmt::format("room for more than {} allocations", allocations_.size()).c_str());
    *address = device_.map_slot(*slot, bytes).address;
    allocations_[*slot] = {.reserved = {.address = *address, .size = bytes},
                           .mapped = {.address = *address, .size = 0}};
    return 0;
  });
}

// A caller can do without, so most slots are left for allocations.
int EmulatedRuntime::share(std::span<std::byte> bytes) noexcept {
  constexpr int kMostShared = 7;
  const auto shared = std::ranges::count_if(allocations_, [](const auto& entry) { return entry.second.shared; });
  uint64_t address = 0;
  return shared < kMostShared ? lend(&address, bytes, Allocation{}.name.c_str()) : gpu::kErrorOutOfMemory;
}

int EmulatedRuntime::lend(uint64_t* address, std::span<std::byte> bytes, const char* name) noexcept {
  return attempt([&] {
    const std::optional<int> slot = take_slot();
    if (!slot) return gpu::kErrorOutOfMemory;
    const AddressRange range{.address = device_.borrow(*slot, bytes), .size = bytes.size()};
    allocations_[*slot] = {.reserved = range, .mapped = range, .shared = bytes.data(), .name = name};
    device_.confine(name, range, BufferUse::output);
    *address = range.address;
    return 0;
  });
}

void EmulatedRuntime::rename(uint64_t address, const char* name) noexcept {
  for (auto& [slot, allocation] : allocations_) {
    if (allocation.mapped.address != address) continue;
    allocation.name = name;
    device_.confine(name, allocation.mapped, BufferUse::output);
  }
}

std::byte* EmulatedRuntime::host_address(uint64_t address) noexcept {
  return EmulatedGpu::owns(address) ? device_.host(address) : nullptr;
}

int EmulatedRuntime::find_shared(uint64_t* address, const std::byte* host) noexcept {
  for (const auto& [slot, allocation] : allocations_) {
    const uintptr_t offset = reinterpret_cast<uintptr_t>(host) - reinterpret_cast<uintptr_t>(allocation.shared);
    if (allocation.shared == nullptr || offset >= allocation.mapped.size) continue;
    *address = allocation.mapped.address + offset;
    return status();
  }
  return gpu::kErrorInvalidValue;
}

int EmulatedRuntime::map(AddressRange range) noexcept {
  return attempt([&] {
    for (auto& [slot, allocation] : allocations_) {
      const uint64_t offset = range.address - allocation.reserved.address;
      if (offset > allocation.reserved.size || range.size > allocation.reserved.size - offset) continue;
      if (allocation.mapped.size != 0) return lack("a second mapping in one reserved range");
      allocation.mapped = range;
      device_.confine(allocation.name, range, BufferUse::output);
      // NaN shows a read of what was never written. Gigabytes of it would not fit the host.
      constexpr uint64_t kMostNan = uint64_t{1} << 28;
      emu::fill_lazily({device_.host(range.address), std::min(range.size, kMostNan)}, std::byte{0xff});
      return 0;
    }
    return gpu::kErrorInvalidValue;
  });
}

// It works after a failure too, or each failing case would leak.
int EmulatedRuntime::release(uint64_t address) noexcept {
  const auto found =
      std::ranges::find(allocations_, address, [](const auto& entry) { return entry.second.mapped.address; });
  if (found == allocations_.end()) return address == 0 ? status() : gpu::kErrorInvalidValue;
  device_.confine("a freed allocation", {.address = address, .size = 0}, BufferUse::input);
  allocations_.erase(found);
  return status();
}

int EmulatedRuntime::copy(void* to, const void* from, uint64_t bytes) noexcept {
  const auto reach = [&](const void* pointer, Access access) {
    const auto address = reinterpret_cast<uint64_t>(pointer);
    return EmulatedGpu::owns(address) ? device_.bytes_at({.address = address, .size = bytes}, access)
                                      : const_cast<void*>(pointer);
  };
  return attempt([&] {
    if (bytes > 0) std::memmove(reach(to, Access::write), reach(from, Access::read), bytes);
    return 0;
  });
}

int EmulatedRuntime::fill(AddressRange range, int value) noexcept {
  return attempt([&] {
    if (range.size > 0)
      emu::fill_lazily({device_.bytes_at(range, Access::write), range.size}, static_cast<std::byte>(value));
    return 0;
  });
}

emu::Executable& EmulatedRuntime::module_at(const void* image) {
  if (!modules_.contains(image)) {
    const Image found = image_at(image, arch());
    modules_.emplace(image, device_.load(found.code, found.ptx));
  }
  return *modules_.at(image);
}

int EmulatedRuntime::load(const void* handle, const void* image) noexcept {
  return attempt([&] {
    const Image found = image_at(image, arch());
    if (row().is_nvidia() && found.ptx.empty()) return gpu::kErrorNoBinary;
    modules_[handle] = device_.load(found.code, found.ptx);
    return 0;
  });
}

void EmulatedRuntime::unload(const void* image) noexcept { modules_.erase(image); }

int EmulatedRuntime::find_kernel(const void* image, const char* kernel) noexcept {
  return attempt([&] {
    emu::Executable& module = module_at(image);
    try {
      module.parameters(kernel);
    } catch (const Stop& stop) {
      if (stop.reason != Reason::bad_call) throw;
      return gpu::kErrorNotFound;
    }
    return 0;
  });
}

int EmulatedRuntime::describe_kernel(emu::KernelLimits* limits, const void* image, const char* kernel) noexcept {
  return attempt([&] {
    *limits = module_at(image).limits(kernel);
    return 0;
  });
}

int EmulatedRuntime::launch(const Launch& launch) noexcept {
  if (on_kernel_) on_kernel_(true);
  const int error = attempt([&] {
    emu::Executable& module = module_at(launch.image);
    std::vector<std::byte> arguments(launch.buffer.begin(), launch.buffer.end());
    if (void* const* parameter = launch.parameters; parameter != nullptr) {
      for (const auto& [offset, size] : module.parameters(launch.kernel)) {
        arguments.resize(std::max(arguments.size(), offset + size));
        std::memcpy(&arguments[offset], *parameter++, size);
      }
    }
    schedule_.cluster = launch.cluster;
    schedule_.overlaps_previous = launch.overlaps_previous;
    device_.launch(module,
                   {.kernel = launch.kernel,
                    .grid = launch.grid,
                    .block = launch.block,
                    .dynamic_shared_bytes = static_cast<uint32_t>(launch.shared_bytes),
                    .arguments = arguments,
                    .allows_large_clusters = launch.allows_large_clusters},
                   schedule_);
    return 0;
  });
  if (on_kernel_) on_kernel_(false);
  return error;
}

}  // namespace tilefuzz
