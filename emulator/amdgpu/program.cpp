#include "emulator/amdgpu/program.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "emulator/amdgpu/disassembler.h"
#include "emulator/amdgpu/dispatch.h"
#include "emulator/amdgpu/effects.h"
#include "emulator/amdgpu/opcodes.h"
#include "emulator/stop.h"

namespace tilefuzz::emu {
namespace {

const Gpu& require_gpu(const std::string& arch) {
  const Gpu* gpu = find_gpu(arch);
  if (gpu == nullptr || !gpu->has_emulator) unsupported("the architecture " + arch);
  return *gpu;
}

[[noreturn]] void run_off_the_end(Wave& /*wave*/, const Instruction& /*in*/) {
  throw Stop(Stop::Reason::illegal_instruction, "the kernel ran past the end of its code");
}

// Decodes each encoding once: most of an unrolled kernel's occur many times.
class Decodings {
 public:
  struct Line {
    std::vector<Instruction> steps;
    size_t size = 0;
  };

  explicit Decodings(const Gpu& gpu) : gpu_(gpu), disassembler_(std::string(gpu.name)) {}

  // What `code` starts with. It lasts until the next call.
  const Line& first_of(std::string_view code) {
    for (const size_t size : {4, 8, 12}) {
      if (const auto known = known_.find(code.substr(0, size)); known != known_.end()) return known->second;
    }
    const auto [assembly, size] = disassembler_.decode(code);
    Line line{.steps = parse_line(assembly, gpu_), .size = size};
    // Bytes that mean nothing alone may also start a longer instruction.
    const bool is_known = opcodes_of(gpu_).find(line.steps.back().opcode()) != nullptr;
    Line& place = is_known ? known_[code.substr(0, size)] : unknown_;
    place = std::move(line);
    return place;
  }

