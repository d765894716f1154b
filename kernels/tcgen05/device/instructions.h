// The tcgen05 instructions (PTX ISA, 9.7.16). An address in tensor memory is lane * 65536 + column.
#pragma once

#include "pipeline.h"

#if CTAS == 2
#define GROUP ".cta_group::2"
#else
#define GROUP ".cta_group::1"
#endif

namespace tiled {

constexpr unsigned kLane = 1 << 16;
constexpr unsigned long long kDescriptorVersion = 1ULL << 46;

// These two by a whole warp.
DEVICE void allocate(unsigned* address, int columns) {
  asm volatile("tcgen05.alloc" GROUP ".sync.aligned.shared::cta.b32 [%0], %1;" ::"r"(shared_address(address)),
               "r"(columns)
               : "memory");
  asm volatile("tcgen05.relinquish_alloc_permit" GROUP ".sync.aligned;");
}
DEVICE void deallocate(unsigned address, int columns) {
  asm volatile("tcgen05.dealloc" GROUP ".sync.aligned.b32 %0, %1;" ::"r"(address), "r"(columns) : "memory");
}

DEVICE void fence_after_wait() { asm volatile("tcgen05.fence::after_thread_sync;" ::: "memory"); }

// All the threads of the CTA, or of the pair.
DEVICE void synchronise() {
  asm volatile("tcgen05.fence::before_thread_sync;" ::: "memory");
  __syncwarp();
  if (CTAS == 2) {
    asm volatile("barrier.cluster.arrive.aligned; barrier.cluster.wait.aligned;" ::: "memory");
  } else {
    barrier();
  }
  fence_after_wait();
}

// Arrives, in each CTA, once this thread's earlier products and copies are done.
DEVICE void commit(Barrier barrier) {
#if CTAS == 2
  asm volatile("tcgen05.commit" GROUP
               ".mbarrier::arrive::one.shared::cluster.multicast::cluster.b64 [%0], %1;" ::"r"(barrier.address),
               "h"(static_cast<unsigned short>(3))
               : "memory");
#else
  asm volatile("tcgen05.commit" GROUP ".mbarrier::arrive::one.shared::cluster.b64 [%0];" ::"r"(barrier.address)
               : "memory");
#endif
}

// One instruction's A, into 8 columns.
DEVICE void copy_operand(unsigned to, unsigned long long from) {
  asm volatile("tcgen05.cp" GROUP ".128x256b [%0], %1;" ::"r"(to), "l"(from | kDescriptorVersion) : "memory");
}

// 32 lines of 16 bytes, into 4 columns of each warp's lanes.
DEVICE void copy_scales(unsigned to, const void* from) {
  const unsigned long long descriptor = shared_address(from) % 0x40000 / 16 | 128ULL / 16 << 32 | kDescriptorVersion;
  asm volatile("tcgen05.cp" GROUP ".32x128b.warpx4 [%0], %1;" ::"r"(to), "l"(descriptor) : "memory");
}

// The instruction descriptor. A block-scaled one names the byte of each cell that its scales start at.
DEVICE unsigned describe_product(unsigned scale_byte) {
  constexpr unsigned kFixed =
      A_FORMAT << 7 | B_FORMAT << 10 | !A_K_MAJOR << 15 | !B_K_MAJOR << 16 | ATOM_N / 8 << 17 | ATOM_M / 16 << 24;
  return kFixed | (SCALES_PER_STEP > 0 ? scale_byte << 4 | SCALE_FORMAT << 23 | scale_byte << 29 : D_FORMAT << 4);
}

// `a` is a descriptor, or else an address in tensor memory.
DEVICE void multiply(unsigned d, unsigned long long a, unsigned long long b, unsigned descriptor, unsigned a_scales,
                     unsigned b_scales, bool adds) {
  asm volatile("{ .reg .pred p; setp.ne.b32 p, %7, 0; " INSTRUCTION
               " [%0], "
#if A_IN_TENSOR_MEMORY
               "[%1]"
#else
               "%2"
#endif
               ", %3, %4, "
#if SCALES_PER_STEP > 0
               "[%5], [%6], "
#endif
               "p; }" ::"r"(d),
               "r"(static_cast<unsigned>(a)), "l"(a | kDescriptorVersion), "l"(b | kDescriptorVersion), "r"(descriptor),
               "r"(a_scales), "r"(b_scales), "r"(static_cast<int>(adds))
               : "memory");
}

// Four cells for each thread of a warp, and where they lie. The layouts are those of CUTLASS's copy_traits_sm100.hpp.
struct Cells {
  enum Shape { k32x32b, k16x32bx2, k16x64b, k16x128b, k16x256b };
  static constexpr Shape kShape = LOAD_SHAPE;
  static constexpr int kLanes = kShape == k32x32b ? 32 : 16;
  static constexpr int kColumns = 128 / kLanes;

  unsigned bits[4];

  DEVICE explicit Cells(unsigned address) {
    asm volatile(LOAD "; tcgen05.wait::ld.sync.aligned;"
                 : "=r"(bits[0]), "=r"(bits[1]), "=r"(bits[2]), "=r"(bits[3])
                 : "r"(address)
                 : "memory");
  }

  static DEVICE int lane(int t, int r) {
    if (kShape == k32x32b || kShape == k16x32bx2) return t % kLanes;
    return t / 4 + 8 * (kShape == k16x64b ? t % 2 : kShape == k16x128b ? r % 2 : r / 2);
  }
  static DEVICE int column(int t, int r) {
    if (kShape == k32x32b || kShape == k16x32bx2) return r + t / kLanes * 4;
    return kShape == k16x64b ? 2 * r + t / 2 % 2 : kShape == k16x128b ? r / 2 * 4 + t % 4 : t % 4 * 2 + r % 2;
  }
};

}  // namespace tiled
