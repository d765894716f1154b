// The launch state follows LLVM's AMDGPUUsage guide, "Kernel Descriptor" and "Initial Kernel Execution State".
#include "emulator/amdgpu/dispatch.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "emulator/amdgpu/wave.h"
#include "emulator/stop.h"
#include "reference/random.h"

namespace tilefuzz::emu {
namespace {

constexpr u64 kArgumentsAddress = Memory::middle_of(4);
constexpr u64 kPacketAddress = Memory::middle_of(5);

bool bit(u32 bits, int index) { return (bits >> index & 1) != 0; }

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

// What every workgroup of a launch shares.
struct Dispatch {
  Program& program;
  const Kernel& kernel;
  const Launch& launch;
  Memory& memory;
  u32 threads;
  u32 lds_bytes;
  u32 scratch_bytes;
  std::vector<u32> user_sgprs;
};

std::optional<u64> hidden_argument(const std::string& kind, const Launch& launch) {
  if (kind == "hidden_grid_dims") return 3;
  if (kind == "hidden_dynamic_lds_size") return launch.dynamic_shared_bytes;
  if (kind.starts_with("hidden_block_count_")) return launch.grid.at(kind.back() - 'x');
  if (kind.starts_with("hidden_group_size_")) return launch.block.at(kind.back() - 'x');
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
    } else if (end > launch.arguments.size()) {
      throw Stop(Stop::Reason::bad_call, fmt::format("{} takes at least {} bytes of arguments, and was given {}",
                                                     launch.kernel, end, launch.arguments.size()));
    }
  }
  return bytes;
}

std::vector<u32> make_user_sgprs(const KernelDescriptor& descriptor, std::span<const std::byte> arguments) {
  std::vector<u32> sgprs;
  const auto add = [&](int property, int count, u64 value) {
    if (!bit(descriptor.properties, property)) return;
    for (int i = 0; i < count; ++i, value >>= 32) sgprs.push_back(static_cast<u32>(value));
  };
  add(0, 4, 0);  // The scratch buffer, which these architectures do not use.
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

// Under s_set_gpr_idx_on, M0 holds an index, and which of a vector instruction's operands it is added to.
Instruction with_indexed_registers(Instruction in, u32 m0) {
  for (int i = 0; i < 4; ++i) {
    Operand& operand = in.operands[i];
    if (operand.kind != Operand::Kind::vector || !bit(m0, 12 + (i + 3) % 4)) continue;
    operand.index += m0 & 0xff;
    if (operand.index + operand.count > kVectorRegisters) {
      throw Stop(Stop::Reason::out_of_bounds, "an index leads outside the register file");
    }
  }
  return in;
}

class AmdWorkgroup final : public Workgroup {
 public:
  explicit AmdWorkgroup(const Dispatch& dispatch)
      : dispatch_(dispatch), order_((dispatch.threads + kLanes - 1) / kLanes) {
    const u32 granule = dispatch.program.arch() == Arch::gfx950 ? 1280 : 512;
    lds_.resize(size_t{(dispatch.lds_bytes + granule - 1) / granule} * granule);
    for (size_t i = 0; i < order_.size(); ++i) {
      // Not value-initialised: only the registers that the program names are ever touched.
      Wave& wave = *waves_.emplace_back(std::make_unique_for_overwrite<Wave>());
      wave.program = &dispatch.program;
      wave.memory = &dispatch.memory;
      wave.lds = lds_;
      wave.lds_bytes = dispatch.lds_bytes;
      wave.scratch.resize(size_t{dispatch.scratch_bytes} * kLanes);
    }
  }

  void start(const Dim3& id, uint64_t schedule_seed) override {
    id_ = id;
    std::ranges::fill(lds_, static_cast<std::byte>(kGarbage & 0xff));
    std::iota(order_.begin(), order_.end(), 0);
    Random(schedule_seed).shuffle(order_);
    for (size_t i = 0; i < waves_.size(); ++i) start_wave(*waves_[i], static_cast<u32>(i));
  }

  int64_t take_turn() override {
    constexpr int64_t kTurn = 200'000;
    int64_t spent = 0;
    while (spent < kTurn && !finished()) {
      for (const u32 index : order_) spent += run_wave(index);
      // Waves that have ended no longer count at a barrier.
      if (std::ranges::any_of(waves_, [](const auto& wave) { return wave->state == Wave::State::running; })) continue;
      for (const auto& wave : waves_) {
        if (wave->state == Wave::State::at_barrier) wave->state = Wave::State::running;
      }
    }
    return spent;
  }

  [[nodiscard]] bool finished() const override {
    return std::ranges::all_of(waves_, [](const auto& wave) { return wave->state == Wave::State::ended; });
  }

  [[nodiscard]] std::string position() const override {
    const auto wave = std::ranges::min_element(waves_, {}, [](const auto& w) { return w->state; });
    return describe(static_cast<u32>(wave - waves_.begin()), *(*wave)->next);
  }

 private:
  void start_wave(Wave& wave, u32 index) {
    const Program& program = dispatch_.program;
    const KernelDescriptor& descriptor = dispatch_.kernel.descriptor;
    for (int i = 0; i < program.vgpr_end(); ++i) wave.v[i].fill(kGarbage);
    for (int i = kFirstAgpr; i < program.agpr_end(); ++i) wave.v[i].fill(kGarbage);
    std::ranges::fill(wave.scratch, static_cast<std::byte>(kGarbage & 0xff));
    wave.s.fill(kGarbage);

    auto* next_sgpr = std::ranges::copy(dispatch_.user_sgprs, wave.s.begin()).out;
    for (int axis = 0; axis < 3; ++axis) {
      if (bit(descriptor.rsrc2, 7 + axis)) *next_sgpr++ = id_[axis];
    }

    const auto [x, y, z] = dispatch_.launch.block;
    const u32 lanes = std::min<u32>(dispatch_.threads - index * kLanes, kLanes);
    for (u32 lane = 0; lane < lanes; ++lane) {
      const u32 thread = index * kLanes + lane;
      wave.v[0][lane] = y * z == 1 ? thread : thread % x | thread / x % y << 10 | thread / x / y << 20;
    }
    wave.set_pair(kExec, kAllLanes >> (kLanes - lanes));

    // Firmware that preloads arguments skips the 256 bytes that would else load them.
    const u64 prologue = (descriptor.preload & 0x7f) != 0 ? 256 : 0;
    wave.next = program.at(Program::kLoadAddress + dispatch_.kernel.entry + prologue);
    wave.state = Wave::State::running;
    wave.scc = wave.indexes_registers = false;
  }

  // Until its next barrier, or for a slice, so that a wave that spins on its neighbour lets it run.
  int64_t run_wave(u32 index) {
    constexpr int64_t kSlice = 20'000;
    Wave& wave = *waves_[index];
    const Instruction* in = nullptr;
    int64_t count = 0;
    try {
      for (; count < kSlice && wave.state == Wave::State::running; ++count) {
        in = wave.next++;
        dispatch_.program.mark_run(in);
        if (wave.indexes_registers && in->text.starts_with("v_")) [[unlikely]] {
          in->execute(wave, with_indexed_registers(*in, wave.s[kM0]));
        } else {
          in->execute(wave, *in);
        }
      }
    } catch (Stop& stop) {
      stop.where = describe(index, *in);
      throw;
    }
    return count;
  }

  [[nodiscard]] std::string describe(u32 wave, const Instruction& in) const {
    return fmt::format("{}, in workgroup ({}), wave {}", dispatch_.program.describe(in), fmt::join(id_, ", "), wave);
  }

  const Dispatch& dispatch_;
  std::vector<std::unique_ptr<Wave>> waves_;
  std::vector<u32> order_;
  std::vector<std::byte> lds_;
  Dim3 id_{};
};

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
  const u64 most_lds = program.arch() == Arch::gfx950 ? 160 * 1024 : 64 * 1024;
  if (lds > most_lds) reject(fmt::format("with {} bytes of LDS: {} has {}", lds, program.object().arch, most_lds));
  if (kernel.descriptor.scratch_bytes > 128 * 1024 || kernel.descriptor.argument_bytes > 64 * 1024) {
    reject("with so much scratch, or so many arguments");
  }
  if (bit(kernel.descriptor.rsrc2, 10)) unsupported("the workgroup information register");
  if ((kernel.descriptor.rsrc1 >> 12 & 15) != 0) unsupported("rounding modes other than to nearest");
}

}  // namespace

