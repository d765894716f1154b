// The table of GPUs. Code asks a row for a feature or a field; only gpus.cpp knows what a name implies.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tilefuzz {

// For library targets that compute on the host.
inline constexpr const char* kHostArch = "cpu";

enum class Vendor : uint8_t { none, amd, nvidia };

// What the matrix instructions take as 8-bit floats.
enum class Fp8 : uint8_t { none, fnuz, ocp };

enum class Feature : uint8_t {
  block_scales,  // Matrix instructions take a scale for each block of K, and fp6 and fp4.

  mfma,
  mfma_xf32,
  mfma_short_k,   // CDNA2's set: half the K for i8, and for bf16 too. Its names have no "_" before the type.
  mfma_flushes,   // Subnormal f16 and bf16 operands are taken as zero.
  mfma_double_k,  // Twice the K, for f16, bf16 and i8.
  wmma,           // AMD's.
  wmma_256b,      // A lane holds all of K: 256 bits of f16.
  wmma_128b,      // The halves of a wave share K.
  inexact_sums,   // Floating-point matrix sums of small integers are not exact, once a term is negative.
  scalar_floats,
  true16,               // Each half of a register is a register: a 16-bit result or load keeps the other half.
  rdna_mnemonics,       // ds_load_b32 for ds_read_b32, and so on.
  store_counter,        // Stores are counted apart from loads.
  split_wait_counters,  // s_wait_loadcnt and its kin, in place of s_waitcnt.
  oob_select,           // A buffer's descriptor chooses its range check.
  l2_write_back,        // Each die has its own L2, so a release has to write that back.
  buffer_scratch,       // Private memory is reached through a buffer descriptor.
  ids_in_ttmp,          // A wave finds its workgroup's id in the trap temporaries.

  mma_sums_fp8,       // mma.sync has fp8 products of its own, and does not widen them to f16.
  mma_narrow_floats,  // mma.sync takes fp6, fp4 and block scales, and sums fp8 as it does f16.
  mma_32_bytes,       // The tensor cores take 32 bytes of K at a time, and not 16.
  clusters,
  tma,
  wgmma,
  tcgen05,
  tcgen05_i8,
  tcgen05_k96,    // And an absolute leading address. The emulator lacks both.
  byte_matrices,  // ldmatrix and stmatrix move matrices of bytes.
  cluster_launch_control,

  count,
};

class Features {
 public:
  constexpr Features() = default;
  constexpr Features(std::initializer_list<Feature> features) {
    for (const Feature feature : features) add(feature);
  }

  constexpr void add(Feature feature) { bits_ |= uint64_t{1} << static_cast<int>(feature); }
  [[nodiscard]] constexpr bool has(Feature feature) const { return (bits_ >> static_cast<int>(feature) & 1) != 0; }

 private:
  uint64_t bits_ = 0;
};

struct Gpu {
  std::string_view name;   // Empty for one that the table does not list.
  std::string_view model;  // Its best-known one, as the driver names it. Libraries look their tuned tiles up by it.
  std::string_view family;
  Vendor vendor = Vendor::none;
  int sm = 0;  // 90 for sm_90a. Zero off NVIDIA.
  bool has_emulator = false;
  bool is_last_choice = false;  // `auto` tries its emulator after the others.

  int lanes = 0;
  uint32_t shared_bytes = 0;         // The most that a workgroup can have.
  uint32_t static_shared_bytes = 0;  // The most that it can have without opting in.
  int multiprocessors = 0;           // Of that model, as the runtime counts them: on RDNA, pairs of CUs.
  int threads_per_multiprocessor = 0;
  int workgroups_per_multiprocessor = 0;
  uint32_t shared_per_multiprocessor = 0;
  uint32_t reserved_shared_bytes = 0;  // What the driver adds to each workgroup's.
  uint32_t l2_bytes = 0;
  uint32_t lds_granule = 0;  // In bytes.
  int tensor_memory_columns = 0;
  Fp8 fp8 = Fp8::none;
  int fp8_sum_bits = 14;       // Kept of a sum of fp8 products. The default is the least that any GPU keeps.
  int mma_alignment_bits = 0;  // The bits at which mma.sync aligns its products.
  int most_lds_in_flight = 0;  // What a wave's counter of LDS instructions holds.
  unsigned oldest_llvm = 0;    // The first major version that knows it.
  uint32_t elf_machine = 0;    // EF_AMDGPU_MACH, in a code object's flags.
  Features features;

  [[nodiscard]] constexpr bool has(Feature feature) const { return features.has(feature); }
  // How many workgroups a multiprocessor holds, were registers no limit.
  [[nodiscard]] int occupancy(uint64_t threads, uint64_t shared) const;
  // Ten times the major version, and the minor: 90 for sm_90a, and 94 for gfx942.
  [[nodiscard]] int version() const;
  [[nodiscard]] constexpr bool is_amd() const { return vendor == Vendor::amd; }
  [[nodiscard]] constexpr bool is_nvidia() const { return vendor == Vendor::nvidia; }
};

// AMD's and then NVIDIA's, newest first.
std::span<const Gpu> listed_gpus();
// The row of exactly that name, or null.
const Gpu* find_gpu(std::string_view arch);
// The row, or for a GPU that has none, what its name implies. For the host, and for any other word, it has no vendor.
Gpu gpu_of(std::string_view arch);

// 90 for "sm_90a"; 0 for what is not NVIDIA's.
int sm_of(std::string_view arch);
// What to compile for, on a GPU of that compute capability: "sm_89", or "sm_90a".
std::string nvidia_arch(int major, int minor);
// As "sm_90" and "sm_90a" are.
bool is_same_hardware(std::string_view a, std::string_view b);

// A pattern is a name, or "sm_80+" for that GPU and all later ones.
bool matches_arch(std::string_view pattern, std::string_view arch);
// The listed GPUs that a pattern matches, oldest first.
std::vector<std::string> listed_archs(std::string_view pattern);
// Replaces each family and feature with the emulated GPUs that have it, oldest first. Other words stay.
std::vector<std::string> expand_archs(const std::vector<std::string>& words);

std::string_view name_of(Vendor vendor);
std::string_view name_of(Fp8 fp8);
std::string_view name_of(Feature feature);
std::optional<Feature> find_feature(std::string_view name);

}  // namespace tilefuzz
