// A ring of stages in shared memory, with an mbarrier that says each is full and one that says it is empty.
// One warp fills them, by TMA or by cp.async, in the layouts that wgmma and tcgen05 read (PTX ISA, "Canonical
// Layouts").
#pragma once

#include "chunk.h"
#include "origin.h"

namespace tiled {

constexpr int kStepBytes = 32;  // Of K, in one instruction.
constexpr int kTileKBytes = K_REPEAT * kStepBytes;

// An mbarrier, by its shared address.
struct Barrier {
  unsigned address;

  DEVICE void initialise(int arrivals) const {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address), "r"(arrivals) : "memory");
  }
  // That of the cluster's first CTA.
  DEVICE Barrier leaders() const {
    Barrier leader = *this;
    if (CTAS > 1) asm("mapa.shared::cluster.u32 %0, %1, 0;" : "=r"(leader.address) : "r"(address));
    return leader;
  }
  DEVICE void arrive() const {
    asm volatile("mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%0];" ::"r"(address) : "memory");
  }
  DEVICE void expect(int bytes) const {
    asm volatile("mbarrier.expect_tx.relaxed.cluster.shared::cluster.b64 [%0], %1;" ::"r"(address), "r"(bytes)
                 : "memory");
  }
  DEVICE void wait(int phase) const {
    for (unsigned passed = 0; passed == 0;) {
      asm volatile(
          "{ .reg .pred p; mbarrier.try_wait.parity.acquire.cluster.shared::cta.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; "
          "}"
          : "=r"(passed)
          : "r"(address), "r"(phase % 2)
          : "memory");
    }
  }
};

// kLines rows of A, or columns of B, for a tile's K. It is cut into panels as wide as the swizzle, along its major
// axis.
template <int kLines, bool kIsKMajor>
struct alignas(1024) Operand {
  static constexpr int kInnerBytes = kIsKMajor ? kTileKBytes : kLines * sizeof(Element);
  static constexpr int kOuter = kIsKMajor ? kLines : kTileKBytes / sizeof(Element);
  static constexpr int kPanelBytes = kOuter * SWIZZLE_BYTES;
  static constexpr int kBytes = kOuter * kInnerBytes;
  // An MN-major operand of tf32 is swizzled in atoms of 32 bytes.
  static constexpr int kAtomBytes = !kIsKMajor && sizeof(Element) == 4 ? 32 : 16;

  char bytes[kBytes];

  static DEVICE unsigned unswizzled(unsigned outer, unsigned inner) {
    return inner / SWIZZLE_BYTES * kPanelBytes + outer * SWIZZLE_BYTES + inner % SWIZZLE_BYTES;
  }
  DEVICE char* at(unsigned outer, unsigned inner) {
    const unsigned offset = unswizzled(outer, inner);
    return bytes + (offset ^ (offset / 128 * kAtomBytes % SWIZZLE_BYTES));
  }

  // For one instruction. tcgen05 also wants bit 46 set.
  DEVICE unsigned long long descriptor(int step) const {
    constexpr unsigned long long kMode = kAtomBytes == 32       ? 1
                                         : SWIZZLE_BYTES == 128 ? 2
                                         : SWIZZLE_BYTES == 64  ? 4
                                         : SWIZZLE_BYTES == 32  ? 6
                                                                : 0;
    constexpr unsigned long long kGroupBytes =
        128 / kAtomBytes * SWIZZLE_BYTES;  // From one group of outer lines to the next.
    constexpr bool kIsSwapped = !kIsKMajor && SWIZZLE_BYTES == 16;
    constexpr unsigned long long kLeading = kIsSwapped ? kGroupBytes : kPanelBytes;
    constexpr unsigned long long kStride = kIsSwapped ? kPanelBytes : kGroupBytes;
    const unsigned start =
        kIsKMajor ? unswizzled(0, step * kStepBytes) : unswizzled(step * kStepBytes / sizeof(Element), 0);
    return (shared_address(bytes) + start) % 0x40000 / 16 | kLeading / 16 << 16 | kStride / 16 << 32 | kMode << 61;
  }

  // By a whole warp. `k` and `k_end` count Elements.
  DEVICE void copy(const Matrix& in, int matrix, int line, int line_end, int k, int k_end) {
    const Element* data = reinterpret_cast<const Element*>(in.data) + matrix * in.batch_stride;
#pragma unroll 1
    for (unsigned chunk = thread_x() % 32; chunk < kBytes / 16; chunk += 32) {
      const int outer = chunk / (kInnerBytes / 16);
      const int inner = chunk % (kInnerBytes / 16) * kChunk;
      const int i = line + (kIsKMajor ? outer : inner);
      const int j = k + (kIsKMajor ? inner : outer);
      const int count = i < line_end && j < k_end ? smaller(kIsKMajor ? k_end - j : line_end - i, kChunk) : 0;
      copy_chunk(reinterpret_cast<Element*>(at(outer, inner * sizeof(Element))),
                 data + i * in.row_stride + j * in.col_stride, kIsKMajor ? in.col_stride : in.row_stride, count);
    }
  }

