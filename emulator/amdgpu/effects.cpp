#include "emulator/amdgpu/effects.h"

#include <algorithm>
#include <ranges>

namespace tilefuzz::emu {
namespace {

using Words = std::initializer_list<std::string_view>;

bool starts_with(std::string_view name, Words prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}
bool contains(std::string_view name, Words parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return name.find(part) != std::string_view::npos; });
}

Semantics semantics_of_atomic(std::string_view name, bool returns) {
  // A sum of floats is a result, never a flag.
  const bool may_be_flag = !contains(name, {"f16", "f32", "f64"});
  return {.is_atomic = true,
          .signals = may_be_flag,
          .listens = returns && may_be_flag,
          .modifies = true,
          .swaps = contains(name, {"cmpswap"})};
}

void describe_lds(std::string_view name, Effects& e) {
  e.counter = Counter::lds;
  e.reaches_lds = !contains(name, {"permute", "swizzle"});
  e.loads_register = !e.reaches_lds || contains(name, {"read", "load", "_rtn_"});
  if (e.reaches_lds && !contains(name, {"read", "load", "write", "store"})) {
    e.semantics = semantics_of_atomic(name, contains(name, {"_rtn_"}));
  }
}

void describe_memory(const Instruction& in, const Gpu& gpu, Effects& e) {
  const std::string_view name = in.opcode();
  const bool is_load = contains(name, {"_load_"});
  const bool is_atomic = contains(name, {"_atomic_"});
  const bool invalidates = contains(name, {"_inv", "_wbinv"});
  const bool is_store = contains(name, {"_store_"});
  const bool reaches_device = contains(in.text, {"sc1", "SCOPE_DEV", "SCOPE_SYS"});
  e.loads_lds = in.has(kToLds) || contains(name, {"_load_lds"});
  e.loads_register = (is_load && !e.loads_lds) || (is_atomic && in.returns);
  e.reaches_lds = e.loads_lds || name.starts_with("flat_");
  e.stores_global = (is_store || (is_atomic && !in.returns)) && !name.starts_with("scratch_");
  e.invalidates = invalidates && (reaches_device || contains(name, {"_gl1_", "_wbinvl1"}));
  e.writes_back = name == "buffer_wbl2" && reaches_device;
  if (is_atomic) {
    e.semantics = semantics_of_atomic(name, in.returns);
  } else if (in.is_coherent || in.returns) {
    // Atomic and volatile accesses differ from others only in their cache policy.
    e.semantics = {.is_atomic = true, .signals = is_store, .listens = e.loads_register};
  }
  // Where stores are counted apart, no register waits for one.
  if (!gpu.has(Feature::store_counter) || e.loads_register || invalidates) e.counter = Counter::vector_memory;
  if (name.starts_with("s_")) e.counter = Counter::scalar_memory;
}

bool could_be_in_a_spin_wait(const Instruction& in) {
  return !contains(in.opcode(),
                   {"f16", "f32", "f64", "mul", "mad", "dot", "mfma", "wmma", "store", "write", "barrier"});
}

}  // namespace

Effects effects_of(const Instruction& in, const Gpu& gpu) {
  const std::string_view name = in.opcode();
  Effects e;
  for (const Operand& operand : in.operands) e.registers.add(operand);
  e.crosses_lanes = in.has(kDpp) || contains(name, {"mfma", "wmma", "lane"});
  e.is_memory = true;
  if (name.starts_with("ds_")) {
    describe_lds(name, e);
  } else if (starts_with(name, {"global_", "buffer_", "scratch_", "flat_", "s_load_", "s_store_", "s_atomic_"})) {
    describe_memory(in, gpu, e);
  } else {
    e.is_memory = false;
  }
  e.loads_half = e.loads_register && gpu.has(Feature::true16) && contains(name, {"_d16"});
  return e;
}

void mark_polling_loads(std::span<Instruction> code) {
  constexpr size_t kLongestLoop = 32;
  constexpr size_t kPeeled = 16;  // A compiler may put a copy of the first turn before the loop.
  for (size_t last = 0; last < code.size(); ++last) {
    const uint64_t start = branch_target(code[last]);
    if (!is_branch(code[last]) || start > code[last].address) continue;
    const size_t first = std::ranges::lower_bound(code, start, {}, &Instruction::address) - code.begin();
    const std::span<Instruction> loop = code.subspan(first, last + 1 - first);
    if (loop.size() > kLongestLoop || !std::ranges::all_of(loop, could_be_in_a_spin_wait)) continue;
    for (const Instruction& load : loop) {
      if (!load.effects.loads_register || !(load.effects.reaches_lds || load.is_coherent || load.returns)) continue;
      for (Instruction& in : code.first(last).subspan(first - std::min(first, kPeeled))) {
        if (in.opcode() != load.opcode()) continue;
        Semantics& semantics = in.effects.semantics;
        semantics.is_atomic = semantics.listens = semantics.polls = true;
      }
    }
  }
}

void mark_swap_loops(std::span<Instruction> code) {
  constexpr size_t kFarthest = 64;
  for (size_t place = 0; place < code.size(); ++place) {
    const Instruction& swap = code[place];
    if (!swap.returns || !contains(swap.opcode(), {"_atomic_cmpswap"}) || swap.operands[0].count != 1) continue;
    const auto has_its_address = [&](const Instruction& load) {
      return load.effects.loads_register && load.effects.counter == swap.effects.counter && !load.returns &&
             load.operands[1].index == swap.operands[1].index && load.offsets[0] == swap.offsets[0];
    };
    auto before = std::views::reverse(code.first(place).last(std::min(place, kFarthest)));
    const auto load = std::ranges::find_if(before, has_its_address);
    if (load != before.end()) load->effects.starts_swap_loop = true;
  }
}

}  // namespace tilefuzz::emu
