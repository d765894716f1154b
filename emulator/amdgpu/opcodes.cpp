#include "emulator/amdgpu/opcodes.h"

namespace tilefuzz::emu {

OpcodeTable::OpcodeTable(Arch arch) : arch_(arch) {
  for (const auto add_class : {add_control_ops, add_scalar_ops, add_integer_ops, add_float_ops, add_compare_ops,
                               add_packed_ops, add_lane_ops, add_memory_ops, add_lds_ops}) {
    add_class(*this);
  }
  if (!is_rdna(arch)) {
    add_mfma_ops(*this);
    return;
  }
  for (const auto add_class : {add_scalar_float_ops, add_wmma_ops, add_rdna_names}) add_class(*this);
}

const OpcodeTable& opcodes_of(Arch arch) {
  static const std::array<OpcodeTable, kArchs.size()> kTables{OpcodeTable(Arch::gfx942), OpcodeTable(Arch::gfx950),
                                                              OpcodeTable(Arch::gfx1100), OpcodeTable(Arch::gfx1201)};
  return kTables[static_cast<size_t>(arch)];
}

}  // namespace tilefuzz::emu
