// A GEMM on Blackwell's tcgen05. Warps 0 to 3 write the output, warp 4 fills the stages, and one thread of warp 5
// issues the products. The accumulator holds M_TILES instructions' sums, each at its own address in tensor memory.
#include "nvidia.h"
// These need the platform's definitions first.
#include "instructions.h"
#include "output.h"
#include "scales.h"

namespace tiled {

constexpr int kRows = ATOM_M / CTAS;  // Of one instruction, in one CTA.
// 64 rows leave half of the lanes over. A lone CTA gives them to the next M tile, 16 at a time, and a pair to the upper
// half of N (PTX ISA, "Data Path Layout Organization", F and B).
constexpr bool kInterleaves = kRows == 64 && CTAS == 1;
constexpr bool kFoldsN = kRows == 64 && CTAS == 2;
constexpr int kSumColumns = kFoldsN ? ATOM_N / 2 : ATOM_N;
constexpr int kSumBlocks = kInterleaves ? (M_TILES + 1) / 2 : M_TILES;

DEVICE unsigned sums_address(int m_tile) {
  return kInterleaves ? m_tile % 2 * 16 * kLane + m_tile / 2 * kSumColumns : m_tile * kSumColumns;
}

// A cell holds 4 scales along K, and 128 lines take 4 columns.
constexpr int kScaleWords = (K_REPEAT * SCALES_PER_STEP + 3) / 4;
constexpr int kScaleBlocks = M_TILES + (ATOM_N + 127) / 128;  // A's, then B's.

// After the sums, each stage has columns of its own, for its scales and then for its A.
constexpr int kScaleColumns = 4 * kScaleWords * kScaleBlocks;
constexpr int kStageColumns = kScaleColumns + (A_IN_TENSOR_MEMORY ? 8 * K_REPEAT * M_TILES : 0);
constexpr int kUsedColumns = kSumBlocks * kSumColumns + STAGES * kStageColumns;
constexpr int kColumns = kUsedColumns <= 32    ? 32
                         : kUsedColumns <= 64  ? 64
                         : kUsedColumns <= 128 ? 128
                         : kUsedColumns <= 256 ? 256
                                               : 512;
static_assert(kUsedColumns <= kColumns);

#if SCALES_PER_STEP > 0
struct alignas(16) TileScales {
  unsigned words[kScaleWords][kScaleBlocks][32][4];  // Line i is at [i % 32][i / 32].

  // Scales past either end repeat the last, and meet only zeros.
  static DEVICE unsigned gather(const Scales& s, int matrix, int line, int line_end, int k, int k_end) {
    const auto* data = static_cast<const unsigned char*>(s.data) + matrix * s.batch_stride +
                       smaller(line, line_end - 1) * s.row_stride;
    unsigned word = 0;
#pragma unroll
    for (int byte = 0; byte < 4; ++byte)
      word |= data[smaller((k >> s.k_shift) + byte, (k_end - 1) >> s.k_shift)] << 8 * byte;
    return word;
  }

