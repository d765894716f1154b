// Fills a case's buffers from its recipe, and checks them afterwards. One source serves CUDA and HIP.
//
// The filter is Freivalds': each row of D, in whole units, is multiplied by a vector r of odd 32-bit numbers, modulo
// 2^64, and should give what A (B r) does. An error e has 0 < |e| < 2^32, so e * r is never zero, and no two r give the
// same. One wrong output in a row therefore always shows, and several hide for at most one r in 2^31.
#include "harness/device/seeded/arguments.h"

#define KERNEL extern "C" __attribute__((global))

namespace tilefuzz::seeded {

#ifdef __HIP__
TILEFUZZ_PORTABLE u32 thread() { return __builtin_amdgcn_workitem_id_x(); }
TILEFUZZ_PORTABLE u32 workgroup() { return __builtin_amdgcn_workgroup_id_x(); }
TILEFUZZ_PORTABLE void add(u64* to, u64 x) { __atomic_fetch_add(to, x, __ATOMIC_RELAXED); }
TILEFUZZ_PORTABLE void raise(u64* to, u64 x) { __atomic_fetch_max(to, x, __ATOMIC_RELAXED); }
#else
TILEFUZZ_PORTABLE u32 thread() { return threadIdx.x; }
TILEFUZZ_PORTABLE u32 workgroup() { return blockIdx.x; }
TILEFUZZ_PORTABLE void add(u64* to, u64 x) { atomicAdd(to, x); }
TILEFUZZ_PORTABLE void raise(u64* to, u64 x) { atomicMax(to, x); }
#endif

TILEFUZZ_PORTABLE u64 item(u32 first_workgroup) { return u64{workgroup() - first_workgroup} * kThreads + thread(); }
TILEFUZZ_PORTABLE u32 smaller(u32 x, u32 y) { return x < y ? x : y; }

TILEFUZZ_PORTABLE u32 own_buffer(const Buffers& all) {
  u32 number = 0;
  while (number + 1 < all.count && workgroup() >= all.list[number + 1].first_workgroup) ++number;
  return number;
}

// Calls body(offset) for each guard byte.
template <class Body>
TILEFUZZ_PORTABLE void for_each_guard(const Buffer& buffer, const Body& body) {
  for (u32 i = thread(); i < buffer.front; i += kThreads) body(-1 - i64{i});
  for (u32 i = thread(); i < buffer.back; i += kThreads) body(static_cast<i64>(buffer.tensor.bytes + i));
}

template <class Body>
TILEFUZZ_PORTABLE void for_each_word(const Buffer& buffer, const Body& body) {
  const u64 first = u64{workgroup() - buffer.first_workgroup - 1} * kThreads * kWordsPerThread + thread();
#pragma unroll 1
  for (u32 i = 0; i < kWordsPerThread; ++i) {
    const u64 index = first + i * kThreads;
    if (index * v2::bytes_in_word(buffer.tensor) < buffer.tensor.bytes) body(index);
  }
}

KERNEL void fill(const Buffers all) {
  const Buffer buffer = all.list[own_buffer(all)];
  auto* bytes = reinterpret_cast<unsigned char*>(buffer.address);
  if (workgroup() == buffer.first_workgroup) {
    for_each_guard(buffer, [&](i64 offset) { bytes[offset] = buffer.guard; });
    return;
  }
  for_each_word(buffer, [&](u64 index) {
    v2::store_word(buffer.tensor, bytes, index, v2::word_at(all.recipe, buffer.tensor, index).bits);
  });
}

// Inputs, guards and an output's padding must be as they were.
KERNEL void find_strays(const Buffers all) {
  const u32 number = own_buffer(all);
  const Buffer buffer = all.list[number];
  const auto* bytes = reinterpret_cast<const unsigned char*>(buffer.address);
  const auto report = [&](i64 offset) {
    raise(&reinterpret_cast<Report*>(all.report)->stray, ~(u64{number} << 48 | static_cast<u64>(offset + kGuard)));
  };
  if (workgroup() == buffer.first_workgroup) {
    for_each_guard(buffer, [&](i64 offset) {
      if (bytes[offset] != buffer.guard) report(offset);
    });
    return;
  }
  for_each_word(buffer, [&](u64 index) {
    const v2::Word word = v2::word_at(all.recipe, buffer.tensor, index);
    u64 changed = v2::compare_word(buffer.tensor, bytes, index, word.bits);
    if (buffer.is_writable != 0) changed &= ~word.elements;
    if (changed == 0) return;
    u64 offset = index * v2::bytes_in_word(buffer.tensor);
    for (; changed % 256 == 0; changed /= 256) ++offset;
    report(static_cast<i64>(offset));
  });
}

// No right output has so many units.
constexpr i64 kNoNumber = 1LL << 31;

TILEFUZZ_PORTABLE i64 units_in(const Filter& f, u32 code) {
  if (f.mantissa_bits < 0) return static_cast<int>(code << (32 - f.bits)) >> (32 - f.bits);
  const u32 size = code & ~0U >> (33 - f.bits);
  const u32 field = size >> f.mantissa_bits;
  const u32 significand = field == 0 ? size : size - ((field - 1) << f.mantissa_bits);
  const int exponent = static_cast<int>(field == 0 ? 0 : field - 1) + f.lowest_exponent;
  if (code == f.nan_code || exponent > 31) return kNoNumber;
  u64 units = 0;
  if (exponent >= 0) {
    units = u64{significand} << exponent;
    if (units >= kNoNumber) return kNoNumber;
  } else {
    const u32 shift = smaller(-exponent, 31);
    const u32 half = 1U << (shift - 1);
    const u32 rest = significand & (2 * half - 1);
    if (f.rounds != 0 ? rest == half : rest != 0) return kNoNumber;
    units = (significand + half) >> shift;
  }
  return code != size ? -static_cast<i64>(units) : static_cast<i64>(units);
}

TILEFUZZ_PORTABLE i64 start_of(const Filter& f, u32 row) {
  const u32 matrix = row / f.rows_in_matrix;
  return matrix * f.matrix_stride + (row - matrix * f.rows_in_matrix) * f.row_stride;
}

TILEFUZZ_PORTABLE u32 load_code(const Check& c, i64 start, u32 col) {
  const i64 place = start + col * c.filter.col_stride;
  const u32 bits = c.filter.bits;
  if (bits == 16) return reinterpret_cast<const unsigned short*>(c.d)[place];
  if (bits == 32) return reinterpret_cast<const u32*>(c.d)[place];
  const auto* bytes = reinterpret_cast<const unsigned char*>(c.d) + place * bits / 8;
  const u32 shift = place * bits % 8;
  return (bytes[0] | (shift + bits > 8 ? bytes[1] << 8 : 0)) >> shift & ((1U << bits) - 1);
}

TILEFUZZ_PORTABLE const int* table_in(const Check& c) { return reinterpret_cast<const int*>(c.table); }
TILEFUZZ_PORTABLE Report& report_in(const Check& c) { return *reinterpret_cast<Report*>(c.report); }
TILEFUZZ_PORTABLE u64* residues_in(const Check& c) { return reinterpret_cast<u64*>(c.report + sizeof(Report)); }
TILEFUZZ_PORTABLE u64* projections_in(const Check& c) { return residues_in(c) + c.filter.product.rows; }

TILEFUZZ_PORTABLE u64 multiplier(const Filter& f, u32 col) {
  return v2::hash(f.recipe.key + v2::kMultipliers, col, 0) | 1;
}

TILEFUZZ_PORTABLE bool must_stay(const Check& c, u32 row) {
  const Filter& f = c.filter;
  return f.product.leaves_unused_rows != 0 && v2::source_of(f.recipe, f.product, table_in(c), row, 0).b_matrix < 0;
}

// A row that must stay as it was counts as zeros if it has.
TILEFUZZ_PORTABLE i64 seen_in(const Filter& f, u32 code, bool stays) {
  if (stays) return code == f.first_code ? 0 : kNoNumber;
  return units_in(f, code);
}

// Adds (D - addends) r to the residues. Neighbouring threads take neighbours in memory.
TILEFUZZ_PORTABLE void project_d(const Check& c) {
  const Filter& f = c.filter;
  const v2::Product& p = f.product;
  const bool by_rows = f.col_stride == 1;
  const u32 across = (p.n + kSide * kSteps - 1) / (kSide * kSteps);
  const u64 wide_row = u64{workgroup() / across} * kSide + (by_rows ? thread() / kSide : thread() % kSide);
  const u32 first = workgroup() % across * kSide * kSteps + (by_rows ? thread() % kSide : thread() / kSide);
  const u32 end = smaller(first + kSide * kSteps, p.n);
  if (wide_row >= p.rows || first >= end) return;
  const auto row = static_cast<u32>(wide_row);
  const i64 start = start_of(f, row);
  const bool stays = must_stay(c, row);

  u64 sum = 0;
  constexpr u32 kAtOnce = 8;  // So that their loads overlap.
#pragma unroll 1
  for (u32 col = first; col < end; col += kAtOnce * kSide) {
    u32 codes[kAtOnce];
#pragma unroll
    for (u32 i = 0; i < kAtOnce; ++i) codes[i] = col + i * kSide < end ? load_code(c, start, col + i * kSide) : 0;
#pragma unroll
    for (u32 i = 0; i < kAtOnce; ++i) {
      if (col + i * kSide < end) sum += seen_in(f, codes[i], stays) * multiplier(f, col + i * kSide);
    }
  }
  for (u32 slot = 0; slot < p.slots && (p.beta != 0 || p.bias_gain != 0); ++slot) {
    const v2::Source from = v2::source_of(f.recipe, p, table_in(c), row, slot);
#pragma unroll 1
    for (u32 col = first; col < end && from.b_matrix >= 0; col += kSide)
      sum -= i64{from.weight * v2::addends_at(f.recipe, p, from, row, col)} * multiplier(f, col);
  }
  add(&residues_in(c)[row], sum);
}

// B r, at the k whose terms do not cancel.
TILEFUZZ_PORTABLE void project_b(const Check& c) {
  const Filter& f = c.filter;
  const u32 unpaired = v2::count_unpaired(f.recipe);
  const u64 sums = u64{f.product.b_matrices} * unpaired;
  const u64 own = item(c.workgroups_for_d) % sums;
  const u64 first = item(c.workgroups_for_d) / sums * kSteps;
  if (first >= f.product.n) return;
  const auto matrix = static_cast<u32>(own / unpaired);
  const u32 k = v2::unpaired_k(f.recipe, static_cast<u32>(own % unpaired));
  u64 sum = 0;
#pragma unroll 1
  for (auto col = static_cast<u32>(first); col < smaller(static_cast<u32>(first) + kSteps, f.product.n); ++col)
    sum += i64{v2::scaled_value_at(f.recipe, true, matrix, col, k)} * multiplier(f, col);
  add(&projections_in(c)[own], sum);
}

KERNEL void project(const Check c) { workgroup() < c.workgroups_for_d ? project_d(c) : project_b(c); }

// Takes A (B r) from the residues.
KERNEL void subtract(const Check c) {
  const Filter& f = c.filter;
  const u32 unpaired = v2::count_unpaired(f.recipe);
  const auto row = static_cast<u32>(item(0) % f.product.rows);
  const auto first = static_cast<u32>(item(0) / f.product.rows * kSteps);
  if (first >= unpaired) return;
  u64 total = 0;
  for (u32 slot = 0; slot < f.product.slots; ++slot) {
    const v2::Source from = v2::source_of(f.recipe, f.product, table_in(c), row, slot);
    if (from.b_matrix < 0) continue;
    const u64* projections = projections_in(c) + u64{unpaired} * from.b_matrix;
    u64 sum = 0;
#pragma unroll 4
    for (u32 i = first; i < smaller(first + kSteps, unpaired); ++i) {
      const u32 k = v2::unpaired_k(f.recipe, i);
      sum += i64{v2::scaled_value_at(f.recipe, false, from.a_matrix, from.a_line, k)} * projections[i];
    }
    total -= sum * (from.weight * f.product.alpha);
  }
  add(&residues_in(c)[row], total);
}

KERNEL void find_rows(const Check c) {
  const Filter& f = c.filter;
  Report& report = report_in(c);
  const u64 row = item(0);
  if (row == 0) report.is_done = 1;
  if (row < kSpotRows * kSpotCols) {
    const i64 start = start_of(f, f.spots.rows[row / kSpotCols]);
    report.spots[row / kSpotCols][row % kSpotCols] = load_code(c, start, f.spots.cols[row % kSpotCols]);
  }
  if (row >= f.product.rows || residues_in(c)[row] == 0) return;
  add(&report.wrong_rows, 1);
  raise(&report.first_row, ~row);
  raise(&report.last_row, row);
}

// In the first and the last wrong row, each output is worked out by itself.
KERNEL void find_columns(const Check c) {
  const Filter& f = c.filter;
  Report& report = report_in(c);
  if (report.wrong_rows == 0 || item(0) / 2 >= f.product.n) return;
  const auto col = static_cast<u32>(item(0) / 2);
  const auto row = static_cast<u32>(thread() % 2 == 0 ? ~report.first_row : report.last_row);
  const u32 code = load_code(c, start_of(f, row), col);
  if (seen_in(f, code, must_stay(c, row)) == v2::exact_at(f.recipe, f.product, table_in(c), row, col)) return;
  Report::Row& found = report.ends[thread() % 2];
  add(&found.wrong, 1);
  raise(&found.first, u64{~col} << 32 | code);
  raise(&found.last, u64{col} << 32 | code);
}

// A copy by the driver would give the GPU to another process after each case.
KERNEL void send_report(const Check c) {
  if (thread() < sizeof(Report) / sizeof(u64))
    reinterpret_cast<u64*>(c.host_report)[thread()] = reinterpret_cast<const u64*>(c.report)[thread()];
}

}  // namespace tilefuzz::seeded
