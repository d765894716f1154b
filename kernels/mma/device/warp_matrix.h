// The atom on NVIDIA's WMMA instructions, 16 x 16. The manual leaves their fragments opaque. From sm_80 on, the sums
// lie as those of two m16n8 instructions do, side by side.
#pragma once

#if FRAGMENT_WORDS == 2
#define WORDS(x) "=r"(x.at[0]), "=r"(x.at[1])
#define LOAD "{%0, %1}, [%2], %3;"
#define INPUTS(x) "r"(x[0]), "r"(x[1])
#define OPERANDS "{%8, %9}, {%10, %11}"
#elif FRAGMENT_WORDS == 4
#define WORDS(x) "=r"(x.at[0]), "=r"(x.at[1]), "=r"(x.at[2]), "=r"(x.at[3])
#define LOAD "{%0, %1, %2, %3}, [%4], %5;"
#define INPUTS(x) "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3])
#define OPERANDS "{%8, %9, %10, %11}, {%12, %13, %14, %15}"
#else
#define WORDS(x) \
  "=r"(x.at[0]), "=r"(x.at[1]), "=r"(x.at[2]), "=r"(x.at[3]), "=r"(x.at[4]), "=r"(x.at[5]), "=r"(x.at[6]), "=r"(x.at[7])
#define LOAD "{%0, %1, %2, %3, %4, %5, %6, %7}, [%8], %9;"
#define INPUTS(x) "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3]), "r"(x[4]), "r"(x[5]), "r"(x[6]), "r"(x[7])
#define OPERANDS "{%8, %9, %10, %11, %12, %13, %14, %15}, {%16, %17, %18, %19, %20, %21, %22, %23}"
#endif
#define SUMS "{%0, %1, %2, %3, %4, %5, %6, %7}"

struct Atom {
  using Element = ELEMENT_TYPE;
  static constexpr int kLanes = 32;
  static constexpr int kM = 16;
  static constexpr int kN = 16;
  static constexpr int kK = ATOM_K;
  static constexpr int kSums = 8;

  using A = Registers<unsigned, FRAGMENT_WORDS>;
  using B = A;
  using Sums = Registers<SUM_TYPE, kSums>;

  static DEVICE A load_a(const Element* first, int pitch, int) {
    A a;
    asm volatile("wmma.load.a.sync.aligned.row." FRAGMENT " " LOAD
                 : WORDS(a)
                 : "r"(shared_address(first)), "r"(pitch)
                 : "memory");
    return a;
  }
  static DEVICE B load_b(const Element* first, int pitch, int) {
    B b;
    asm volatile("wmma.load.b.sync.aligned.col." FRAGMENT " " LOAD
                 : WORDS(b)
                 : "r"(shared_address(first)), "r"(pitch)
                 : "memory");
    return b;
  }

  static DEVICE Sums multiply(A a, B b, Sums c) {
    asm volatile(INSTRUCTION " " SUMS ", " OPERANDS ", " SUMS ";"
                 : SUM_CONSTRAINT(c.at[0]), SUM_CONSTRAINT(c.at[1]), SUM_CONSTRAINT(c.at[2]), SUM_CONSTRAINT(c.at[3]),
                   SUM_CONSTRAINT(c.at[4]), SUM_CONSTRAINT(c.at[5]), SUM_CONSTRAINT(c.at[6]), SUM_CONSTRAINT(c.at[7])
                 : INPUTS(a), INPUTS(b));
    return c;
  }

  static DEVICE int row(int lane, int sum) { return lane / 4 + sum / 2 % 2 * 8; }
  static DEVICE int col(int lane, int sum) { return lane % 4 * 2 + sum % 2 + sum / 4 * 8; }
};
