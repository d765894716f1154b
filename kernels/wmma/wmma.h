// What the two targets on WMMA share.
#pragma once

#include "kernels/embedded.h"

namespace tilefuzz::kernels {

// The architectures, and the waves and registers of a tile.
void declare_wmma_tile(Declare& t);

// Sets wmma_atom.h up for the operands' types, and claims the instruction.
void choose_wmma(Build& b, const std::string& a_type, const std::string& b_type);

}  // namespace tilefuzz::kernels
