// Draws shapes beyond a few tiles: each axis over its whole range and with every residue, the count of tiles against
// that of the multiprocessors, real models' layers at real batch sizes, and operands that outgrow a 32-bit index.
#pragma once

#include "fuzz/search/shapes.h"
#include "fuzz/search/size_schedule.h"

namespace tilefuzz {

// One that the turn can afford, if any is found.
Sizes draw_larger_shape(const ShapeRequest& request, const SizeTurn& turn);

// Libraries keep their fastest kernels for aligned shapes and strides, so about half of these are.
bool is_aligned_style(uint64_t style, SizeClass size);

}  // namespace tilefuzz
