// The table of opcodes. Each class of instruction adds its own, in a file of its own.
#pragma once

#include <map>
#include <string>

#include "emulator/amdgpu/instruction.h"

namespace tilefuzz::emu {

struct Opcode {
  Handler execute;
  uint16_t modifiers = kNoModifiers;
  bool ignores_operands = false;
};

class OpcodeTable {
 public:
  explicit OpcodeTable(const Gpu& gpu);

  [[nodiscard]] const Gpu& gpu() const { return gpu_; }
  [[nodiscard]] bool has(Feature feature) const { return gpu_.has(feature); }
  void add(const std::string& name, Opcode opcode) { opcodes_.emplace(name, opcode); }
  // Another name for an opcode that is already there.
  void alias(const std::string& name, const std::string& known) { add(name, opcodes_.at(known)); }
  [[nodiscard]] const Opcode* find(std::string_view name) const {
    const auto found = opcodes_.find(name);
    return found == opcodes_.end() ? nullptr : &found->second;
  }

 private:
  Gpu gpu_;
  std::map<std::string, Opcode, std::less<>> opcodes_;
};

// Of a GPU that has a row.
const OpcodeTable& opcodes_of(const Gpu& gpu);

inline void do_nothing(Wave& /*wave*/, const Instruction& /*in*/) {}

void add_control_ops(OpcodeTable& table);
void add_scalar_ops(OpcodeTable& table);
void add_scalar_float_ops(OpcodeTable& table);
void add_integer_ops(OpcodeTable& table);
void add_float_ops(OpcodeTable& table);
void add_double_ops(OpcodeTable& table);
void add_compare_ops(OpcodeTable& table);
void add_packed_ops(OpcodeTable& table);
void add_lane_ops(OpcodeTable& table);
void add_memory_ops(OpcodeTable& table);
void add_lds_ops(OpcodeTable& table);
void add_mfma_ops(OpcodeTable& table);
void add_wmma_ops(OpcodeTable& table);
void add_rdna_names(OpcodeTable& table);

}  // namespace tilefuzz::emu
