#include "base/gpus.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

namespace tilefuzz {
namespace {

using enum Feature;

constexpr uint32_t kKiB = 1024;

// The families.

constexpr Gpu kCdna2{.family = "cdna2",
                     .vendor = Vendor::amd,
                     .lanes = 64,
                     .lds_granule = 512,
                     .most_lds_in_flight = 15,
                     .features = {mfma, mfma_short_k, mfma_flushes, buffer_scratch}};
constexpr Gpu kCdna3{.family = "cdna3",
                     .vendor = Vendor::amd,
                     .lanes = 64,
                     .lds_granule = 512,
                     .fp8 = Fp8::fnuz,
                     .fp8_sum_bits = 24,
                     .most_lds_in_flight = 15,
                     .features = {mfma, mfma_xf32, l2_write_back}};
constexpr Gpu kCdna4{.family = "cdna4",
                     .vendor = Vendor::amd,
                     .lanes = 64,
                     .lds_granule = 1280,
                     .fp8 = Fp8::ocp,
                     .most_lds_in_flight = 15,
                     .oldest_llvm = 20,
                     .features = {mfma, mfma_double_k, block_scales, l2_write_back}};
constexpr Gpu kRdna3{.family = "rdna3",
                     .vendor = Vendor::amd,
                     .lanes = 32,
                     .lds_granule = 512,
                     .most_lds_in_flight = 63,
                     .features = {wmma, wmma_256b, inexact_sums, true16, rdna_mnemonics, store_counter, oob_select}};
constexpr Gpu kRdna35 = [] {
  Gpu gpu = kRdna3;
  gpu.features.add(scalar_floats);
  return gpu;
}();

// Nobody has measured its fp8 sums for us.
constexpr Gpu kRdna4{.family = "rdna4",
                     .vendor = Vendor::amd,
                     .lanes = 32,
                     .lds_granule = 512,
                     .fp8 = Fp8::ocp,
                     .most_lds_in_flight = 63,
                     .features = {wmma, wmma_128b, scalar_floats, true16, rdna_mnemonics, store_counter, oob_select,
                                  split_wait_counters, ids_in_ttmp}};

constexpr Gpu nvidia_family(std::string_view name, Fp8 fp8, Features features) {
  return {.family = name,
          .vendor = Vendor::nvidia,
          .lanes = 32,
          .static_shared_bytes = 48 * kKiB,
          .tensor_memory_columns = features.has(tcgen05) ? 512 : 0,
          .fp8 = fp8,
          .mma_alignment_bits = features.has(mma_32_bytes) ? 25 : 24,
          .features = features};
}

// What every generation from Blackwell on has, and `own`.
constexpr Features like_blackwell(std::initializer_list<Feature> own) {
  Features features{mma_32_bytes, clusters, tma, cluster_launch_control, block_scales, byte_matrices};
  for (const Feature feature : own) features.add(feature);
  return features;
}

constexpr Gpu kTuring = nvidia_family("turing", Fp8::none, {});
constexpr Gpu kAmpere = nvidia_family("ampere", Fp8::none, {});
constexpr Gpu kAda = nvidia_family("ada", Fp8::ocp, {mma_sums_fp8});
constexpr Gpu kHopper = nvidia_family("hopper", Fp8::ocp, {mma_32_bytes, clusters, tma, wgmma});
constexpr Gpu kBlackwell = nvidia_family("blackwell", Fp8::ocp, like_blackwell({tcgen05, tcgen05_i8}));
constexpr Gpu kBlackwellUltra = nvidia_family("blackwell_ultra", Fp8::ocp, like_blackwell({tcgen05, tcgen05_k96}));
constexpr Gpu kThor = nvidia_family("thor", Fp8::ocp, like_blackwell({tcgen05, tcgen05_i8}));
constexpr Gpu kBlackwellRtx =
    nvidia_family("blackwell_rtx", Fp8::ocp, like_blackwell({mma_sums_fp8, mma_narrow_floats}));

// The GPUs.

constexpr std::string_view kAmdPrefix = "gfx";
constexpr std::string_view kNvidiaPrefix = "sm_";

// One that is emulated last never takes the place of what `auto` chose for a target before that row came.
enum class Support : uint8_t { hardware_only, emulated, emulated_last };

struct Sizes {
  uint32_t shared_kib;  // For one workgroup.
  uint32_t shared_kib_per_multiprocessor;
  int threads_per_multiprocessor;
  int workgroups_per_multiprocessor;
  int multiprocessors;
  uint32_t l2_mib;
};

constexpr Gpu row(std::string_view name, std::string_view model, Gpu gpu, Sizes sizes, Support support,
                  uint32_t elf_machine = 0) {
  gpu.name = name;
  gpu.model = model;
  gpu.elf_machine = elf_machine;
  gpu.has_emulator = support != Support::hardware_only;
  gpu.is_last_choice = support == Support::emulated_last;
  gpu.shared_bytes = sizes.shared_kib * kKiB;
  gpu.shared_per_multiprocessor = sizes.shared_kib_per_multiprocessor * kKiB;
  gpu.threads_per_multiprocessor = sizes.threads_per_multiprocessor;
  gpu.workgroups_per_multiprocessor = sizes.workgroups_per_multiprocessor;
  gpu.multiprocessors = sizes.multiprocessors;
  gpu.l2_bytes = sizes.l2_mib * kKiB * kKiB;
  if (gpu.is_nvidia()) gpu.reserved_shared_bytes = gpu.shared_per_multiprocessor - gpu.shared_bytes;
  if (gpu.is_amd()) gpu.static_shared_bytes = gpu.shared_bytes;
  for (const char c : name) {
    const bool is_digit = c >= '0' && c <= '9';
    if (gpu.is_nvidia() && is_digit) gpu.sm = 10 * gpu.sm + (c - '0');
  }
  return gpu;
}

// clang-format off
constexpr std::array kGpus{
    //  name       model                      family           Sizes                                             ELF's number
    row("gfx950",  "AMD Instinct MI355X",     kCdna4,          {160, 160, 2048, 32, 256,   4}, Support::emulated, 0x4f),
    row("gfx942",  "AMD Instinct MI300X",     kCdna3,          { 64,  64, 2048, 32, 304,   4}, Support::emulated, 0x4c),
    row("gfx90a",  "AMD Instinct MI210",      kCdna2,          { 64,  64, 2048, 32, 104,   8}, Support::emulated_last, 0x3f),
    row("gfx1201", "AMD Radeon RX 9070 XT",   kRdna4,          { 64, 128, 2048, 64,  32,   8}, Support::emulated, 0x4e),
    row("gfx1200", "AMD Radeon RX 9060 XT",   kRdna4,          { 64, 128, 2048, 64,  16,   4}, Support::emulated, 0x48),
    row("gfx1151", "Radeon 8060S Graphics",   kRdna35,         { 64, 128, 2048, 64,  20,   2}, Support::emulated, 0x4a),
    row("gfx1102", "AMD Radeon RX 7600",      kRdna3,          { 64, 128, 2048, 64,  16,   2}, Support::emulated, 0x47),
    row("gfx1101", "AMD Radeon RX 7800 XT",   kRdna3,          { 64, 128, 2048, 64,  30,   4}, Support::emulated, 0x46),
    row("gfx1100", "AMD Radeon RX 7900 XTX",  kRdna3,          { 64, 128, 2048, 64,  48,   6}, Support::emulated, 0x41),
    row("sm_121a", "NVIDIA GB10",             kBlackwellRtx,   { 99, 100, 1536, 24,  48,  24}, Support::hardware_only),
    row("sm_120a", "NVIDIA GeForce RTX 5090", kBlackwellRtx,   { 99, 100, 1536, 24, 170,  96}, Support::emulated_last),
    row("sm_110a", "NVIDIA Thor",             kThor,           {227, 228, 1536, 24,  20,  32}, Support::hardware_only),
    row("sm_103a", "NVIDIA B300",             kBlackwellUltra, {227, 228, 2048, 32, 148, 126}, Support::emulated_last),
    row("sm_100a", "NVIDIA B200",             kBlackwell,      {227, 228, 2048, 32, 148, 126}, Support::emulated),
    row("sm_90a",  "NVIDIA H100 80GB HBM3",   kHopper,         {227, 228, 2048, 32, 132,  50}, Support::emulated),
    row("sm_89",   "NVIDIA GeForce RTX 4090", kAda,            { 99, 100, 1536, 24, 128,  72}, Support::emulated),
    row("sm_87",   "Orin",                    kAmpere,         {163, 164, 1536, 16,  16,   4}, Support::hardware_only),
    row("sm_86",   "NVIDIA GeForce RTX 3090", kAmpere,         { 99, 100, 1536, 16,  82,   6}, Support::emulated),
    row("sm_80",   "NVIDIA A100-SXM4-80GB",   kAmpere,         {163, 164, 2048, 32, 108,  40}, Support::emulated),
    row("sm_75",   "Tesla T4",                kTuring,         { 64,  64, 1024, 16,  40,   4}, Support::hardware_only),
};
// clang-format on

// A user's target may name a GPU that has no row, and run on the real one.

Gpu unlisted_amd(std::string_view arch) {
  Gpu family{.vendor = Vendor::amd, .lanes = arch.starts_with("gfx9") ? 64 : 32};
  if (arch.starts_with("gfx11")) family = kRdna3;
  if (arch.starts_with("gfx12")) family = kRdna4;
  return row({}, {}, family, {.shared_kib = 64}, Support::hardware_only);
}

// It is taken to be like the latest that is no newer, or else like the oldest.
Gpu unlisted_nvidia(int sm) {
  const auto* like = std::ranges::find_if(kGpus, [&](const Gpu& gpu) { return gpu.is_nvidia() && gpu.sm <= sm; });
  Gpu gpu = like != kGpus.end() ? *like : kGpus.back();
  gpu.name = {};
  gpu.sm = sm;
  gpu.has_emulator = false;
  return gpu;
}

constexpr std::array<std::pair<Feature, std::string_view>, static_cast<size_t>(count)> kFeatureNames{{
    {block_scales, "block_scales"},
    {mfma, "mfma"},
    {mfma_xf32, "mfma_xf32"},
    {mfma_short_k, "mfma_short_k"},
    {mfma_flushes, "mfma_flushes"},
    {mfma_double_k, "mfma_double_k"},
    {wmma, "wmma"},
    {wmma_256b, "wmma_256b"},
    {wmma_128b, "wmma_128b"},
    {inexact_sums, "inexact_sums"},
    {scalar_floats, "scalar_floats"},
    {true16, "true16"},
    {rdna_mnemonics, "rdna_mnemonics"},
    {store_counter, "store_counter"},
    {split_wait_counters, "split_wait_counters"},
    {oob_select, "oob_select"},
    {l2_write_back, "l2_write_back"},
    {buffer_scratch, "buffer_scratch"},
    {ids_in_ttmp, "ids_in_ttmp"},
    {mma_sums_fp8, "mma_sums_fp8"},
    {mma_narrow_floats, "mma_narrow_floats"},
    {mma_32_bytes, "mma_32_bytes"},
    {clusters, "clusters"},
    {tma, "tma"},
    {wgmma, "wgmma"},
    {tcgen05, "tcgen05"},
    {tcgen05_i8, "tcgen05_i8"},
    {tcgen05_k96, "tcgen05_k96"},
    {byte_matrices, "byte_matrices"},
    {cluster_launch_control, "cluster_launch_control"},
}};
static_assert(!kFeatureNames.back().second.empty(), "each feature has a name");

template <class Predicate>
std::vector<std::string> names_oldest_first(const Predicate& is_wanted) {
  std::vector<std::string> names;
  for (const Gpu& gpu : kGpus) {
    if (is_wanted(gpu)) names.emplace(names.begin(), gpu.name);
  }
  return names;
}

}  // namespace

int Gpu::version() const {
  int version = sm;
  // The last character is the stepping.
  if (is_amd() && !name.empty())
    std::from_chars(name.data() + kAmdPrefix.size(), name.data() + name.size() - 1, version);
  return version;
}

int Gpu::occupancy(uint64_t threads, uint64_t shared) const {
  const uint64_t waves = std::max<uint64_t>((threads + lanes - 1) / lanes, 1);
  const uint64_t by_threads = threads_per_multiprocessor / (waves * lanes);
  const uint64_t by_shared = shared_per_multiprocessor / std::max<uint64_t>(shared + reserved_shared_bytes, 1);
  return static_cast<int>(
      std::min<uint64_t>({by_threads, by_shared, static_cast<uint64_t>(workgroups_per_multiprocessor)}));
}

std::span<const Gpu> listed_gpus() { return kGpus; }

const Gpu* find_gpu(std::string_view arch) {
  const auto* found = std::ranges::find(kGpus, arch, &Gpu::name);
  return found == kGpus.end() ? nullptr : found;
}

Gpu gpu_of(std::string_view arch) {
  if (const Gpu* listed = find_gpu(arch)) return *listed;
  if (arch.starts_with(kAmdPrefix)) return unlisted_amd(arch);
  if (const int sm = sm_of(arch); sm != 0) return unlisted_nvidia(sm);
  return {};
}

int sm_of(std::string_view arch) {
  int sm = 0;
  if (arch.starts_with(kNvidiaPrefix))
    std::from_chars(arch.data() + kNvidiaPrefix.size(), arch.data() + arch.size(), sm);
  return sm;
}

// From Hopper on, the matrix instructions need the suffix.
std::string nvidia_arch(int major, int minor) {
  return std::string(kNvidiaPrefix) + std::to_string(major) + std::to_string(minor) + (major >= 9 ? "a" : "");
}

bool is_same_hardware(std::string_view a, std::string_view b) {
  return a == b || (sm_of(a) != 0 && sm_of(a) == sm_of(b));
}

bool matches_arch(std::string_view pattern, std::string_view arch) {
  const bool is_open_ended = sm_of(pattern) != 0 && pattern.ends_with('+');
  return is_open_ended ? sm_of(arch) >= sm_of(pattern) : is_same_hardware(pattern, arch);
}

std::vector<std::string> listed_archs(std::string_view pattern) {
  return names_oldest_first([&](const Gpu& gpu) { return matches_arch(pattern, gpu.name); });
}

std::vector<std::string> expand_archs(const std::vector<std::string>& words) {
  std::vector<std::string> archs;
  for (const std::string& word : words) {
    const std::optional<Feature> feature = find_feature(word);
    const std::vector<std::string> members = names_oldest_first(
        [&](const Gpu& gpu) { return gpu.has_emulator && (feature ? gpu.has(*feature) : gpu.family == word); });
    if (members.empty()) archs.push_back(word);
    archs.insert(archs.end(), members.begin(), members.end());
  }
  return archs;
}

std::string_view name_of(Vendor vendor) {
  constexpr std::array<std::string_view, 3> kNames{"none", "amd", "nvidia"};
  return kNames[static_cast<size_t>(vendor)];
}

std::string_view name_of(Fp8 fp8) {
  constexpr std::array<std::string_view, 3> kNames{"none", "fnuz", "ocp"};
  return kNames[static_cast<size_t>(fp8)];
}

std::string_view name_of(Feature feature) {
  return std::ranges::find(kFeatureNames, feature, [](const auto& entry) { return entry.first; })->second;
}

std::optional<Feature> find_feature(std::string_view name) {
  const auto* found = std::ranges::find(kFeatureNames, name, [](const auto& entry) { return entry.second; });
  return found == kFeatureNames.end() ? std::nullopt : std::optional(found->first);
}

}  // namespace tilefuzz
