#include "emulator/amdgpu/opcodes.h"

#include <mutex>

namespace tilefuzz::emu {

OpcodeTable::OpcodeTable(const Gpu& gpu) : gpu_(gpu) {
  for (const auto add_class : {add_control_ops, add_scalar_ops, add_integer_ops, add_float_ops, add_double_ops,
                               add_compare_ops, add_packed_ops, add_lane_ops, add_memory_ops, add_lds_ops}) {
    add_class(*this);
  }
  if (has(Feature::mfma)) add_mfma_ops(*this);
  if (has(Feature::wmma)) add_wmma_ops(*this);
  if (has(Feature::scalar_floats)) add_scalar_float_ops(*this);
  if (has(Feature::rdna_mnemonics)) add_rdna_names(*this);
}

const OpcodeTable& opcodes_of(const Gpu& gpu) {
  static std::mutex mutex;
  static std::map<std::string_view, OpcodeTable> tables;
  const std::scoped_lock lock(mutex);
  return tables.try_emplace(gpu.name, gpu).first->second;
}

}  // namespace tilefuzz::emu
