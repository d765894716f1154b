#include "harness/device/gpu_driver.h"

#include <fmt/format.h>

#include "base/errors.h"
#include "base/shared_library.h"

namespace tilefuzz {
namespace {

#define TILEFUZZ_OWN_MEMBER(name, result, ...) \
  result (*name)(__VA_ARGS__) = nullptr;  // NOLINT(bugprone-macro-parentheses)
#define TILEFUZZ_BIND_OWN(name, ...) library.bind(name, #name);

class CudaDriver final : public GpuDriver {
 public:
  CudaDriver() {
    const SharedLibrary library = SharedLibrary::require({"libcuda.so.1"});
#define TILEFUZZ_BIND(member, cuda, ...) library.bind(member, #cuda);
    TILEFUZZ_GPU_FUNCTIONS(TILEFUZZ_BIND)
#undef TILEFUZZ_BIND
    TILEFUZZ_CUDA_FUNCTIONS(TILEFUZZ_BIND_OWN)
    vendor = "CUDA";
    path = library.path();
    arguments_end = gpu::kCudaArgumentsEnd;
  }

  [[nodiscard]] std::string version() const override {
    int number = 0;
    check(driver_version(&number), "reading its version");
    return fmt::format("{}.{}", number / 1000, number % 1000 / 10);
  }

  void describe(DeviceSpec& spec) const override {
    const int device = handle_of(spec.index);
    std::array<char, 256> name{};
    int major = 0;
    int minor = 0;
    check(cuDeviceGetName(name.data(), static_cast<int>(name.size()), device), "reading a GPU's name");
    check(cuDeviceGetAttribute(&major, gpu::kCudaComputeMajor, device), "reading a GPU's architecture");
    check(cuDeviceGetAttribute(&minor, gpu::kCudaComputeMinor, device), "reading a GPU's architecture");
    check(cuDeviceGetAttribute(&spec.multiprocessors, gpu::kCudaMultiprocessors, device), "counting multiprocessors");
    check(cuDeviceGetAttribute(&spec.compute_mode, gpu::kCudaComputeMode, device), "reading its compute mode");
    check(total_memory(&spec.memory_bytes, device), "reading the size of its memory");
    spec.model = name.data();
    spec.arch = nvidia_arch(major, minor);
  }

  // The primary context, which libraries on the runtime API share.
  void make_current(int index) const override {
    void* context = nullptr;
    check(cuDevicePrimaryCtxRetain(&context, handle_of(index)), "making a context");
    check(cuCtxSetCurrent(context), "making a context current");
  }

  [[nodiscard]] std::string error_name(int error) const override {
    const char* name = nullptr;
    return cuGetErrorName(error, &name) == 0 ? name : fmt::format("CUDA error {}", error);
  }

  [[nodiscard]] int allow_shared_bytes(void* function, uint32_t bytes) const override {
    return cuFuncSetAttribute(function, gpu::kCudaMaxDynamicShared, static_cast<int>(bytes));
  }

  [[nodiscard]] int launch_with(void* function, const tf_launch& launch, const Schedule& options,
                                void** extra) const override {
    const std::array<gpu::LaunchAttribute, 2> attributes{
        {{.id = gpu::kStreamSerialization, .value = {options.overlaps_previous}},
         {.id = gpu::kClusterDimension, .value = options.cluster}}};
    const gpu::LaunchConfig config{.grid = std::to_array(launch.grid),
                                   .block = std::to_array(launch.block),
                                   .shared_bytes = launch.shared_bytes,
                                   .attributes = attributes.data(),
                                   .attribute_count = options.cluster[0] != 0 ? 2U : 1U};
    const int error = cuFuncSetAttribute(function, gpu::kCudaLargeClusters, 1);
    return error != 0 ? error : cuLaunchKernelEx(&config, function, nullptr, extra);
  }

  [[nodiscard]] uint64_t share(std::span<std::byte> bytes) const override {
    gpu::Address address = 0;
    if (cuMemHostRegister_v2(bytes.data(), bytes.size(), gpu::kCudaMapToDevice) != 0) return 0;
    return cuMemHostGetDevicePointer_v2(&address, bytes.data(), 0) == 0 ? address : 0;
  }

 private:
  [[nodiscard]] int handle_of(int index) const {
    int device = 0;
    check(cuDeviceGet(&device, index), "finding a GPU");
    return device;
  }

  TILEFUZZ_CUDA_FUNCTIONS(TILEFUZZ_OWN_MEMBER)
};

class HipDriver final : public GpuDriver {
 public:
  HipDriver() {
    const SharedLibrary library = SharedLibrary::require({"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so"});
#define TILEFUZZ_BIND(member, cuda, hip, ...) library.bind(member, #hip);
    TILEFUZZ_GPU_FUNCTIONS(TILEFUZZ_BIND)
#undef TILEFUZZ_BIND
    TILEFUZZ_HIP_FUNCTIONS(TILEFUZZ_BIND_OWN)
    vendor = "HIP";
    path = library.path();
    arguments_end = gpu::kHipArgumentsEnd;
  }

  [[nodiscard]] std::string version() const override {
    int number = 0;
    check(driver_version(&number), "reading its version");
    return fmt::format("{}.{}", number / 10'000'000, number / 100'000 % 100);
  }

  void describe(DeviceSpec& spec) const override {
    gpu::HipProperties properties{};
    check(hipGetDevicePropertiesR0600(&properties, spec.index), "reading a GPU's properties");
    check(hipDeviceGetAttribute(&spec.multiprocessors, gpu::kHipMultiprocessors, spec.index),
          "counting multiprocessors");
    check(hipDeviceGetAttribute(&spec.compute_mode, gpu::kHipComputeMode, spec.index), "reading its compute mode");
    check(total_memory(&spec.memory_bytes, spec.index), "reading the size of its memory");
    spec.model = properties.name.data();
    const std::string target = properties.arch.data();  // gfx942:sramecc+:xnack-
    spec.arch = target.substr(0, target.find(':'));
  }

  void make_current(int index) const override { check(hipSetDevice(index), "choosing a GPU"); }
  [[nodiscard]] std::string error_name(int error) const override { return hipGetErrorName(error); }

 private:
  TILEFUZZ_HIP_FUNCTIONS(TILEFUZZ_OWN_MEMBER)
};

}  // namespace

void GpuDriver::check(int error, const char* doing) const {
  if (error != 0) throw CannotCheck(fmt::format("{} failed in {}: {}", vendor, doing, error_name(error)));
}

void* GpuDriver::find_symbol(const std::string& name) const {
  return SharedLibrary::require({path}).find_symbol(name.c_str());
}

// With no GPU, HIP's init fails with one error and its count with another.
int GpuDriver::count_devices() const {
  const int started = init(0);
  int count = 0;
  const int counted = device_count(&count);
  if (started == gpu::kErrorNoDevice || counted == gpu::kErrorNoDevice) return 0;
  check(started, "starting");
  check(counted, "counting GPUs");
  return count;
}

const GpuDriver& cuda_driver() {
  static const CudaDriver kDriver;
  return kDriver;
}

const GpuDriver& hip_driver() {
  static const HipDriver kDriver;
  return kDriver;
}

}  // namespace tilefuzz
