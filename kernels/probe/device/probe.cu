// Runs one NVIDIA matrix instruction on given registers, shared memory and tensor memory.
#include "nvidia.h"

// This CTA's share of the matrix that `in` points to, which then points to the next.
template <int kWords>
DEVICE unsigned long long stage(unsigned (&to)[kWords], const unsigned*& in) {
  for (int i = thread_x(); i < kWords; i += THREADS) to[i] = in[block_x() % CTAS * kWords + i];
  in += CTAS * kWords;
  asm volatile("fence.proxy.async;" ::: "memory");
  return shared_address(to) % 0x40000 / 16 | 128ULL / 16 << 16 | 256ULL / 16 << 32;
}

#if TENSOR_MEMORY

#if CTAS == 2
#define GROUP ".cta_group::2"
#define CLUSTER __cluster_dims__(2, 1, 1)
#define SYNCHRONISE "barrier.cluster.arrive.aligned; barrier.cluster.wait.aligned;"
#define COMMIT ".multicast::cluster.b64 [%0], %1;"
#else
#define GROUP ".cta_group::1"
#define CLUSTER
#define SYNCHRONISE "bar.sync 0;"
#define COMMIT ".b64 [%0];"
#endif

DEVICE void synchronise() {
  __syncwarp();
  asm volatile("tcgen05.fence::before_thread_sync;" SYNCHRONISE "tcgen05.fence::after_thread_sync;" ::: "memory");
}

DEVICE void store_scales(unsigned address, const unsigned*& in, int words) {
  for (int i = 0; i < words; ++i) {
    asm volatile("tcgen05.st.sync.aligned.32x32b.x1.b32 [%0], {%1};" ::"r"(address + i), "r"(in[thread_x() * words + i])
                 : "memory");
  }
  asm volatile("tcgen05.wait::st.sync.aligned;" ::: "memory");
  in += THREADS * words;
}

// D starts at column 0, and the scales at 256 and 260.
KERNEL(THREADS) CLUSTER void probe(const unsigned* in, unsigned* out, int pitch) {
  SHARED __align__(128) unsigned a[A_LANES * 4 / CTAS], b[B_LANES * 4 / CTAS];
  SHARED unsigned long long done;
  SHARED unsigned base;
  in += block_x() / CTAS * pitch;
  const unsigned long long a_descriptor = stage(a, in) | 1ULL << 46;
  const unsigned long long b_descriptor = stage(b, in) | 1ULL << 46;
  if (thread_x() == 0) asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(shared_address(&done)) : "memory");
  synchronise();
  if (thread_x() < 32)
    asm volatile("tcgen05.alloc" GROUP ".sync.aligned.shared::cta.b32 [%0], 512;" ::"r"(shared_address(&base))
                 : "memory");
  synchronise();
  const unsigned own = base + (thread_x() / 32 * 32 << 16);
#if SCALED
  store_scales(own + 256, in, A_SCALE_WORDS);
  store_scales(own + 260, in, B_SCALE_WORDS);
#define SCALES "[%0 + 256], [%0 + 260], "
#else
#define SCALES ""
#endif
  synchronise();
  if (thread_x() == 0 && block_x() % CTAS == 0) {
    asm volatile("{ .reg .pred p; setp.ne.b32 p, 0, 0; " ASSEMBLY " [%0], %1, %2, %3, " SCALES "p; }" ::"r"(base),
                 "l"(a_descriptor), "l"(b_descriptor), "r"(DESCRIPTOR)
                 : "memory");
    asm volatile("tcgen05.commit" GROUP ".mbarrier::arrive::one.shared::cluster" COMMIT ::"r"(shared_address(&done)),
                 "h"(static_cast<unsigned short>(3))
                 : "memory");
  }
  asm volatile("{ .reg .pred p; again: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], 0; @!p bra again; }" ::"r"(
                   shared_address(&done))
               : "memory");
  synchronise();
  out += block_x() / CTAS * pitch + (block_x() % CTAS * THREADS + thread_x()) * D_WORDS;
  for (int i = 0; i < D_WORDS; ++i) {
    asm volatile("tcgen05.ld.sync.aligned.32x32b.x1.b32 {%0}, [%1]; tcgen05.wait::ld.sync.aligned;"
                 : "=r"(out[i])
                 : "r"(own + i)
                 : "memory");
  }
  synchronise();
  if (thread_x() < 32) asm volatile("tcgen05.dealloc" GROUP ".sync.aligned.b32 %0, 512;" ::"r"(base) : "memory");
}

#else

KERNEL(THREADS) void probe(const unsigned* in, unsigned* out, int pitch) {
  in += block_x() * pitch;
  const unsigned* a = in + thread_x() * A_WORDS;
  in += THREADS * A_WORDS;
#if THREADS == 128
  SHARED __align__(128) unsigned staged[B_LANES * 4];
  const unsigned long long b = stage(staged, in);
  barrier();
#else
  const unsigned* b = in + thread_x() * B_WORDS;
#endif
  unsigned d[D_WORDS] = {};
  asm volatile(ASSEMBLY : OUTPUTS : INPUTS : "memory");
#pragma unroll
  for (int i = 0; i < D_WORDS; ++i) out[block_x() * pitch + thread_x() * D_WORDS + i] = d[i];
}

#endif
