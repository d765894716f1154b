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

struct Arguments {
  const void* weights;      // [batch][m][k / 32], of either kind of block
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
