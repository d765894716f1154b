#include "emulator/amdgpu/opcodes.h"

namespace tilefuzz::emu {

OpcodeTable::OpcodeTable(Arch arch) : arch_(arch) {
  for (const auto add_class : {add_control_ops, add_scalar_ops, add_integer_ops, add_float_ops, add_compare_ops,
                               add_packed_ops, add_lane_ops, add_memory_ops, add_lds_ops, add_matrix_ops}) {
    add_class(*this);
  }
}

const OpcodeTable& opcodes_of(Arch arch) {
  static const std::array<OpcodeTable, 2> kTables{OpcodeTable(Arch::gfx942), OpcodeTable(Arch::gfx950)};
  return kTables[static_cast<size_t>(arch)];
}

}  // namespace tilefuzz::emu
