// An opcode of the scalar ALU is a lambda over its sources.
#pragma once

#include "emulator/amdgpu/opcodes.h"
#include "emulator/amdgpu/wave.h"

namespace tilefuzz::emu {

enum class Scc : u8 { kept, nonzero };

// d = function(sources...)
template <Scc kScc, class Function>
void salu(OpcodeTable& table, const std::string& name, Function /*function*/) {
  table.add(
      name, {[](Wave& wave, const Instruction& in) {
        using S = Signature<Function>;
        const auto result = [&]<size_t... kSlot>(std::index_sequence<kSlot...>) {
          return Function{}(wave.scalar<std::tuple_element_t<kSlot, typename S::Tuple>>(in.operands[1 + kSlot])...);
        }(std::make_index_sequence<S::kArity>{});
        wave.set_scalar(in.operands[0], result);
        if (kScc == Scc::nonzero) wave.scc = result != 0;
      }});
}

}  // namespace tilefuzz::emu
