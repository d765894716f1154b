#include "emulator/ptx/program.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>

#include "emulator/byte_reader.h"
#include "emulator/ptx/workgroup.h"

namespace tilefuzz::emu::ptx {
namespace {

// Code for "sm_80" runs on all later GPUs, that for "sm_100f" on the later ones of its family, and "sm_90a" on no
// other.
void check_target(std::string_view target, int sm) {
  int number = 0;
  const std::string_view digits = target.substr(std::min(target.find('_') + 1, target.size()));
  const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), number).ptr;
  const bool is_specific = end != digits.data() + digits.size();
  const bool is_in_family = target.ends_with('f') && number / 10 == sm / 10;
  if (number == 0 || number > sm || (is_specific && number != sm && !is_in_family)) {
    throw DamagedCode(fmt::format("its PTX is for '{}', not for sm_{}", target, sm));
  }
}

// The limits are those of the CUDA programming guide's "Technical Specifications per Compute Capability".
void check_launch(const Kernel& kernel, const Launch& launch, const Dim3& cluster, const Gpu& gpu) {
  const auto reject = [&](const std::string& why) {
    throw Stop(Stop::Reason::bad_launch, launch.kernel + " cannot be launched " + why);
  };
  const auto text = [](const Dim3& d) { return fmt::format("({})", fmt::join(d, ", ")); };
  if (launch.grid[0] > INT32_MAX || launch.grid[1] > UINT16_MAX || launch.grid[2] > UINT16_MAX ||
      volume(launch.grid) == 0) {
    reject("with a grid of " + text(launch.grid));
  }
  const u64 most_threads = std::min<u64>(kernel.entry.most_threads, 1024);
  if (std::ranges::max(launch.block) > 1024 || launch.block[2] > 64 || volume(launch.block) - 1 >= most_threads) {
    reject(fmt::format("with {} threads: it allows 1 to {}", text(launch.block), most_threads));
  }
  if (volume(kernel.entry.required_block) != 0 && launch.block != kernel.entry.required_block) {
    reject(fmt::format("with {} threads: it requires {}", text(launch.block), text(kernel.entry.required_block)));
  }
  const u64 shared = kernel.layout.static_shared_bytes + launch.dynamic_shared_bytes;
  if (shared > gpu.shared_bytes)
    reject(fmt::format("with {} bytes of shared memory: sm_{} has {}", shared, gpu.sm, gpu.shared_bytes));
  if (kernel.layout.local_bytes > 512UL * 1024) reject("with so much local memory");
  if (volume(kernel.entry.cluster) != 0 && cluster != kernel.entry.cluster) {
    reject(fmt::format("in clusters of {}: it requires {}", text(cluster), text(kernel.entry.cluster)));
  }
  if (std::ranges::max(cluster) > 16 || volume(cluster) > (gpu.has(Feature::clusters) ? 16U : 1U))
    reject("in clusters of " + text(cluster));
  if (volume(cluster) > 8 && !launch.allows_large_clusters) {
    reject(fmt::format("in clusters of {}, without the attribute NonPortableClusterSizeAllowed", text(cluster)));
  }
  for (int axis = 0; axis < 3; ++axis) {
    if (launch.grid[axis] % cluster[axis] == 0) continue;
    reject(fmt::format("with a grid of {}, in clusters of {}", text(launch.grid), text(cluster)));
  }
  if (launch.arguments.size() < kernel.layout.argument_bytes) {
    throw Stop(Stop::Reason::bad_call, fmt::format("{} takes {} bytes of arguments, and was given {}", launch.kernel,
                                                   kernel.layout.argument_bytes, launch.arguments.size()));
  }
}

class Program final : public Executable {
 public:
  Program(std::string text, const Gpu& gpu) : text_(std::move(text)), module_(parse(text_)), gpu_(gpu) {
    check_target(module_.target, gpu.sm);
    place_variables(Space::global, kVariablesAddress, variables_);
    place_variables(Space::constant, kConstantsAddress, constants_);
  }