  // By one thread.
  DEVICE void load(const char* map, int matrix, int line, int k, Barrier full) {
#pragma unroll 1
    for (int panel = 0; panel < kInnerBytes / SWIZZLE_BYTES; ++panel) {
      const int inner = (kIsKMajor ? k : line) + panel * SWIZZLE_BYTES / static_cast<int>(sizeof(Element));
      asm volatile(
          "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
#if CTAS == 2
          ".cta_group::2"
#endif
          " [%0], [%1, {%2, %3, %4}], [%5];" ::"r"(shared_address(bytes) + panel * kPanelBytes),
          "l"(map), "r"(inner), "r"(kIsKMajor ? line : k), "r"(matrix), "r"(full.address)
          : "memory");
    }
  }
};

// One CTA's share of a tile: its rows of each of M_TILES instructions, and its columns. `Scales` is the kernel's own.
template <class Scales>
struct Stage {
  Operand<ATOM_M / CTAS, A_K_MAJOR> a[M_TILES];
  Operand<ATOM_N / CTAS, B_K_MAJOR> b;
  Scales scales;
};

constexpr int kTileK = kTileKBytes * 8 / A_BITS;

// The K tiles of one split.
struct Span {
  int first;
  int count;
};

DEVICE Span find_span(const Arguments& p, const Origin& at) {
  const int all = ceil_div(p.k, kTileK);
  const int per_split = ceil_div(all, p.splits);
  return {at.split * per_split, smaller(all - at.split * per_split, per_split)};
}

template <class Scales>
struct Ring {
  Stage<Scales> stages[STAGES];
  unsigned long long barriers[2 * STAGES + 1];
  unsigned tensor_memory;

  static DEVICE Ring& in_shared_memory() {
    extern __shared__ __align__(1024) char dynamic_shared[];
    static_assert(sizeof(Ring) <= SHARED_BYTES);
    return *reinterpret_cast<Ring*>(dynamic_shared);
  }

  DEVICE Barrier full(int turn) { return {shared_address(&barriers[turn % STAGES])}; }
  DEVICE Barrier empty(int turn) { return {shared_address(&barriers[STAGES + turn % STAGES])}; }
  DEVICE Barrier done() { return {shared_address(&barriers[2 * STAGES])}; }

  // By one thread, before a barrier.
  DEVICE void initialise(int consumers) {
    for (int stage = 0; stage < STAGES; ++stage) {
      full(stage).initialise(32 * CTAS);
      empty(stage).initialise(consumers);
    }
    done().initialise(1);
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
  }

  // By one warp of each CTA. Both CTAs of a pair report to the first.
  DEVICE void produce(const Arguments& p, const Origin& at, Span span, int rank) {
    const char* maps = static_cast<const char*>(p.tensor_maps);
    for (int map = 0; USES_TMA && map < 2; ++map) {
      asm volatile("fence.proxy.tensormap::generic.acquire.sys [%0], 128;" ::"l"(maps + 128 * map) : "memory");
    }
#pragma unroll 1
    for (int turn = 0; turn < span.count; ++turn) {
      if (turn >= STAGES) empty(turn).wait(turn / STAGES - 1);
      Stage<Scales>& stage = stages[turn % STAGES];
      const Barrier filled = full(turn).leaders();
      const int k = (span.first + turn) * (kTileKBytes / sizeof(Element));
      const int k_end = A_BITS < 8 ? p.k / 2 : p.k;
      const int row = at.row + rank * (ATOM_M / CTAS);
      const int col = at.col + rank * (ATOM_N / CTAS);
      if (!USES_TMA) {
#pragma unroll 1
        for (int i = 0; i < M_TILES; ++i) stage.a[i].copy(p.a, at.batch, row + i * ATOM_M, at.row_end, k, k_end);
        stage.b.copy(p.b, at.b_matrix, col, p.n, k, k_end);
      } else if (thread_x() % 32 == 0) {
        filled.expect(M_TILES * stage.a[0].kBytes + stage.b.kBytes);
        for (int i = 0; i < M_TILES; ++i) stage.a[i].load(maps, at.batch, row + i * ATOM_M, k, filled);
        stage.b.load(maps + 128, at.b_matrix, col, k, filled);
      }
      stage.scales.fill(p, at, row, (span.first + turn) * kTileK);
      asm volatile("cp.async.wait_all; fence.proxy.async;" ::: "memory");
      filled.arrive();
    }
  }
};

// For a kernel that has none in its K loop.
struct NoScales {
  DEVICE void fill(const Arguments&, const Origin&, int, int) {}
};

}  // namespace tiled