  // Each CTA of a pair has the scales of all of B's columns.
  DEVICE void fill(const Arguments& p, const Origin& at, int row, int k) {
#pragma unroll 1
    for (int i = 0; i < kScaleWords * kScaleBlocks * 4; ++i) {
      const int word = i / 4 / kScaleBlocks;
      const int block = i / 4 % kScaleBlocks;
      const int line = i % 4 * 32 + thread_x() % 32;
      const int first_k = k + (4 * word << p.a_scale.k_shift);
      words[word][block][thread_x() % 32][i % 4] =
          block < M_TILES ? gather(p.a_scale, at.batch, row + block * ATOM_M + line, at.row_end, first_k, p.k)
                          : gather(p.b_scale, at.b_matrix, at.col + (block - M_TILES) * 128 + line, p.n, first_k, p.k);
    }
  }
};
#else
using TileScales = NoScales;
#endif

// `columns` are the stage's own.
DEVICE void multiply_stage(Stage<TileScales>& stage, unsigned sums, unsigned columns, bool adds) {
#if SCALES_PER_STEP > 0
#pragma unroll 1
  for (int i = 0; i < kScaleWords * kScaleBlocks; ++i)
    copy_scales(columns + 4 * i, stage.scales.words[i / kScaleBlocks][i % kScaleBlocks]);
#endif
#pragma unroll 1
  for (int step = 0; step < K_REPEAT; ++step) {
    const int first_scale = step * SCALES_PER_STEP;
    const unsigned scales = columns + first_scale / 4 * 4 * kScaleBlocks;
#pragma unroll 1
    for (int m_tile = 0; m_tile < M_TILES; ++m_tile) {
      unsigned long long a = stage.a[m_tile].descriptor(step);
      if (A_IN_TENSOR_MEMORY) {
        const unsigned copy = columns + kScaleColumns + 8 * (step * M_TILES + m_tile);
        copy_operand(copy, a);
        a = copy;
      }
      const unsigned d = sums + sums_address(m_tile);
      multiply(d, a, stage.b.descriptor(step), describe_product(first_scale % 4), scales + 4 * m_tile,
               scales + 4 * M_TILES, adds || step > 0);
    }
  }
}

DEVICE void issue_products(Ring<TileScales>& ring, Span span) {
#pragma unroll 1
  for (int turn = 0; turn < span.count; ++turn) {
    ring.full(turn).wait(turn / STAGES);
    fence_after_wait();
    multiply_stage(ring.stages[turn % STAGES], ring.tensor_memory,
                   ring.tensor_memory + kSumBlocks * kSumColumns + turn % STAGES * kStageColumns, turn > 0);
    commit(ring.empty(turn));
  }
  commit(ring.done());
}

// The cell at a lane and a column of one block of sums.
DEVICE void store_cell(const Arguments& p, const Origin& at, int rank, int block, int lane, int column, unsigned bits) {
  const int m_tile = kInterleaves ? 2 * block + lane % 32 / 16 : block;
  const int row = at.row + m_tile * ATOM_M + rank * kRows + (kInterleaves ? lane / 32 * 16 + lane % 16 : lane % kRows);
  const int col = at.col + column + (kFoldsN ? lane / 64 * kSumColumns : 0);
  if (m_tile >= M_TILES || row >= at.row_end || col >= p.n) return;
  SUM_TYPE sum;
  memcpy(&sum, &bits, sizeof(sum));
  store_sum(p, at, row, col,
            SCALES_PER_STEP > 0 ? static_cast<Total>(sum) : scale_once(p, at, row, col, static_cast<Total>(sum)));
}

// Each warp reaches its own 32 lanes. With no K, nothing has written them.
DEVICE void store(unsigned sums, const Arguments& p, const Origin& at, int rank, bool are_written) {
  const int thread = thread_x() % 32;
  constexpr int kPasses = 32 / Cells::kLanes;
#pragma unroll 1
  for (int i = 0; i < kSumBlocks * kPasses; ++i) {
    const int lane = thread_x() - thread + i % kPasses * Cells::kLanes;
#pragma unroll 1
    for (int column = 0; column < kSumColumns && at.col + column < p.n; column += Cells::kColumns) {
      __syncwarp();
      const Cells cells(sums + lane * kLane + i / kPasses * kSumColumns + column);
#pragma unroll
      for (int r = 0; r < 4; ++r) {
        store_cell(p, at, rank, i / kPasses, lane + Cells::lane(thread, r), column + Cells::column(thread, r),
                   are_written ? cells.bits[r] : 0);
      }
    }
  }
}

}  // namespace tiled

#if CTAS == 2
#define CLUSTER __cluster_dims__(2, 1, 1)
#else
#define CLUSTER
#endif

KERNEL(192) CLUSTER void gemm(const tiled::Arguments p) {
  using namespace tiled;
  auto& ring = Ring<TileScales>::in_shared_memory();
  const int warp = thread_x() / 32;
  const int rank = block_x() % CTAS;
  const Origin at = find_origin<ATOM_M * M_TILES, ATOM_N>(p, block_x() / CTAS);
  const Span span = find_span(p, at);
  if (thread_x() == 0) ring.initialise(1);
  if (CTAS == 2) synchronise();  // Both CTAs are there before either allocates.
  if (warp == 5) allocate(&ring.tensor_memory, kColumns);
  synchronise();

  if (warp == 4) ring.produce(p, at, span, rank);
  if (thread_x() == 5 * 32 && rank == 0) issue_products(ring, span);
  if (warp < 4) {
    ring.done().wait(0);
    fence_after_wait();
    store(ring.tensor_memory, p, at, rank, span.count > 0);
  }
  synchronise();
  if (warp == 5) deallocate(ring.tensor_memory, kColumns);
}
