// A GEMM on the CPU that rounds as real kernels may, or makes their mistakes.
#pragma once

#include <functional>

#include "base/random.h"
#include "reference/verdict/verdict.h"

namespace tilefuzz {

struct ModelKernel {
  Type sums = Type::f32;  // Every partial sum is rounded to this.
  bool truncates = false;
  bool backwards = false;
  int64_t splits = 1;
  std::optional<Type> folds_into;  // Scales go into the operands, which are then rounded to this.
  bool flushes = false;
  std::function<bool(int64_t row, int64_t col, int64_t k)> loses = [](int64_t, int64_t, int64_t) { return false; };
  bool is_gfx11 = false;
  bool rescales = false;      // It keeps one sum in the units of the present block's scales.
  int64_t a_scale_shift = 0;  // It reads the scale of this many blocks further along K.

  [[nodiscard]] double narrow(Type type, double x) const {
    const Format& format = format_of(type);
    if (!std::isfinite(x)) return x;
    if (flushes && format.bits > 6 && std::abs(x) < format.min_normal()) return 0;
    const Rounding toward_zero = x < 0 ? Rounding::up : Rounding::down;
    return decode(format, encode(format, truncates ? round_to(format, x, toward_zero) : x));
  }

  [[nodiscard]] double operand(const Factor& factor, int64_t line, int64_t k, int64_t shift) const {
    const double scale = factor.scales_of(line)[(k / factor.block_k + shift) % factor.scale_k];
    const double value = narrow(factor.type, factor.line(line)[k]);
    return folds_into && factor.scaled() ? narrow(*folds_into, value * scale) : value * scale;
  }

  // gfx11 adds two products at a time. It cuts each term to a grid, and one whose sign is not the sum's loses a further
  // unit, as in a ones' complement. The grid is that which ROCm/rocm-systems issue 12056 measured on silicon.
  [[nodiscard]] double gfx11_product(const Operands& x, int64_t row, int64_t col) const {
    double sum = 0;
    for (int64_t first = 0; first < x.a.k; first += 2) {
      std::vector<double> terms{sum};
      int grid = sum == 0 ? -1000 : std::ilogb(sum) - 26;
      for (int64_t k = first; k < std::min(first + 2, x.a.k); ++k) {
        const double a = loses(row, col, k) ? 0 : operand(x.a, row, k, 0);
        const double b = operand(x.b, col, k, 0);
        terms.push_back(a * b);
        if (a * b != 0) grid = std::max(grid, std::ilogb(a) + std::ilogb(b) - 24);
      }
      double units = 0;
      for (const double term : terms) {
        const double size = std::floor(std::ldexp(std::abs(term), -grid));
        units += std::signbit(term) == std::signbit(sum) ? size : -size - 1;
      }
      sum = static_cast<float>(std::ldexp(std::signbit(sum) ? -units : units, grid));
      if (!std::isfinite(sum)) break;
    }
    return sum;
  }

  [[nodiscard]] double rescaled_product(const Operands& x, int64_t row, int64_t col) const {
    const auto scale_at = [&](int64_t k) {
      return k < x.a.k ? static_cast<float>(x.a.scales_of(row)[k / x.a.block_k]) : 1.0F;
    };
    float sum = 0;
    for (int64_t k = 0; k < x.a.k; ++k) {
      if (!loses(row, col, k)) sum += x.a.line(row)[k] * x.b.line(col)[k];
      sum *= scale_at(k) / scale_at(k + 1);
    }
    return sum;
  }

  [[nodiscard]] double product(const Operands& x, int64_t row, int64_t col) const {
    if (rescales) return rescaled_product(x, row, col);
    if (is_gfx11) return gfx11_product(x, row, col);
    std::vector<double> parts(splits);
    for (int64_t i = 0; i < x.a.k; ++i) {
      const int64_t k = backwards ? x.a.k - 1 - i : i;
      double& part = parts[i * splits / x.a.k];
      if (!loses(row, col, k))
        part = narrow(sums, part + operand(x.a, row, k, a_scale_shift) * operand(x.b, col, k, 0));
    }
    double sum = 0;
    for (const double part : parts) sum = narrow(sums, sum + part);
    return sum;
  }

  [[nodiscard]] std::vector<double> run(const Problem& p, const Operands& x) const {
    std::vector<double> d;
    for (const Segment& segment : segments_of(p)) {
      for (int64_t row = segment.first_row; row < segment.first_row + segment.rows; ++row) {
        for (int64_t n = 0; n < p.n; ++n) {
          double value = narrow(sums, p.alpha * product(x, row, segment.b_matrix * p.n + n));
          if (p.beta != 0) value = narrow(sums, value + p.beta * x[kC][d.size()]);
          if (p.bias != Bias::none) value = narrow(sums, value + x[kBias][p.bias == Bias::row ? row % p.m : n]);
          d.push_back(narrow(p.d.type, p.d_scale ? value * x[kDScale].front() : value));
        }
      }
    }
    return d;
  }

  // As the runner does it: the dense run, and then slices where that is not proof enough.
  [[nodiscard]] Verdict verdict(const Problem& p, const Operands& x, const Numerics& numerics) const {
    const auto judge_run = [&](const Operands& operands) {
      return judge(expect(p, operands, numerics), run(p, operands));
    };
    Verdict dense = judge_run(x);
    if (dense.wrong > 0 || dense.suspect == 0) return dense;
    const std::optional<SliceVerdict> proof = confirm_in_slices(
        p, x, numerics.divisions(p) > 0, [&](const Operands& part) { return std::optional(judge_run(part)); });
    return proof ? proof->verdict : dense;
  }
};

}  // namespace tilefuzz