  void launch(const Launch& launch, GlobalRaces& global) override {
    Memory& memory = global.memory;
    Kernel& kernel = find_kernel(launch.kernel);
    Dim3 cluster = volume(launch.cluster) != 0 ? launch.cluster : kernel.entry.cluster;
    if (volume(cluster) == 0) cluster = {1, 1, 1};
    check_launch(kernel, launch, cluster, gpu_);

    std::vector<std::byte> arguments(launch.arguments.begin(), launch.arguments.end());
    memory.map({"the kernel's arguments", kArgumentsAddress, arguments.size(), arguments.data(), false});
    memory.map({"the module's variables", kVariablesAddress, variables_.size(), variables_.data(), true});
    memory.map({"the module's constants", kConstantsAddress, constants_.size(), constants_.data(), false});

    const Dim3 clusters{launch.grid[0] / cluster[0], launch.grid[1] / cluster[1], launch.grid[2] / cluster[2]};
    global.begin_launch(launch, clusters, [&](u32 site) { return kernel.describe(site); });
    TensorCore tensor_core;
    const u64 occupancy =
        gpu_.occupancy(volume(launch.block), kernel.layout.static_shared_bytes + launch.dynamic_shared_bytes);
    Backlog backlog{.total = volume(clusters),
                    .room = std::max<u64>(occupancy * launch.multiprocessors / volume(cluster), 1)};
    const Grid grid{.launch = launch,
                    .gpu = gpu_,
                    .cluster = cluster,
                    .clusters = clusters,
                    .global = global,
                    .backlog = backlog,
                    .tensor_core = tensor_core};
    run_grid(launch, backlog, [&] { return make_workgroup(kernel, grid); });
  }

  std::vector<std::pair<u64, u64>> parameters(const std::string& name) override {
    const Kernel& kernel = find_kernel(name);
    std::vector<std::pair<u64, u64>> places;
    places.reserve(kernel.entry.parameters.size());
    for (const u32 symbol : kernel.entry.parameters)
      places.emplace_back(kernel.layout.address_of(symbol) - kArgumentsAddress, module_.symbols[symbol].size);
    return places;
  }

  KernelLimits limits(const std::string& name) override {
    const Kernel& kernel = find_kernel(name);
    return {.static_shared_bytes = kernel.layout.static_shared_bytes,
            .local_bytes = kernel.layout.local_bytes,
            .most_threads = static_cast<int>(std::min<u64>(kernel.entry.most_threads, 1024))};
  }

  void take_coverage(const std::string& name, Coverage& coverage) override {
    const auto found = kernels_.find(name);
    if (found == kernels_.end()) return;
    Kernel& kernel = found->second;
    kernel.coverage.add_to(coverage, [&](u32 site) {
      // A branch that no lane takes has run, and is not marked.
      const std::vector<std::string_view>& words = kernel.code[site].statement->words;
      const bool is_branch = !words.empty() && words.front() == "bra";
      return is_branch ? std::vector<SourceLine>{} : kernel.place_of(site).lines;
    });
  }

 private:
  void place_variables(Space space, u64 base, std::vector<std::byte>& bytes) {
    constexpr u64 kMostBytes = u64{1} << 28;
    for (u32 index = 0; index < module_.symbols.size(); ++index) {
      const Symbol& symbol = module_.symbols[index];
      if (symbol.kind != Symbol::Kind::variable || symbol.space != space || !symbol.is_readable || symbol.is_extern)
        continue;
      const u64 offset = (bytes.size() + symbol.alignment - 1) / symbol.alignment * symbol.alignment;
      if (offset + symbol.size > kMostBytes) unsupported("room for the module's variables");
      bytes.resize(offset + symbol.size);
      std::ranges::copy(symbol.initial, bytes.data() + offset);
      addresses_[index] = base + offset;
    }
  }

  Kernel& find_kernel(const std::string& name) {
    if (const auto known = kernels_.find(name); known != kernels_.end()) return known->second;
    const auto entry = std::ranges::find(module_.functions, name, &Function::name);
    if (entry == module_.functions.end() || !entry->is_kernel || !entry->is_defined) {
      throw Stop(Stop::Reason::bad_call, "its code has no kernel named " + name + ". Is it extern \"C\"?");
    }
    return kernels_.try_emplace(name, module_, *entry, addresses_, gpu_).first->second;
  }

  std::string text_;
  Module module_;
  Gpu gpu_;
  VariableAddresses addresses_;
  std::vector<std::byte> variables_;
  std::vector<std::byte> constants_;
  std::map<std::string, Kernel> kernels_;
};

}  // namespace

std::unique_ptr<Executable> load(std::string text, const Gpu& gpu) {
  return std::make_unique<Program>(std::move(text), gpu);
}

}  // namespace tilefuzz::emu::ptx
