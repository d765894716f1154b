// The arithmetic of NVIDIA's tensor cores, bit for bit. The manual leaves it open; the model is that of Microsoft's
// MMA-Sim. Products are exact, and keep the sum of their inputs' exponents. They and the old sum are cut toward zero on
// a grid below the largest exponent, and added exactly.
#pragma once

#include <span>
#include <vector>

#include "emulator/ptx/scalar.h"

namespace tilefuzz::emu::ptx {

constexpr int kLongestK = 64;

struct Arithmetic {
  enum class Sum : u8 { f32, f16, s32 };

  Sum sum = Sum::f32;
  int grid_bits = 25;    // Below the largest exponent.
  int result_bits = 23;  // Of an f32 result's fraction.
  int passes = 1;        // K is cut into this many parts, each added to the result of the last.
  bool saturates = false;
};

// The rows of A, or the columns of B.
class Factor {
 public:
  // Each line has `k` elements, which lie densely in `bytes`.
  void read(Scalar type, int lines, int k, const std::byte* bytes, bool negates = false);
  // Gives each line `blocks` scales, which the caller then sets.
  void add_scales(Type type, int blocks);
  float& scale(int line, int block) { return scales_[line * blocks_ + block]; }

 private:
  friend class TensorCore;

  int lines_ = 0;
  int k_ = 0;
  int min_exponent_ = 0;
  std::vector<float> values_;  // [line][k]
  int blocks_ = 0;
  int scale_min_exponent_ = 0;
  std::vector<float> scales_;  // [line][block]
};

// It keeps its buffers from one instruction to the next.
class TensorCore {
 public:
  Factor a;
  Factor b;

  // After B has been read, whose lines come in eights.
  void prepare(const Arithmetic& arithmetic);
  // Adds a row of the product, from `first_column` on, to some sums. An f16 sum is the low half of its cell.
  void accumulate(int row, int first_column, std::span<u32> sums);

 private:
  // What decides whether a line's products can be added with no loss, scale included.
  struct Range {
    float size;   // Subnormals count as the smallest normal. Infinite for a line that the short way cannot take.
    float grain;  // A power of two that divides every value.
  };

  [[nodiscard]] bool is_exact(Range range, int column, const u32* sums) const;
  // For kVectors times eight columns, or for none.
  template <int kVectors>
  bool accumulate_exactly(const float* row, Range range, float scale, int column, u32* sums) const;
  void accumulate_on_grid(int row, int column, u32* sums);
  void accumulate_blocks(int row, int column, u32* sums) const;
  void split_b();
  // Whether a sum that nothing is added to keeps all its bits.
  [[nodiscard]] bool keeps_sums() const {
    return arithmetic_.sum == Arithmetic::Sum::s32 ||
           (arithmetic_.sum == Arithmetic::Sum::f32 && arithmetic_.result_bits == 23 && arithmetic_.grid_bits >= 24);
  }

  Arithmetic arithmetic_;
  std::vector<float> columns_;  // B as [k][line].
  bool is_b_moderate_ = false;
  std::vector<float> sizes_;
  std::vector<float> grains_;
  std::vector<float> scales_;
  std::vector<float> group_scales_;  // As [group][line], where a line has several.
  // The same as significands and exponents, made when they are first needed.
  std::vector<float> significands_;
  std::vector<i32> exponents_;
  bool is_row_split_ = false;
  std::array<float, kLongestK> row_significands_{};
  std::array<i32, kLongestK> row_exponents_{};
};

}  // namespace tilefuzz::emu::ptx
