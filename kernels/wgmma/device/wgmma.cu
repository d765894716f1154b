// A GEMM on Hopper's wgmma. Each warpgroup has 64 rows of the tile, and a further warp fills the stages.
// The sums' layout is the PTX ISA's "Register Fragments for wgmma.mma_async.m64nNk16".
#include "nvidia.h"
// These need the platform's definitions first.
#include "output.h"
#include "pipeline.h"
#include "scales.h"

namespace tiled {

constexpr int kTileM = ATOM_M * M_TILES;
constexpr int kConsumers = 128 * M_TILES;
constexpr int kSums = ATOM_N / 2;

DEVICE int row_of(int sum) { return thread_x() / 32 * 16 + thread_x() % 32 / 4 + sum / 2 % 2 * 8; }
DEVICE int col_of(int sum) { return sum / 4 * 8 + thread_x() % 4 * 2 + sum % 2; }

#if PROMOTES
struct TileScales {
  float a[kTileM];
  float b[ATOM_N];

  DEVICE void fill(const Arguments& p, const Origin& at, int row, int k) {
#pragma unroll 1
    for (int i = thread_x() % 32; i < kTileM; i += 32)
      a[i] = scale_or_one<AScale>(p.a_scale, at.batch, row + i, at.row_end, k, p.k);
#pragma unroll 1
    for (int i = thread_x() % 32; i < ATOM_N; i += 32)
      b[i] = scale_or_one<BScale>(p.b_scale, at.b_matrix, at.col + i, p.n, k, p.k);
  }
};
#else
using TileScales = NoScales;
#endif

// Keeps the compiler from moving a use of the sums across an asynchronous instruction.
DEVICE void pin(SUM_TYPE (&sums)[kSums]) {
#pragma unroll
  for (int i = 0; i < kSums; ++i) asm volatile("" : SUM_CONSTRAINT(sums[i])::"memory");
}

template <int kPending>
DEVICE void wait_for_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kPending) : "memory");
}

// Issues one tile's instructions, as one group.
DEVICE void multiply_stage(SUM_TYPE (&sums)[kSums], Stage<TileScales>& stage, bool adds) {
  auto& own_a = stage.a[thread_x() / 128];
  unsigned fragments[K_REPEAT][4];
#pragma unroll
  for (int i = 0; A_IN_REGISTERS && i < 4 * K_REPEAT; ++i) {
    fragments[i / 4][i % 4] =
        *reinterpret_cast<unsigned*>(own_a.at(row_of(2 * i) % 64, i / 2 * 16 + thread_x() % 4 * 4));
  }
  pin(sums);
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
  for (int step = 0; step < K_REPEAT; ++step) {
    const unsigned* a = fragments[step];
    const unsigned long long a_descriptor = own_a.descriptor(step);
    const unsigned long long b_descriptor = stage.b.descriptor(step);
    asm volatile(INSTRUCTION
                 : SUMS(sums)
                 : "r"(static_cast<int>(adds || step > 0)), "l"(b_descriptor),
#if A_IN_REGISTERS
                   "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3])
#else
                   "l"(a_descriptor)
#endif
                 : "memory");
  }
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

// Where the kernel promotes, each tile's sums are scaled and added on the CUDA cores, as DeepGEMM does it.
DEVICE void multiply(Total (&totals)[kSums], Ring<TileScales>& ring, Span span) {
  // One tile's instructions run on while the next are issued, unless their registers or their stage are needed.
  constexpr int kAhead = STAGES > 1 && !PROMOTES && !A_IN_REGISTERS ? 1 : 0;
  SUM_TYPE sums[kSums] = {};
#pragma unroll 1
  for (int turn = 0; turn < span.count; ++turn) {
    Stage<TileScales>& stage = ring.stages[turn % STAGES];
    ring.full(turn).wait(turn / STAGES);
    multiply_stage(sums, stage, !PROMOTES);
    wait_for_products<kAhead>();
#if PROMOTES
    pin(sums);
#pragma unroll
    for (int i = 0; i < kSums; ++i)
      totals[i] += static_cast<float>(sums[i]) * stage.scales.a[row_of(i)] * stage.scales.b[col_of(i)];
#endif
    if (turn >= kAhead) ring.empty(turn - kAhead).arrive();
  }
  wait_for_products<0>();
  pin(sums);
#pragma unroll
  for (int i = 0; !PROMOTES && i < kSums; ++i) totals[i] = sums[i];
}

// Eight columns at a time. The totals then move down, so that they stay in registers though the loop is not unrolled.
DEVICE void store(Total (&totals)[kSums], const Arguments& p, const Origin& at) {
#pragma unroll 1
  for (int first = at.col; first < smaller(at.col + ATOM_N, p.n); first += 8) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int row = at.row + row_of(i);
      const int col = first + col_of(i);
      if (row < at.row_end && col < p.n)
        store_sum(p, at, row, col, PROMOTES ? totals[i] : scale_once(p, at, row, col, totals[i]));
    }
#pragma unroll
    for (int i = 4; i < kSums; ++i) totals[i - 4] = totals[i];
  }
}

}  // namespace tiled

KERNEL(tiled::kConsumers + 32) void gemm(const tiled::Arguments p) {
  using namespace tiled;
  auto& ring = Ring<TileScales>::in_shared_memory();
  const Origin at = find_origin<kTileM, ATOM_N>(p, block_x());
  const Span span = find_span(p, at);
  if (thread_x() == 0) ring.initialise(kConsumers);
  barrier();
  if (thread_x() >= kConsumers) {
    ring.produce(p, at, span, 0);
    return;
  }
  Total totals[kSums] = {};
  multiply(totals, ring, span);
  store(totals, p, at);
}
