// ggml's quantised blocks, and the kernel's arguments. Host and device code share this.
#pragma once

namespace mmq {

constexpr int kBlock = 32;

// Value i is scale * quants[i]. A scale is an f16.
struct BlockQ8 {
  unsigned short scale;
  signed char quants[kBlock];
};

// Value i is scale * (nibble - 8), from the low nibble of quants[i], or the high one of quants[i - 16].
struct BlockQ4 {
  unsigned short scale;
  unsigned char quants[kBlock / 2];
};

// Eight blocks. Value i of block j is scale * (6 bits) * nibble - min_scale * (6 bits).
struct BlockQ4K {
  unsigned short scale, min_scale;
  unsigned char six_bits[12];
  unsigned char quants[128];
};

// Eight blocks. Value i is scale * scales[i / 16] * (6 bits - 32), from a nibble of `low` and two bits of `high`.
struct BlockQ6K {
  unsigned char low[128];
  unsigned char high[64];
  signed char scales[16];
  unsigned short scale;
};

struct Arguments {
  const void* weights;      // [batch][m][blocks], of any kind
  const void* activations;  // [batch][n][k / 32], of BlockQ8
  void* d;                  // f32
  long long d_batch_stride;
  long long d_row_stride;
  long long d_col_stride;
  int m;
  int n;
  int blocks;  // k / 32
};

}  // namespace mmq
