// The kernels' arguments. Host and device code share this.
#pragma once

namespace moe {

// In the order of target.cpp's lists.
enum Zero : unsigned char { kNoZero, kInteger, kOffset, kMidpoint };
enum Activation : unsigned char { kNoActivation, kRelu, kRelu2, kGelu, kGeluTanh, kGeluQuick, kSilu };
enum Gate : unsigned char { kNoGate, kHalves, kInterleaved };

constexpr int kFinishThreads = 64;

// A slot is a row of the product: a token with one of its experts, or a row of a group.
struct Arguments {
  const void* a;         // [line][k]
  const void* b;         // [matrix][n][k]
  const void* b_scale;   // [matrix][n][block], of A's type
  const void* b_zero;    // The same, or i32
  const void* g_idx;     // i32 [k]
  const void* bias;      // f32 [matrix][n]
  const void* topk_ids;  // i32 [slot]
  const void* weights;   // f32 [slot]
  const void* slots;     // i32, sorted by group
  const void* starts;    // i32 [group + 1], in `slots`. A last group holds the slots that are only zeroed.
  const void* k_starts;  // i32 [group + 1], where groups share out K
  void* staged;          // f32 [slot][column], where `finish` comes after
  void* d;
  void* out_scale;  // f32 [row][block]
  long long ldd;
  int m, n, k;
  int groups;
  int slots_per_line;  // Of A.
  int summed_slots;    // Zero where they are kept apart.
  int rows, cols;      // Of D.
  int block_k, blocks;
  int bias_stride;
  int out_block;
  int scales_up;  // To a power of two.
  Zero zero;
  Activation activation;
  Gate gate;
  float clamp, up_shift;
};

}  // namespace moe
