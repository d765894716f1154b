// One stage of the K loop, where the instruction applies an e8m0 scale to each 32 of K itself. It is part of
// mainloop.h's namespace.
#pragma once

// The scales of four repeats share a register. A staged scale is a power of two, and its exponent field is its code.
template <int kRepeats>
DEVICE void pack_scales(int* words, const float* staged, int repeat_step) {
#pragma unroll
  for (int i = 0; i < kRepeats; ++i) {
    const int code = __builtin_bit_cast(int, staged[i * repeat_step]) >> 23;
    words[i / 4] = (i % 4 == 0 ? 0 : words[i / 4]) | code << i % 4 * 8;
  }
}

DEVICE void multiply_stage(Accumulators& sums, const Stage& stage, const Arguments& p, const Place& at, int tile) {
#pragma unroll 1
  for (int step = 0; step < K_REPEAT; ++step) {
    const int block = step * (Atom::kK / SCALE_K) + at.lane / Atom::kM;
    const int line = at.lane % Atom::kM;
    int a_scales[(M_REPEAT + 3) / 4];
    int b_scales[(N_REPEAT + 3) / 4];
    pack_scales<M_REPEAT>(a_scales, stage.a_scale + block * kTileM + at.wave_row + line, Atom::kM);
    pack_scales<N_REPEAT>(b_scales, stage.b_scale + block * kTileN + at.wave_col + line * kColumnStep, kRepeatStep);

    Atom::B b[N_REPEAT];
#pragma unroll
    for (int j = 0; j < N_REPEAT; ++j) b[j] = load_b(stage, p, at, tile, step, j);
#pragma unroll
    for (int i = 0; i < M_REPEAT; ++i) {
      const Atom::A a = load_a(stage, at, step, i);
      const int a_byte = i % 4;
#pragma unroll
      for (int j = 0; j < N_REPEAT; ++j) {
        sums.raw[i][j] = Atom::multiply(a, b[j], sums.raw[i][j], a_scales[i / 4], a_byte, b_scales[j / 4], j % 4);
      }
    }
  }
}
