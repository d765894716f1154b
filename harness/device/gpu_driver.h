// The CUDA driver or the HIP runtime. HIP mirrors CUDA's module and virtual memory calls, so one device serves both.
#pragma once

#include <string>

#include "base/gpu_api.h"
#include "harness/device/device.h"

namespace tilefuzz {

class GpuDriver {
 public:
  virtual ~GpuDriver() = default;

#define TILEFUZZ_MEMBER(member, cuda, hip, ...) \
  int (*member)(__VA_ARGS__) = nullptr;  // NOLINT(bugprone-macro-parentheses)
  TILEFUZZ_GPU_FUNCTIONS(TILEFUZZ_MEMBER)
#undef TILEFUZZ_MEMBER
  std::string vendor;
  std::string path;
  uintptr_t arguments_end = 0;

  // These throw CannotCheck.
  void check(int error, const char* doing) const;
  [[nodiscard]] int count_devices() const;
  [[nodiscard]] virtual std::string version() const = 0;
  // Fills in the architecture, the model and its multiprocessors.
  virtual void describe(DeviceSpec& spec) const = 0;
  virtual void make_current(int index) const = 0;

  // Null where the library has no such function.
  [[nodiscard]] void* find_symbol(const std::string& name) const;

  [[nodiscard]] virtual std::string error_name(int error) const = 0;
  [[nodiscard]] virtual int allow_shared_bytes(void* /*function*/, uint32_t /*bytes*/) const { return 0; }
  // In a cluster, or overlapping the last launch.
  [[nodiscard]] virtual int launch_with(void* /*function*/, const tf_launch& /*launch*/, const Schedule& /*options*/,
                                        void** /*extra*/) const {
    return gpu::kErrorNotSupported;
  }
  // As Device::share.
  [[nodiscard]] virtual uint64_t share(std::span<std::byte> /*bytes*/) const { return 0; }
};

// These throw CannotCheck where the library is missing.
const GpuDriver& cuda_driver();
const GpuDriver& hip_driver();

std::unique_ptr<Device> open_gpu(const GpuDriver& driver, const DeviceSpec& spec);

}  // namespace tilefuzz
