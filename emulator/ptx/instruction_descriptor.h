// The 32 bits that give a tcgen05.mma its shape and its types (PTX ISA, "Instruction descriptor" and "Various
// combinations of .kind and shapes"). ptxas checks none of them.
#pragma once

#include "emulator/ptx/tensor_core.h"

namespace tilefuzz::emu::ptx {

// What the instruction's own modifiers say.
struct MmaForm {
  enum class Kind : u8 { f16, tf32, f8f6f4, i8, mxf8f6f4, mxf4, mxf4nvf4 };

  Kind kind;
  u32 ctas;
  bool is_weight_stationary;
  u32 scale_blocks;  // For each row of A. Zero for a kind with no scales.
};

struct InstructionDescriptor {
  struct Operand {
    Scalar type;
    bool is_negated;
    bool is_k_major;
    u32 scale_byte;
  };

  // Throws Stop.
  InstructionDescriptor(u32 bits, const MmaForm& form);

  u32 m;
  u32 n;
  Operand a{};
  Operand b{};
  Type scale_type;
  Arithmetic arithmetic;
};

}  // namespace tilefuzz::emu::ptx
