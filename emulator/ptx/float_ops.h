// Floating-point arithmetic, in every width (PTX ISA, 9.7.3 and 9.7.4).
#pragma once

#include "emulator/ptx/opcodes.h"

namespace tilefuzz::emu::ptx {

Execute decode_float_op(Decoder& d, const std::string& name, Scalar type);

}  // namespace tilefuzz::emu::ptx
