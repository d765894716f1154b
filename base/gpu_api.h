// The parts of the CUDA driver and the HIP runtime that are used, declared here so that the build needs neither.
// tests/abi checks every line against cuda.h, and against the headers of HIP 6 and 7.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace tilefuzz::gpu {

using Address = uint64_t;
using Allocation = uint64_t;

struct Location {
  int type;
  int id;
};
struct AllocationProperties {
  int type;
  int handle_types;
  Location location;
  void* win32;
  std::array<unsigned char, 8> flags;
};
struct AccessDescription {
  Location location;
  int flags;
};

// hipDeviceProp_tR0600, the layout since HIP 6.
struct HipProperties {
  std::array<char, 256> name;
  std::array<char, 904> before_arch;
  std::array<char, 256> arch;
  std::array<uint64_t, 7> after_arch;
};

// CUlaunchAttribute and cudaLaunchAttribute.
struct LaunchAttribute {
  int id;
  alignas(8) std::array<uint32_t, 3> value;  // A cluster's extent, or a flag.
  std::array<char, 52> other_values;
};

// CUlaunchConfig.
struct LaunchConfig {
  std::array<uint32_t, 3> grid, block;
  uint32_t shared_bytes;
  void* stream;
  const LaunchAttribute* attributes;
  unsigned attribute_count;
};

// The same in both.
constexpr int kPinnedAllocation = 1;
constexpr int kDeviceLocation = 1;
constexpr int kReadWrite = 3;
constexpr int kMinimumGranularity = 0;
constexpr uintptr_t kArgumentBuffer = 1;
constexpr uintptr_t kArgumentBufferSize = 2;
constexpr int kErrorInvalidValue = 1;
constexpr int kErrorOutOfMemory = 2;
constexpr int kErrorNoDevice = 100;
constexpr int kErrorNoBinary = 209;
constexpr int kErrorUncorrectable = 214;
constexpr int kErrorNotFound = 500;
constexpr int kErrorIllegalAddress = 700;
constexpr int kErrorLaunchFailed = 719;
constexpr int kErrorNotSupported = 801;

constexpr uintptr_t kCudaArgumentsEnd = 0;
constexpr uintptr_t kHipArgumentsEnd = 3;
constexpr int kCudaErrorIllegalInstruction = 715;
constexpr int kCudaComputeMajor = 75;
constexpr int kCudaComputeMinor = 76;
constexpr int kCudaMaxDynamicShared = 8;
constexpr int kCudaLargeClusters = 14;
constexpr int kCudaMultiprocessors = 16;
constexpr int kHipMultiprocessors = 63;
constexpr int kCudaComputeMode = 20;  // Zero where any number of processes may use the GPU.
constexpr int kHipComputeMode = 6;
constexpr int kClusterDimension = 4;
constexpr int kStreamSerialization = 6;
constexpr int kCooperative = 2;
constexpr int kClusterSchedulingPolicy = 5;
constexpr int kPriority = 8;
constexpr unsigned kCudaMapToDevice = 2;

}  // namespace tilefuzz::gpu

// X(member, CUDA's name, HIP's name, parameters...). Each returns an error code, which is 0 on success.
#define TILEFUZZ_GPU_FUNCTIONS(X)                                                                                      \
  X(init, cuInit, hipInit, unsigned)                                                                                   \
  X(driver_version, cuDriverGetVersion, hipRuntimeGetVersion, int*)                                                    \
  X(device_count, cuDeviceGetCount, hipGetDeviceCount, int*)                                                           \
  X(total_memory, cuDeviceTotalMem_v2, hipDeviceTotalMem, size_t*, int)                                                \
  X(synchronize, cuCtxSynchronize, hipDeviceSynchronize)                                                               \
  X(load_module, cuModuleLoadData, hipModuleLoadData, void**, const void*)                                             \
  X(unload_module, cuModuleUnload, hipModuleUnload, void*)                                                             \
  X(get_function, cuModuleGetFunction, hipModuleGetFunction, void**, void*, const char*)                               \
  X(launch, cuLaunchKernel, hipModuleLaunchKernel, void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,  \
    unsigned, void*, void**, void**)                                                                                   \
  X(allocate_host, cuMemHostAlloc, hipHostMalloc, void**, size_t, unsigned)                                            \
  X(free_host, cuMemFreeHost, hipHostFree, void*)                                                                      \
  X(upload, cuMemcpyHtoDAsync_v2, hipMemcpyHtoDAsync, gpu::Address, const void*, size_t, void*)                        \
  X(download, cuMemcpyDtoHAsync_v2, hipMemcpyDtoHAsync, void*, gpu::Address, size_t, void*)                            \
  X(fill, cuMemsetD8Async, hipMemsetD8Async, gpu::Address, unsigned char, size_t, void*)                               \
  X(granularity, cuMemGetAllocationGranularity, hipMemGetAllocationGranularity, size_t*,                               \
    const gpu::AllocationProperties*, int)                                                                             \
  X(reserve, cuMemAddressReserve, hipMemAddressReserve, gpu::Address*, size_t, size_t, gpu::Address,                   \
    unsigned long long)                                                                                                \
  X(unreserve, cuMemAddressFree, hipMemAddressFree, gpu::Address, size_t)                                              \
  X(create, cuMemCreate, hipMemCreate, gpu::Allocation*, size_t, const gpu::AllocationProperties*, unsigned long long) \
  X(release, cuMemRelease, hipMemRelease, gpu::Allocation)                                                             \
  X(map, cuMemMap, hipMemMap, gpu::Address, size_t, size_t, gpu::Allocation, unsigned long long)                       \
  X(unmap, cuMemUnmap, hipMemUnmap, gpu::Address, size_t)                                                              \
  X(set_access, cuMemSetAccess, hipMemSetAccess, gpu::Address, size_t, const gpu::AccessDescription*, size_t)

// X(name, result, parameters...)
#define TILEFUZZ_CUDA_FUNCTIONS(X)                                          \
  X(cuGetErrorName, int, int, const char**)                                 \
  X(cuDeviceGet, int, int*, int)                                            \
  X(cuDeviceGetName, int, char*, int, int)                                  \
  X(cuDeviceGetAttribute, int, int*, int, int)                              \
  X(cuDevicePrimaryCtxRetain, int, void**, int)                             \
  X(cuCtxSetCurrent, int, void*)                                            \
  X(cuMemHostRegister_v2, int, void*, size_t, unsigned)                     \
  X(cuMemHostGetDevicePointer_v2, int, gpu::Address*, void*, unsigned)      \
  X(cuLaunchKernelEx, int, const gpu::LaunchConfig*, void*, void**, void**) \
  X(cuFuncSetAttribute, int, void*, int, int)

#define TILEFUZZ_HIP_FUNCTIONS(X)               \
  X(hipGetErrorName, const char*, int)          \
  X(hipDeviceGetAttribute, int, int*, int, int) \
  X(hipSetDevice, int, int)                     \
  X(hipGetDevicePropertiesR0600, int, gpu::HipProperties*, int)
