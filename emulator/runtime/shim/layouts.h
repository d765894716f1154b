// The structs and constants of CUDA 13 and HIP that the shim reads or writes. tests/abi checks them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "base/gpu_api.h"

namespace tilefuzz::shim {

using Extent = std::array<uint32_t, 3>;

constexpr int kCudaClusterLaunch = 120;
constexpr size_t kCudaPropertiesBytes = 1008;
constexpr size_t kHipSharedPerMultiprocessorAt = 1416;  // Under its second name.

struct CudaFunctionAttributes {
  size_t shared_bytes, constant_bytes, local_bytes;
  int most_threads, registers, ptx_version, binary_version, caches_in_l1, most_dynamic_shared, carveout;
  std::array<int, 23> clusters_and_reserved;
};

struct HipFunctionAttributes {
  int binary_version, caches_in_l1;
  size_t constant_bytes, local_bytes;
  int most_dynamic_shared, most_threads, registers, carveout, ptx_version;
  size_t shared_bytes;
};

// cudaLaunchConfig_t.
struct LaunchConfig {
  Extent grid, block;
  size_t shared_bytes;
  void* stream;
  const gpu::LaunchAttribute* attributes;
  unsigned attribute_count;
};
}  // namespace tilefuzz::shim

// X(field, its bytes, its offset in cudaDeviceProp, and in hipDeviceProp_tR0600, value). The fields that are left out
// are of textures, buses and clocks, which the emulator has none of.
#define TILEFUZZ_PROPERTIES(X)                                                  \
  X(totalGlobalMem, 8, 288, 288, kMemoryBytes)                                  \
  X(sharedMemPerBlock, 8, 296, 296, gpu.static_shared_bytes)                    \
  X(regsPerBlock, 4, 304, 304, kRegisters)                                      \
  X(warpSize, 4, 308, 308, gpu.lanes)                                           \
  X(maxThreadsPerBlock, 4, 320, 320, 1024)                                      \
  X(maxThreadsDim[0], 4, 324, 324, 1024)                                        \
  X(maxThreadsDim[1], 4, 328, 328, 1024)                                        \
  X(maxThreadsDim[2], 4, 332, 332, gpu.is_amd() ? 1024 : 64)                    \
  X(maxGridSize[0], 4, 336, 336, INT32_MAX)                                     \
  X(maxGridSize[1], 4, 340, 340, 65535)                                         \
  X(maxGridSize[2], 4, 344, 344, 65535)                                         \
  X(totalConstMem, 8, 352, 352, 65536)                                          \
  X(major, 4, 360, 360, gpu.version() / 10)                                     \
  X(minor, 4, 364, 364, gpu.version() % 10)                                     \
  X(multiProcessorCount, 4, 384, 388, count_multiprocessors())                  \
  X(integrated, 4, 388, 396, 0)                                                 \
  X(canMapHostMemory, 4, 392, 400, 1)                                           \
  X(unifiedAddressing, 4, 588, 604, 1)                                          \
  X(l2CacheSize, 4, 596, 616, gpu.l2_bytes)                                     \
  X(maxThreadsPerMultiProcessor, 4, 604, 624, gpu.threads_per_multiprocessor)   \
  X(sharedMemPerMultiprocessor, 8, 624, 640, gpu.shared_per_multiprocessor)     \
  X(regsPerMultiprocessor, 4, 632, 648, kRegisters)                             \
  X(cooperativeLaunch, 4, 668, 688, 0)                                          \
  X(sharedMemPerBlockOptin, 8, 672, 696, gpu.shared_bytes)                      \
  X(maxBlocksPerMultiProcessor, 4, 688, 712, gpu.workgroups_per_multiprocessor) \
  X(reservedSharedMemPerBlock, 8, 696, 720, gpu.reserved_shared_bytes)          \
  X(hostRegisterSupported, 4, 704, 728, 1)                                      \
  X(clusterLaunch, 4, 748, 772, gpu.has(Feature::clusters))

// X(CUDA's name after cudaDevAttr, its number, HIP's name after hipDeviceAttribute, its number, value)
#define TILEFUZZ_ATTRIBUTES(X)                                                                           \
  X(MaxSharedMemoryPerBlock, 8, MaxSharedMemoryPerBlock, 74, gpu.static_shared_bytes)                    \
  X(MaxRegistersPerBlock, 12, MaxRegistersPerBlock, 71, kRegisters)                                      \
  X(WarpSize, 10, WarpSize, 87, gpu.lanes)                                                               \
  X(MaxThreadsPerBlock, 1, MaxThreadsPerBlock, 56, 1024)                                                 \
  X(MaxBlockDimX, 2, MaxBlockDimX, 26, 1024)                                                             \
  X(MaxBlockDimY, 3, MaxBlockDimY, 27, 1024)                                                             \
  X(MaxBlockDimZ, 4, MaxBlockDimZ, 28, gpu.is_amd() ? 1024 : 64)                                         \
  X(MaxGridDimX, 5, MaxGridDimX, 29, INT32_MAX)                                                          \
  X(MaxGridDimY, 6, MaxGridDimY, 30, 65535)                                                              \
  X(MaxGridDimZ, 7, MaxGridDimZ, 31, 65535)                                                              \
  X(TotalConstantMemory, 9, TotalConstantMemory, 83, 65536)                                              \
  X(ComputeCapabilityMajor, 75, ComputeCapabilityMajor, 23, gpu.version() / 10)                          \
  X(ComputeCapabilityMinor, 76, ComputeCapabilityMinor, 61, gpu.version() % 10)                          \
  X(MultiProcessorCount, 16, MultiprocessorCount, 63, count_multiprocessors())                           \
  X(Integrated, 18, Integrated, 16, 0)                                                                   \
  X(CanMapHostMemory, 19, CanMapHostMemory, 3, 1)                                                        \
  X(UnifiedAddressing, 41, UnifiedAddressing, 85, 1)                                                     \
  X(L2CacheSize, 38, L2CacheSize, 19, gpu.l2_bytes)                                                      \
  X(MaxThreadsPerMultiProcessor, 39, MaxThreadsPerMultiProcessor, 57, gpu.threads_per_multiprocessor)    \
  X(MaxSharedMemoryPerMultiprocessor, 81, SharedMemPerMultiprocessor, 76, gpu.shared_per_multiprocessor) \
  X(MaxRegistersPerMultiprocessor, 82, MaxRegistersPerMultiprocessor, 72, kRegisters)                    \
  X(CooperativeLaunch, 95, CooperativeLaunch, 10, 0)                                                     \
  X(MaxSharedMemoryPerBlockOptin, 97, SharedMemPerBlockOptin, 75, gpu.shared_bytes)                      \
  X(MaxBlocksPerMultiprocessor, 106, MaxBlocksPerMultiProcessor, 25, gpu.workgroups_per_multiprocessor)  \
  X(ReservedSharedMemoryPerBlock, 111, ReservedSharedMemPerBlock, 73, gpu.reserved_shared_bytes)         \
  X(HostRegisterSupported, 99, HostRegisterSupported, 90, 1)                                             \
  X(ComputeMode, 20, ComputeMode, 6, 0)                                                                  \
  X(MaxSharedMemoryPerMultiprocessor, 81, MaxSharedMemoryPerMultiprocessor, 10002, gpu.shared_per_multiprocessor)
