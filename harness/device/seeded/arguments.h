// What the host and kernels.cu tell each other. It is as portable as recipe.h.
#pragma once

#include "reference/inputs/v2/bytes.h"
#include "reference/inputs/v2/exact.h"

// NOLINTBEGIN(modernize-avoid-c-arrays): NVRTC has no <array>.
namespace tilefuzz::seeded {

using v2::i64;
using v2::u32;
using v2::u64;

constexpr u32 kThreads = 256;
constexpr u32 kWordsPerThread = 8;
constexpr u32 kMostBuffers = 14;
constexpr u32 kGuard = 4096;

// A workgroup takes kSide rows of D, and a thread kSteps of a row's columns, or of the terms of a sum.
constexpr u32 kSide = 16;
constexpr u32 kSteps = 32;

constexpr u32 kSpotRows = 2;
constexpr u32 kSpotCols = 4;

struct Buffer {
  v2::Tensor tensor;
  u64 address;
  u32 first_workgroup;  // That one takes the guards, and those after it the words.
  u32 front;
  u32 back;
  u32 guard;
  u32 is_writable;
};

struct Buffers {
  v2::Recipe recipe;
  u32 count;
  u64 report;
  Buffer list[kMostBuffers];
};

// Outputs that the host wants to see, whatever the filter says.
struct Spots {
  u32 rows[kSpotRows];
  u32 cols[kSpotCols];
};

// How the filter reads D, and what it expects there.
struct Filter {
  v2::Recipe recipe;
  v2::Product product;
  Spots spots;
  i64 matrix_stride, row_stride, col_stride;
  u32 rows_in_matrix;
  u32 bits;
  int mantissa_bits;    // Negative for integers.
  int lowest_exponent;  // Of a subnormal's last place, in units.
  u32 nan_code;         // Of a type in which -0 is NaN. Else one that is no code.
  u32 first_code;       // What D starts as.
  u32 rounds;           // Whether an output counts as the whole number that is less than half a unit from it.
};

// It starts as zeros, and most of it only grows. So a least value is kept as the greatest of the inverses.
struct Report {
  struct Row {
    u64 wrong;
    u64 first;  // The inverse of its column in the upper half, and its code in the lower.
    u64 last;   // Its column, and its code.
  };
  u64 stray;  // Inverted: a buffer's number in the top 16 bits, and a changed byte's offset, plus kGuard, in the rest.
  u64 wrong_rows;
  u64 first_row;  // Inverted.
  u64 last_row;
  Row ends[2];  // Of those two rows.
  u32 spots[kSpotRows][kSpotCols];
  u32 is_done;
  u32 unused;
};

struct Check {
  Filter filter;
  u64 d;
  u64 table;
  u64 report;  // After it come a word for each row of D, and one for each unpaired k of each B.
  u64 host_report;
  u32 workgroups_for_d;
};

}  // namespace tilefuzz::seeded
// NOLINTEND(modernize-avoid-c-arrays)
