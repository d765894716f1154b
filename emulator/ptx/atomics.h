// The operations of atom, red and the reducing copies (PTX ISA, "atom").
#pragma once

#include "emulator/ptx/decoder.h"

namespace tilefuzz::emu::ptx {

enum class Reduction : u8 { add, min, max, bit_and, bit_or, bit_xor, increment, decrement, exchange, compare_and_swap };

Reduction take_reduction(Decoder& d);

// Changes one value of `type` in memory, and returns what it was. `swapped_in` is for compare_and_swap.
u64 reduce_at(Warp& w, Space space, u64 address, int lane, Reduction reduction, Scalar type, u64 operand,
              u64 swapped_in = 0);

}  // namespace tilefuzz::emu::ptx
