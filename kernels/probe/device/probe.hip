// Runs one AMD matrix instruction on given registers.
#include "amd.h"

template <int kWords>
struct Words {
  using Type = Vector<int, kWords>;
};
template <>
struct Words<1> {
  using Type = int;
};

// This lane's, of the matrix that `in` points to. It then points to the next.
template <int kWords>
DEVICE Words<kWords>::Type take(const int*& in) {
  typename Words<kWords>::Type words;
  __builtin_memcpy(&words, in + thread_x() * kWords, 4 * kWords);
  in += THREADS * kWords;
  return words;
}

KERNEL(THREADS) void probe(const int* in, int* out, int pitch) {
  in += block_x() * pitch;
  const auto a = take<A_WORDS>(in);
  const auto b = take<B_WORDS>(in);
  const int a_scale = SCALED ? take<1>(in) : 0;
  const int b_scale = SCALED ? take<1>(in) : 0;
  Words<D_WORDS>::Type d = 0;
  // The compiler does not see the instruction, and so adds none of the waits that it needs.
  asm volatile("s_nop 7\n" ASSEMBLY "\n s_nop 15\n s_nop 15" : "+&v"(d) : "v"(a), "v"(b), "v"(a_scale), "v"(b_scale));
  __builtin_memcpy(out + block_x() * pitch + thread_x() * D_WORDS, &d, 4 * D_WORDS);
}
