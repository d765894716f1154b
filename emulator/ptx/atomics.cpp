#include "emulator/ptx/atomics.h"

#include <cstring>

#include "emulator/ptx/reals.h"

namespace tilefuzz::emu::ptx {
namespace {

u64 reduce_reals(Reduction reduction, Scalar type, u64 old, u64 operand, bool flushes) {
  const auto flushed = [&](double x) { return flushes ? flush_subnormal(type, x) : x; };
  u64 result = 0;
  for (int i = 0; i < type.count; ++i) {
    const double a = flushed(real_of(type, old, i));
    const double b = flushed(real_of(type, operand, i));
    const double x = reduction == Reduction::min   ? std::fmin(a, b)
                     : reduction == Reduction::max ? std::fmax(a, b)
                                                   : a + b;
    result |= bits_of(type, flushed(x)) << i * type.bits;
  }
  return result;
}

u64 reduce_integers(Reduction reduction, Scalar type, u64 a, u64 b, u64 swapped_in) {
  const bool is_less = type.is_signed() ? static_cast<i64>(a) < static_cast<i64>(b) : a < b;
  switch (reduction) {
    case Reduction::add: return a + b;
    case Reduction::min: return is_less ? a : b;
    case Reduction::max: return is_less ? b : a;
    case Reduction::bit_and: return a & b;
    case Reduction::bit_or: return a | b;
    case Reduction::bit_xor: return a ^ b;
    case Reduction::increment: return a >= b ? 0 : a + 1;
    case Reduction::decrement: return a == 0 || a > b ? b : a - 1;
    case Reduction::exchange: return b;
    case Reduction::compare_and_swap: break;
  }
  return a == b ? swapped_in : a;
}

}  // namespace

Reduction take_reduction(Decoder& d) {
  d.take("noftz");
  return static_cast<Reduction>(d.require_any({"add", "min", "max", "and", "or", "xor", "inc", "dec", "exch", "cas"}));
}

u64 reduce_at(Warp& w, Space space, u64 address, int lane, Reduction reduction, Scalar type, u64 operand,
              u64 swapped_in) {
  const u32 bytes = type.width() / 8;
  u64 old = 0;
  std::memcpy(&old, w.load(space, address, bytes, lane), bytes);
  // Sums of f32 lose their subnormals in global memory alone.
  const u64 result = type.is_real()
                         ? reduce_reals(reduction, type, old, operand, type == kF32 && !w.is_shared(space, address))
                         : reduce_integers(reduction, type, type.extend(old), type.extend(operand), swapped_in);
  w.store(space, address, std::as_bytes(std::span(&result, 1)).first(bytes), lane);
  return old;
}

}  // namespace tilefuzz::emu::ptx