 private:
  const Gpu& gpu_;
  Disassembler disassembler_;
  std::unordered_map<std::string_view, Line> known_;
  Line unknown_;
};

void count_idle(std::span<Instruction> code) {
  uint32_t idle = 0;
  for (Instruction& in : std::views::reverse(code)) {
    in.idle_after = idle;
    idle = in.execute == do_nothing && !in.effects.is_memory ? idle + 1 : 0;
  }
}

// A stretch of `code` that a wave which starts at `entry` cannot leave. Where it makes calls, or uses registers
// that it does not name, that is taken to be all of it.
std::span<const Instruction> reach_of(std::span<const Instruction> code, const Instruction* entry) {
  uint64_t furthest = 0;
  for (const Instruction& in : std::span(entry, std::to_address(code.end()))) {
    const std::string_view name = in.opcode();
    const uint64_t target = is_branch(in) ? branch_target(in) : entry->address;
    const bool indexes = name.starts_with("v_movrel") || name == "s_set_gpr_idx_on";
    if (target < entry->address || name == "s_setpc_b64" || name == "s_swappc_b64" || indexes) break;
    furthest = std::max(furthest, target);
    if ((name == "s_endpgm" || name == "s_branch") && furthest <= in.address) return {entry, &in + 1};
  }
  return code;
}

}  // namespace

Program::Program(std::string_view file) : object_(file), gpu_(require_gpu(object_.arch)) {
  Decodings decodings(gpu_);
  const std::string_view text = std::string_view(object_.image).substr(object_.text_address, object_.text_size);
  instructions_.reserve(text.size() / 5);
  index_of_word_.assign(text.size() / 4, -1);
  for (uint64_t offset = 0; offset + 4 <= text.size();) {
    const auto& [steps, size] = decodings.first_of(text.substr(offset));
    index_of_word_[offset / 4] = static_cast<int32_t>(instructions_.size());
    for (const Instruction& step : steps) {
      instructions_.emplace_back(step).address = kLoadAddress + object_.text_address + offset;
      coverage_.add_site(object_.lines.find(object_.text_address + offset), std::array{step.opcode()});
    }
    offset += size;
  }
  mark_polling_loads(instructions_);
  mark_swap_loops(instructions_);
  count_idle(instructions_);
  Instruction& last = instructions_.emplace_back();
  last.execute = run_off_the_end;
  last.address = kLoadAddress + object_.text_address + text.size();
  coverage_.add_site({}, {});
  object_.image.resize(object_.image.size() + Memory::kOverhang);
}

const Kernel& Program::find_kernel(const std::string& name) const {
  const auto kernel = object_.kernels.find(name);
  if (kernel == object_.kernels.end())
    throw Stop(Stop::Reason::bad_call, "its code has no kernel named " + name + ". Is it extern \"C\"?");
  return kernel->second;
}

std::vector<std::pair<uint64_t, uint64_t>> Program::parameters(const std::string& kernel) {
  std::vector<std::pair<uint64_t, uint64_t>> places;
  for (const auto& [kind, offset, size, is_padding] : find_kernel(kernel).arguments) {
    if (!kind.starts_with("hidden_")) places.emplace_back(offset, size);
  }
  return places;
}

KernelLimits Program::limits(const std::string& kernel) {
  const Kernel& found = find_kernel(kernel);
  return {.static_shared_bytes = found.descriptor.lds_bytes,
          .local_bytes = found.descriptor.scratch_bytes,
          .most_threads = static_cast<int>(std::min(found.max_threads, 1024U))};
}

void Program::launch(const Launch& launch, GlobalRaces& global) {
  Memory& memory = global.memory;
  memory.map({.name = "the code object",
              .address = kLoadAddress,
              .size = object_.image.size() - Memory::kOverhang,
              .data = reinterpret_cast<std::byte*>(object_.image.data()),
              .writable = true});
  dispatch(*this, find_kernel(launch.kernel), launch, global);
}

// Its kernels may share functions, so all of them count.
void Program::take_coverage(const std::string& /*kernel*/, Coverage& coverage) {
  coverage_.add_to(coverage, [this](uint32_t site) {
    const Instruction& in = instructions_[site];
    const uint64_t address = in.address - kLoadAddress;
    const std::optional<SourceLine> line = object_.lines.line_at(address);
    const bool is_skipped = std::ranges::any_of(std::views::values(object_.kernels), [&](const Kernel& kernel) {
      return address - kernel.entry < kernel.skipped_bytes();
    });
    // Functions are padded with these, under the last line of the one before.
    const bool is_padding = in.opcode() == "s_nop" || in.opcode() == "s_code_end";
    return line && !is_padding && !is_skipped ? std::vector{*line} : std::vector<SourceLine>{};
  });
}

const Instruction* Program::at(uint64_t address) const {
  const uint64_t word = (address - kLoadAddress - object_.text_address) / 4;
  if (word >= index_of_word_.size() || index_of_word_[word] < 0) {
    throw Stop(Stop::Reason::illegal_instruction, fmt::format("a jump to {:#x}, where no instruction starts", address));
  }
  return &instructions_[index_of_word_[word]];
}

Program::RegisterEnds Program::registers_from(const Instruction* entry) {
  const auto [known, is_new] = registers_.try_emplace(entry);
  RegisterEnds& ends = known->second;
  if (!is_new) return ends;
  for (const Instruction& in : reach_of(instructions_, entry)) {
    for (const Operand& operand : in.operands) {
      if (operand.kind != Operand::Kind::vector) continue;
      int& end = operand.index < kFirstAgpr ? ends.vgprs : ends.agprs;
      end = std::max(end, operand.index + operand.count);
    }
  }
  return ends;
}

// The compiler gives no line to what it merges from several. That takes the last line before it.
std::optional<SourceLine> Program::line_near(uint64_t address) const {
  constexpr uint64_t kNearby = 1024;
  for (uint64_t back = 0; back <= std::min(address, kNearby); back += 4) {
    if (std::optional<SourceLine> line = object_.lines.line_at(address - back)) return line;
  }
  return std::nullopt;
}

std::string Program::describe(const Instruction& in) const {
  const uint64_t address = in.address - kLoadAddress;
  const std::optional<SourceLine> line = line_near(address);
  if (!line) return fmt::format("address {:#x} ({})", address, in.text);
  return fmt::format("{}{} ({})", object_.lines.line_at(address) ? "" : "code after ", in_brief(*line), in.text);
}

Place Program::place_of(uint32_t site, const std::string& kernel) const {
  const Instruction& in = instructions_[site];
  if (const std::optional<SourceLine> line = line_near(in.address - kLoadAddress)) return {.lines = {*line}};
  return {.instruction = fmt::format("{} in {}", in.opcode(), kernel)};
}

}  // namespace tilefuzz::emu
