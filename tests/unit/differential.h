// Compiled twice: for the host, and for the GPU. LLVM knows the ISA independently of the emulator, so where the two
// agree on random inputs, the emulator has the opcodes right that LLVM chose.
#pragma once

#ifndef BOTH
#define BOTH inline
#endif

// NOLINTBEGIN(modernize-*, bugprone-*, readability-*): it must compile with no headers.
namespace differential {

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
using i64 = long long;
using half = _Float16;
using half2 = half __attribute__((ext_vector_type(2)));
using float2 = float __attribute__((ext_vector_type(2)));
using short2 = short __attribute__((ext_vector_type(2)));
using byte4 = u8 __attribute__((ext_vector_type(4)));

constexpr int kResults = 112;

#define BITS(x) __builtin_bit_cast(u32, x)
#define LOW_BITS(x) __builtin_bit_cast(u16, static_cast<half>(x))

template <class T>
BOTH T least(T a, T b) {
  return a < b ? a : b;
}
template <class T>
BOTH T most(T a, T b) {
  return a < b ? b : a;
}
BOTH u32 fold(u64 x) { return u32(x) * 3 + u32(x >> 32); }

// Older hosts' run-time libraries lack this conversion.
BOTH u32 to_bf16(float x) {
#ifdef __HIP__
  return __builtin_bit_cast(u16, __bf16(x));
#else
  return (BITS(x) + 0x7fff + (BITS(x) >> 16 & 1)) >> 16;
#endif
}

BOTH u32* integers(u32 a, u32 b, u32 c, u32* out) {
  const int i = a, j = b;
  const u64 x = u64(a) << 32 | c, y = u64(c) << 29 ^ b;
  const u32 results[] = {a + b + c,
                         a - b,
                         77 - a,
                         a * b,
                         (a ^ b) + c,
                         (a << 3) + b,
                         (a + b) << 5,
                         (a & b) | c,
                         a | b | c,
                         ~(a ^ b),
                         (a & b) | (~a & c),
                         (a & ~b) ^ (c | a),
                         a << (b & 31),
                         a >> (b & 31),
                         u32(i >> (b & 31)),
                         a >> 7 & 0x1ff,
                         u32(i << 9 >> 20),
                         a << 11 | b >> 21,
                         a / (b | 1),
                         a % (c >> 20 | 1),
                         u32(i / (j >> 12 | 2)),
                         u32(i % 1000),
                         a / 7,
                         (a & 0xffffff) * (b & 0xffffff) + c,
                         u32((i >> 8) * i64(j >> 8)),
                         u32(u64(a) * b >> 32),
                         u32(i64(i) * j >> 32),
                         least(a, b),
                         u32(most(i, j)),
                         u32(least(most(i, -5000), 90000)),
                         least(least(a, b), c),
                         i < 0 ? 0 - a : a,
                         a > b ? a - b : 0,
                         a + b < a ? ~0u : a + b,
                         i < j ? b : c,
                         a >= c ? 5u : b,
                         u32(a == b) + u32(i > j),
                         u32(__builtin_popcount(a)),
                         u32(__builtin_clz(a | 1)),
                         u32(__builtin_ctz(a | 1 << 30)),
                         __builtin_bitreverse32(a),
                         __builtin_bswap32(a),
                         fold(x + y),
                         fold(x - y),
                         fold(x * y),
                         fold(x << (b & 63)),
                         fold(x >> (b & 63)),
                         fold(i64(x) >> (b & 63)),
                         fold(u64(a) * b + y),
                         fold(i64(i) * j + y),
                         fold((x << 2) + y),
                         x < y ? a : b,
                         i64(x) >= i64(y) ? a : b,
                         fold(x / (y >> 20 | 1)),
                         u32(__builtin_popcountll(x))};
  for (const u32 result : results) *out++ = result;
  return out;
}

BOTH u32* narrow_integers(u32 a, u32 b, u32 c, u32* out) {
  const short2 p = __builtin_bit_cast(short2, a & 0x807f807f), q = __builtin_bit_cast(short2, b & 0x80ff00ff);
  const byte4 r = __builtin_bit_cast(byte4, a), s = __builtin_bit_cast(byte4, b);
  const byte4 shuffled = __builtin_shufflevector(r, s, 6, 1, 3, 4);
  const u32 results[] = {u16(a + b),
                         u16(a * b + c),
                         u16(u16(a) >> (b & 15)),
                         u16(short(a) >> (b & 15)),
                         u32((signed char)(a >> 8) * (signed char)(b >> 16)),
                         u32(u8(a >> 16) + u16(b >> 16)),
                         u16(a) < u16(b) ? a : b,
                         short(a >> 16) > short(b) ? a : c,
                         least(u16(a), u16(c)),
                         BITS(p + q),
                         BITS(p - q),
                         BITS(p * q),
                         BITS(p >> 3),
                         BITS(q << 2),
                         BITS(__builtin_elementwise_max(p, q)),
                         BITS(r + s),
                         BITS(r >> 2),
                         BITS(shuffled),
                         (a & 0xffff) | b << 16,
                         a >> 16 | (b & 0xffff0000)};
  for (const u32 result : results) *out++ = result;
  return out;
}

BOTH u32* floats(u32 a, u32 b, u32 c, u32* out) {
  const float x = int(a) / 65536.0f / 256, y = (b >> 8) / 65536.0f + 0.25f, z = int(c) / 65536.0f / 4096;
  const half h = x, g = y;
  const half2 p = {h, g}, q = {half(z), h};
  const float2 v = {x, y}, w = {z, x};
  const float2 product = v * w.yx, sum = v - w;
  const u32 results[] = {BITS(x + y),
                         BITS(x - 1.0f),
                         BITS(4.0f - z),
                         BITS(-x * __builtin_fabsf(z)),
                         BITS(__builtin_fmaf(x, y, z)),
                         BITS(__builtin_fmaf(x, 3.7f, z)),
                         BITS(__builtin_fmaf(x, y, 9.1f)),
                         BITS(x / y),
                         BITS(__builtin_fminf(x, z)),
                         BITS(__builtin_fmaxf(__builtin_fmaxf(x, y), z)),
                         BITS(__builtin_floorf(x)),
                         BITS(__builtin_truncf(x)),
                         BITS(__builtin_rintf(z)),
                         BITS(__builtin_copysignf(y, x)),
                         u32(int(x)),
                         u32(y),
                         BITS(float(u8(a >> 8))),
                         x < z ? a : b,
                         !(x >= y) ? a : c,
                         __builtin_isnormal(__builtin_bit_cast(float, a)) ? b : c,
                         BITS(x > 0 ? -y : z),
                         LOW_BITS(h + g),
                         LOW_BITS(h * half(0.5)),
                         LOW_BITS(-h),
                         h < half(z) ? a : b,
                         BITS(float(h) * z),
                         LOW_BITS(short(a)),
                         BITS(__builtin_fmaf(float(h), float(g), z)),
                         BITS(p + q),
                         BITS(p * q.yx),
                         BITS(p - half(2)),
                         BITS(product.x),
                         BITS(product.y),
                         BITS(sum.x),
                         BITS(sum.y),
                         to_bf16(x),
                         BITS(float(i64(u64(a) << 20 ^ b)))};
  for (const u32 result : results) *out++ = result;
  return out;
}

BOTH void compute(const u32* in, u32* out) {
  floats(in[0], in[1], in[2], narrow_integers(in[0], in[1], in[2], integers(in[0], in[1], in[2], out)));
}

}  // namespace differential
// NOLINTEND(modernize-*, bugprone-*, readability-*)
