// Floating-point values of any of PTX's types, held in doubles.
#pragma once

#include "emulator/floats.h"
#include "emulator/ptx/scalar.h"

namespace tilefuzz::emu::ptx {

enum class Round : u8 { nearest, zero, down, up, away };  // .rn, .rz, .rm, .rp and .rna

// Arithmetic gives one NaN, whatever its inputs hold.
constexpr u32 kCanonicalNan = 0x7fffffff;
inline float canonical(float x) { return std::isnan(x) ? from_bits<float>(kCanonicalNan) : x; }

// Element `index` of a value that may be packed.
double real_of(Scalar type, u64 bits, int index = 0);

// One element. Where `saturates`, an overflow or an infinity gives the largest finite value.
u64 bits_of(Scalar type, double x, Round round = Round::nearest, bool saturates = false);

double flush_subnormal(Scalar type, double x);

// x + y, rounded to odd: a further rounding, to 51 bits or fewer, then gives what the exact sum would.
double add_for_rounding(double x, double y, Round round);

}  // namespace tilefuzz::emu::ptx
