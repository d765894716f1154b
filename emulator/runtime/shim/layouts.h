// The structs and constants of CUDA 13 and HIP that the shim reads or writes. tests/abi checks them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace tilefuzz::shim {

using Extent = std::array<uint32_t, 3>;

// How cudaDeviceProp and hipDeviceProp_tR0600 both begin.
struct Properties {
  std::array<char, 256> name;
  std::array<char, 32> identity;
  size_t memory_bytes, shared_bytes;
  int registers, wave;
  size_t pitch;
  int most_threads;
  std::array<int, 3> most_block, most_grid;
  int clock;
  size_t constant_bytes;
  int major, minor;
};
constexpr size_t kCudaPropertiesBytes = 1008;
constexpr size_t kCudaProcessorsAt = 384;
constexpr size_t kCudaMostSharedAt = 672;
constexpr size_t kHipProcessorsAt = 388;

struct LaunchAttribute {
  int id;
  alignas(8) Extent cluster;
  std::array<char, 52> other_values;
};
struct LaunchConfig {
  Extent grid, block;
  size_t shared_bytes;
  void* stream;
  const LaunchAttribute* attributes;
  unsigned attribute_count;
};
constexpr int kClusterDimension = 4;
constexpr int kStreamSerialization = 6;

constexpr int kCudaMostThreads = 1;
constexpr int kCudaSharedBytes = 8;
constexpr int kCudaWarpSize = 10;
constexpr int kCudaProcessors = 16;
constexpr int kCudaMostSharedBytes = 97;
constexpr int kHipMostThreads = 56;
constexpr int kHipProcessors = 63;
constexpr int kHipSharedBytes = 74;
constexpr int kHipWarpSize = 87;

}  // namespace tilefuzz::shim