void dispatch(Program& program, const Kernel& kernel, const Launch& launch, Memory& memory) {
  check_launch(program, kernel, launch);
  std::vector<std::byte> arguments = lay_out_arguments(kernel, launch);
  constexpr u32 kDynamicStackBytes = 16 * 1024;
  const Dispatch shared{.program = program,
                        .kernel = kernel,
                        .launch = launch,
                        .memory = memory,
                        .threads = launch.block[0] * launch.block[1] * launch.block[2],
                        .lds_bytes = kernel.descriptor.lds_bytes + launch.dynamic_shared_bytes,
                        .scratch_bytes = kernel.descriptor.scratch_bytes +
                                         (bit(kernel.descriptor.properties, 11) ? kDynamicStackBytes : 0),
                        .user_sgprs = make_user_sgprs(kernel.descriptor, arguments)};

  Packet packet{.scratch_bytes = shared.scratch_bytes, .lds_bytes = shared.lds_bytes};
  for (int axis = 0; axis < 3; ++axis) {
    packet.block[axis] = static_cast<u16>(launch.block[axis]);
    packet.grid_threads[axis] = launch.grid[axis] * launch.block[axis];
  }
  memory.map(
      {"the kernel's arguments", kArgumentsAddress, arguments.size() - Memory::kOverhang, arguments.data(), false});
  memory.map({"the dispatch packet", kPacketAddress, 64, reinterpret_cast<std::byte*>(&packet), false});
  run_grid(launch, [&] { return std::make_unique<AmdWorkgroup>(shared); });
}

}  // namespace tilefuzz::emu
