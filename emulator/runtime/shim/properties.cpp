// What the shim says of its GPU and of kernels: the row in the table of GPUs, but for the count of multiprocessors.
#include <fmt/format.h>

#include <cstring>

#include "emulator/runtime/shim/core.h"

using namespace tilefuzz;
using namespace tilefuzz::shim;

namespace {

constexpr uint64_t kMemoryBytes = uint64_t{8} << 30;
constexpr int kRegisters = 65536;

int count_multiprocessors() {
  int count = 0;
  with_runtime([&](EmulatedRuntime& runtime) {
    count = runtime.count_multiprocessors();
    return 0;
  });
  return count;
}

int get_attribute(bool is_cuda, int* value, int attribute) {
  const Gpu gpu = describe(is_cuda).gpu;
  const auto give = [&](int64_t answer) {
    *value = static_cast<int>(answer);
    return 0;
  };
#define TILEFUZZ_ATTRIBUTE(cuda_name, cuda, hip_name, hip, answer) \
  if (attribute == (is_cuda ? (cuda) : (hip))) return give(answer);
  TILEFUZZ_ATTRIBUTES(TILEFUZZ_ATTRIBUTE)
#undef TILEFUZZ_ATTRIBUTE
  if (is_cuda && attribute == kCudaClusterLaunch) return give(gpu.has(Feature::clusters));
  return lack(fmt::format("{}'s device attribute {}", is_cuda ? "CUDA" : "HIP", attribute).c_str());
}

int get_properties(bool is_cuda, char* properties) {
  const Devices devices = describe(is_cuda);
  if (devices.count == 0) return gpu::kErrorNoDevice;
  const Gpu& gpu = devices.gpu;
  const auto put = [&](size_t offset, size_t bytes, uint64_t value) {
    std::memcpy(properties + offset, &value, bytes);
  };
  std::memset(properties, 0, is_cuda ? kCudaPropertiesBytes : sizeof(gpu::HipProperties));
  kShimModel.copy(properties, kShimModel.size());
#define TILEFUZZ_PROPERTY(field, bytes, cuda, hip, value) put(std::array{hip, cuda}[is_cuda ? 1 : 0], bytes, value);
  TILEFUZZ_PROPERTIES(TILEFUZZ_PROPERTY)
#undef TILEFUZZ_PROPERTY
  if (is_cuda) return 0;
  put(kHipSharedPerMultiprocessorAt, sizeof(size_t), gpu.shared_per_multiprocessor);
  devices.arch.copy(properties + offsetof(gpu::HipProperties, arch), devices.arch.size());
  return 0;
}

int get_bus(char* text, int size, int device) {
  const std::string bus = fmt::format("0000:{:02x}:00.0", device);
  text[bus.copy(text, std::max(size, 1) - 1)] = '\0';
  return status();
}

// Registers are not counted, so it gives the most that a launch of its largest workgroup allows.
template <class Attributes>
int get_function_attributes(Attributes* attributes, const Function* function) {
  return with_runtime([&](EmulatedRuntime& runtime) {
    if (function == nullptr) return gpu::kErrorInvalidValue;
    emu::KernelLimits limits{};
    if (const int error = runtime.describe_kernel(&limits, function->image, function->name.c_str())) return error;
    const Gpu& gpu = runtime.row();
    *attributes = {};
    attributes->shared_bytes = limits.static_shared_bytes;
    attributes->local_bytes = limits.local_bytes;
    attributes->most_threads = limits.most_threads;
    attributes->registers = std::min(kRegisters / std::max(limits.most_threads, 1), 255);
    attributes->ptx_version = attributes->binary_version = gpu.version();
    attributes->most_dynamic_shared =
        static_cast<int>(function->most_dynamic_shared.value_or(gpu.static_shared_bytes - limits.static_shared_bytes));
    attributes->carveout = -1;
    return 0;
  });
}

}  // namespace

TWO_NAMES(cudaDeviceGetAttribute, hipDeviceGetAttribute, (int* value, int attribute),
          return get_attribute(kIsCuda, value, attribute))
TILEFUZZ_EXPORT int cuDeviceGetAttribute(int* value, int attribute) { return get_attribute(true, value, attribute); }
TWO_NAMES(cudaGetDeviceProperties, hipGetDevicePropertiesR0600, (char* properties),
          return get_properties(kIsCuda, properties))
TWO_NAMES(cudaDeviceGetPCIBusId, hipDeviceGetPCIBusId, (char* text, int size, int device),
          return get_bus(text, size, device))
// Memory costs only the pages that are touched, so all of it stays free.
TWO_NAMES(cuDeviceTotalMem_v2, hipDeviceTotalMem, (size_t* total), *total = kMemoryBytes; return status())
TWO_NAMES(cudaMemGetInfo, hipMemGetInfo, (size_t* free, size_t* total), *free = *total = kMemoryBytes; return status())

// By CUfunction_attribute's numbers.
TILEFUZZ_EXPORT int cuFuncGetAttribute(int* value, int attribute, const Function* function) {
  CudaFunctionAttributes all{};
  if (const int error = get_function_attributes(&all, function)) return error;
  switch (attribute) {
    case 0: *value = all.most_threads; break;
    case 1: *value = static_cast<int>(all.shared_bytes); break;
    case 3: *value = static_cast<int>(all.local_bytes); break;
    case 4: *value = all.registers; break;
    case gpu::kCudaMaxDynamicShared: *value = all.most_dynamic_shared; break;
    default: return lack(fmt::format("a kernel's attribute {}", attribute).c_str());
  }
  return 0;
}
TILEFUZZ_EXPORT int cudaFuncGetAttributes(CudaFunctionAttributes* attributes, const void* stub) {
  return get_function_attributes(attributes, function_of(stub));
}
TILEFUZZ_EXPORT int hipFuncGetAttributes(HipFunctionAttributes* attributes, const void* stub) {
  return get_function_attributes(attributes, function_of(stub));
}
