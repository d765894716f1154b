// The launch state follows LLVM's AMDGPUUsage guide, "Kernel Descriptor" and "Initial Kernel Execution State".
#include "emulator/amdgpu/dispatch.h"

#include <fmt/format.h>

#include <algorithm>

#include "emulator/amdgpu/bits.h"
#include "emulator/amdgpu/workgroup.h"
#include "emulator/stop.h"

namespace tilefuzz::emu {
namespace {

constexpr u64 kArgumentsAddress = Memory::middle_of(4);
constexpr u64 kPacketAddress = Memory::middle_of(5);

// hsa_kernel_dispatch_packet_t, as far as kernels read it.
struct Packet {
  u16 header = 0;
  u16 dimensions = 3;
  std::array<u16, 4> block{};
  Dim3 grid_threads{};
  u32 scratch_bytes = 0;
  u32 lds_bytes = 0;
  std::array<std::byte, 32 + Memory::kOverhang> rest{};
};

std::optional<u64> hidden_argument(const std::string& kind, const Launch& launch) {
  if (kind == "hidden_grid_dims") return 3;
  if (kind == "hidden_dynamic_lds_size") return launch.dynamic_shared_bytes;
  if (kind.starts_with("hidden_block_count_")) return launch.grid.at(axis_of(kind));
  if (kind.starts_with("hidden_group_size_")) return launch.block.at(axis_of(kind));
  return kind.starts_with("hidden_") ? std::optional<u64>(0) : std::nullopt;
}

// The kernel's own arguments, then the runtime's hidden ones, padded as the runtime pads them.
std::vector<std::byte> lay_out_arguments(const Kernel& kernel, const Launch& launch) {
  std::vector<std::byte> bytes(launch.arguments.begin(), launch.arguments.end());
  bytes.resize(std::max<size_t>(bytes.size(), kernel.descriptor.argument_bytes) + 2 * Memory::kOverhang);
  for (const KernelArgument& argument : kernel.arguments) {
    const u64 end = u64{argument.offset} + argument.size;
    const std::optional<u64> hidden = hidden_argument(argument.kind, launch);
    if (hidden && end <= bytes.size()) {
      std::memcpy(&bytes[argument.offset], &*hidden, std::min<size_t>(argument.size, sizeof(u64)));
    } else if (end > launch.arguments.size() && !argument.is_padding) {
      throw Stop(Stop::Reason::bad_call, fmt::format("{} takes at least {} bytes of arguments, and was given {}",
                                                     launch.kernel, end, launch.arguments.size()));
    }
  }
  return bytes;
}

std::vector<u32> make_user_sgprs(const KernelDescriptor& descriptor, std::span<const std::byte> arguments) {
  std::vector<u32> sgprs;
  const auto add = [&](int property, int count, u64 value) {
    if (!has_bit(descriptor.properties, property)) return;
    for (int i = 0; i < count; ++i, value >>= 32) sgprs.push_back(static_cast<u32>(value));
  };
  add(0, 2, kPrivateAperture);  // The scratch buffer's descriptor, of which only the base is read.
  add(0, 2, 0);
  add(1, 2, kPacketAddress);
  add(2, 2, 0);  // The queue.
  add(3, 2, kArgumentsAddress);
  add(4, 2, 0);  // The dispatch's id.
  add(5, 2, 0);  // Flat scratch.
  add(6, 1, descriptor.scratch_bytes);

  const size_t first = descriptor.preload >> 7;
  for (size_t i = first; i < first + (descriptor.preload & 0x7f) && 4 * i + 4 <= arguments.size(); ++i) {
    std::memcpy(&sgprs.emplace_back(), &arguments[4 * i], 4);
  }
  sgprs.resize(descriptor.rsrc2 >> 1 & 31, kGarbage);
  return sgprs;
}

void check_launch(const Program& program, const Kernel& kernel, const Launch& launch) {
  const auto reject = [&](const std::string& why) {
    throw Stop(Stop::Reason::bad_launch, launch.kernel + " cannot be launched " + why);
  };
  const auto product = [](const Dim3& d) { return static_cast<double>(d[0]) * d[1] * d[2]; };
  if (product(launch.grid) == 0) reject("with an empty grid");
  if (product(launch.block) == 0 || product(launch.block) > std::min(kernel.max_threads, 1024U)) {
    reject(fmt::format("with {} threads: it allows 1 to {}", product(launch.block), kernel.max_threads));
  }
  const u64 lds = u64{kernel.descriptor.lds_bytes} + launch.dynamic_shared_bytes;
  const u64 most_lds = program.gpu().shared_bytes;
  if (lds > most_lds) reject(fmt::format("with {} bytes of LDS: {} has {}", lds, program.object().arch, most_lds));
  if (kernel.descriptor.scratch_bytes > 128 * 1024 || kernel.descriptor.argument_bytes > 64 * 1024) {
    reject("with so much scratch, or so many arguments");
  }
  if (program.gpu().lanes == 32 && !has_bit(kernel.descriptor.properties, 10)) unsupported("waves of 64 on RDNA");
  if (has_bit(kernel.descriptor.rsrc2, 10)) unsupported("the workgroup information register");
  if ((kernel.descriptor.rsrc1 >> 12 & 15) != 0) unsupported("rounding modes other than to nearest");
}

}  // namespace

void dispatch(Program& program, const Kernel& kernel, const Launch& launch, GlobalRaces& global) {
  Memory& memory = global.memory;
  check_launch(program, kernel, launch);
  std::vector<std::byte> arguments = lay_out_arguments(kernel, launch);
  constexpr u32 kDynamicStackBytes = 16 * 1024;
  global.begin_launch(launch, launch.grid, [&](u32 site) { return program.describe(site); });
  const Instruction* entry = program.at(Program::kLoadAddress + kernel.entry + kernel.skipped_bytes());
  const Dispatch shared{.program = program,
                        .kernel = kernel,
                        .launch = launch,
                        .global = global,
                        .threads = launch.block[0] * launch.block[1] * launch.block[2],
                        .lds_bytes = kernel.descriptor.lds_bytes + launch.dynamic_shared_bytes,
                        .scratch_bytes = kernel.descriptor.scratch_bytes +
                                         (has_bit(kernel.descriptor.properties, 11) ? kDynamicStackBytes : 0),
                        .user_sgprs = make_user_sgprs(kernel.descriptor, arguments),
                        .entry = entry,
                        .registers = program.registers_from(entry)};

  Packet packet{.scratch_bytes = shared.scratch_bytes, .lds_bytes = shared.lds_bytes};
  for (int axis = 0; axis < 3; ++axis) {
    packet.block[axis] = static_cast<u16>(launch.block[axis]);
    packet.grid_threads[axis] = launch.grid[axis] * launch.block[axis];
  }
  memory.map(
      {"the kernel's arguments", kArgumentsAddress, arguments.size() - Memory::kOverhang, arguments.data(), false});
  memory.map({"the dispatch packet", kPacketAddress, 64, reinterpret_cast<std::byte*>(&packet), false});
  const u64 occupancy = program.gpu().occupancy(shared.threads, shared.lds_bytes);
  Backlog backlog{.total = volume(launch.grid), .room = occupancy * launch.multiprocessors};
  run_grid(launch, backlog, [&] { return make_workgroup(shared); });
}

}  // namespace tilefuzz::emu
