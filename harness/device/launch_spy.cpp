#include "harness/device/launch_spy.h"

#include <array>
#include <utility>

#include "base/shared_library.h"

namespace tilefuzz {
namespace {

// From cupti_callbacks.h and cupti_driver_cbid.h. Each function has a twin for per-thread default streams.
constexpr int kDriverDomain = 1;
constexpr int kOnEntry = 0;
constexpr std::array<uint32_t, 2> kLaunchKernel{307, 442};
constexpr std::array<uint32_t, 2> kLaunchKernelEx{652, 653};

// CUlaunchConfig begins so, and cuLaunchKernel's arguments go on so after the kernel.
struct LaunchExtents {
  std::array<uint32_t, 3> grid;
  std::array<uint32_t, 3> block;
};

}  // namespace

// The start of CUpti_CallbackData.
struct LaunchSpy::Call {
  int site;
  const char* function;
  const void* const* arguments;
  void* result;
  const char* kernel;
};

LaunchSpy* LaunchSpy::start() {
  const std::optional<SharedLibrary> cupti = SharedLibrary::find({"libcupti.so.13", "libcupti.so.12"});
  if (!cupti) return nullptr;
  int (*subscribe)(void** subscriber, decltype(&on_call) callback, void* spy) = nullptr;
  int (*enable)(uint32_t is_on, void* subscriber, int domain, uint32_t function) = nullptr;
  cupti->bind(subscribe, "cuptiSubscribe");
  cupti->bind(enable, "cuptiEnableCallback");

  static LaunchSpy spy;
  void* subscriber = nullptr;
  if (subscribe(&subscriber, on_call, &spy) != 0) return nullptr;
  for (const auto& functions : {kLaunchKernel, kLaunchKernelEx}) {
    for (const uint32_t function : functions) enable(1, subscriber, kDriverDomain, function);
  }
  return &spy;
}

emu::Coverage* LaunchSpy::log_to(emu::Coverage* coverage) {
  const std::scoped_lock lock(mutex_);
  return std::exchange(coverage_, coverage);
}

void LaunchSpy::on_call(void* spy, int /*domain*/, uint32_t function, const Call* call) {
  LaunchSpy& self = *static_cast<LaunchSpy*>(spy);
  const std::scoped_lock lock(self.mutex_);
  if (self.coverage_ == nullptr || call->site != kOnEntry || call->kernel == nullptr) return;
  const bool has_config = std::ranges::count(kLaunchKernelEx, function) > 0;
  const auto* extents = static_cast<const LaunchExtents*>(has_config ? call->arguments[0]
                                                                     : static_cast<const void*>(call->arguments + 1));
  if (extents != nullptr) self.coverage_->add_launch(call->kernel, extents->grid, extents->block);
}

}  // namespace tilefuzz
