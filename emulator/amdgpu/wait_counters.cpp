#include "emulator/amdgpu/wait_counters.h"

#include <bit>

namespace tilefuzz::emu {

void WaitCounters::reset() {
  for (Queue& queue : queues_) queue.entries.clear();
  recount();
}

void WaitCounters::recount() {
  pending_ = {};
  has_pending_ = false;
  for (const Queue& queue : queues_) {
    for (const Entry& entry : queue.entries) mark(entry.load);
  }
}

WaitCounters::EarlyUse WaitCounters::take_early_use(const Instruction& in, uint64_t lanes) {
  const auto is_narrow = [&] {
    return in.opcode().ends_with("16") || in.opcode().ends_with("8") || in.effects.loads_half;
  };
  for (Queue& queue : queues_) {
    for (auto entry = queue.entries.begin(); entry != queue.entries.end(); ++entry) {
      const Instruction& load = *entry->load.instruction;
      const Operand& result = load.operands[0];
      const bool is_scalar = result.kind == Operand::Kind::scalar;
      const uint64_t shared_lanes = is_scalar ? 1 : lanes & entry->load.lanes;
      // A narrow instruction may be using the other half.
      if (!load.effects.loads_register || shared_lanes == 0 || (load.effects.loads_half && is_narrow())) continue;
      // Loads of one kind end in order, so one may follow another into a register.
      const bool follows = in.effects.loads_register && in.effects.counter == load.effects.counter;
      for (size_t i = follows ? 1 : 0; i < in.operand_count; ++i) {
        const Operand& operand = in.operands[i];
        const int first = std::max(operand.index, result.index);
        if (operand.kind != result.kind ||
            first >= std::min(operand.index + operand.count, result.index + result.count))
          continue;
        queue.entries.erase(entry);
        recount();
        return {
            .load = &load, .index = first + (is_scalar ? kVectorRegisters : 0), .lane = std::countr_zero(shared_lanes)};
      }
    }
  }
  return {};
}

}  // namespace tilefuzz::emu
