#include "tests/unit/fused_kernel.h"

#include <numbers>

namespace tilefuzz {
namespace {

using enum FusedKernel::Style;

double as(Type type, double x) { return std::isfinite(x) ? decode(format_of(type), encode(format_of(type), x)) : x; }
double saturated(Type type, double x, double most) { return as(type, std::clamp(x, -most, most)); }

// An operand's value is code * gain + shift.
struct CodedValue {
  double code, gain, shift;
};

class Run {
 public:
  Run(const FusedKernel& kernel, const Problem& p, const Operands& x)
      : kernel_(kernel), p_(p), x_(x), between_(kernel.style == sums_zeros_apart ? Type::f32 : Type::bf16) {
    for (const Role role : kAllRoles) layouts_[role] = layout_of(role, p);
    for (const Role operand : {kA, kB}) {
      for (int64_t i = 0; i < std::ssize(x.factor(operand).values); ++i)
        elements_[operand].push_back(decode_at(operand, i / p.k, i % p.k));
    }
    if (p.a_quantised.type) quantise_a();
  }

  std::vector<double> outputs() const {
    std::vector<double> d(p_.outputs());
    for (int64_t row = 0; row < p_.sum_rows(); ++row) {
      const Place place = place_of(row);
      for (int64_t col = 0; col < p_.d_cols(); ++col) {
        double& out = d[(p_.experts.is_summed ? row / p_.experts.top_k : row) * p_.d_cols() + col];
        if (place.matrix >= 0) out = as(p_.experts.is_summed ? between_ : Type::f32, out + finished(row, place, col));
        if (place.matrix < 0 && !p_.experts.is_summed && p_.experts.absent != Absent::zeros) out = -1.5;
      }
    }
    for (double& value : d) value *= p_.d_scale ? x_[kDScale].front() : 1;
    if (p_.out_scale.granularity.present()) return quantised(d);
    for (double& value : d) value = as(p_.d.type, value);
    return d;
  }

 private:
  struct Place {
    int64_t a_line, matrix, first_k, end_k;
  };

  [[nodiscard]] Place place_of(int64_t row) const {
    if (p_.experts.count > 0)
      return {p_.experts.has_a_for_each_slot ? row : row / p_.experts.top_k, static_cast<int64_t>(x_[kTopkIds][row]), 0,
              p_.k};
    const int64_t matrix = row / p_.m;
    if (p_.grouping == Grouping::masked) return {row, row % p_.m < p_.groups[matrix] ? matrix : -1, 0, p_.k};
    if (p_.grouping == Grouping::along_m) return {row, matrix, 0, p_.k};
    int64_t first = 0;
    for (int64_t group = 0; group < matrix; ++group) first += p_.groups[group];
    return {row % p_.m, 0, first, first + p_.groups[matrix]};
  }

  [[nodiscard]] double beside(Role role, int64_t lines, int64_t line, int64_t k, double absent) const {
    const TensorLayout& t = layouts_[role];
    if (!t.present) return absent;
    const bool is_permuted = p_.b_decoding.is_permuted && (role == kBScale || role == kBZero);
    const int64_t col = is_permuted ? static_cast<int64_t>(x_[kGIdx][k]) : t.block_k > 0 ? k / t.block_k : 0;
    const int64_t row = t.block_rows > 0 ? line % lines / t.block_rows : 0;
    return x_[role][((t.shape.matrices > 1 ? line / lines : 0) * t.shape.rows + row) * t.shape.cols + col];
  }

  [[nodiscard]] CodedValue decode_at(Role operand, int64_t line, int64_t k) const {
    const bool is_a = operand == kA;
    const auto read = [&](Role of_a, Role of_b, double absent) {
      return beside(is_a ? of_a : of_b, x_.factor(operand).lines, line, k, absent);
    };
    const double gain = as(Type::f32, read(kAScale, kBScale, 1) * read(kASuperScale, kBSuperScale, 1));
    const Zero zero = (is_a ? p_.a_decoding : p_.b_decoding).zero;
    double shift = -read(kAZero, kBZero, 0) * gain;
    if (zero == Zero::offset) shift = read(kAZero, kBZero, 0) * read(kASuperZero, kBSuperZero, 1);
    if (zero == Zero::midpoint) shift = -(format_of(x_.factor(operand).type).max + 1) / 2 * gain;
    return {x_.factor(operand).line(line)[k], gain, shift};
  }

  // Each style has a rule of its own for the scale.
  void quantise_a() {
    const ScaleGrid grid(p_.a_quantised.block, p_.a_matrices(), p_.a_rows(), p_.k);
    const double most = p_.a_quantised.largest_code();
    std::vector<double> largest(grid.blocks(), 1e-10);
    std::vector<CodedValue>& a = elements_[kA];
    const auto largest_at = [&](int64_t i) -> double& { return largest[grid.block_of(i / p_.k, i % p_.k)]; };
    for (int64_t i = 0; i < std::ssize(a); ++i) largest_at(i) = std::max(largest_at(i), std::abs(a[i].code));
    for (int64_t i = 0; i < std::ssize(a); ++i) {
      double scale = as(Type::f32, largest_at(i) * as(Type::f32, 1 / most));
      if (kernel_.style == sums_zeros_apart) scale = as(Type::f32, largest_at(i) / most);
      if (kernel_.style == splits_k) scale = round_to(format_of(Type::e8m0), largest_at(i) / most, Rounding::up);
      a[i] = {saturated(p_.a_quantised.type.value_or(Type::f32), a[i].code / scale, most), scale, 0};
    }
  }

  [[nodiscard]] double sum(int64_t row, const Place& at, int64_t col) const {
    std::array<double, 4> parts{};
    for (int64_t i = at.first_k; i < at.end_k; ++i) {
      const int64_t k = kernel_.style == splits_k ? at.end_k - 1 - (i - at.first_k) : i;
      if (kernel_.loses(row, col, k)) continue;
      const CodedValue& a = elements_[kA][at.a_line * p_.k + k];
      const CodedValue& b = elements_[kB][(at.matrix * p_.n + col) * p_.k + k];
      const auto add = [&](int64_t part, double term) { parts[part] = as(Type::f32, parts[part] + term); };
      if (kernel_.style == sums_zeros_apart) {
        add(0, a.code * b.code * a.gain * b.gain);
        if (b.shift != 0) add(1, a.code * a.gain * b.shift);
        if (a.shift != 0) add(2, a.shift * (b.code * b.gain + b.shift));
        continue;
      }
      const auto value = [&](const CodedValue& e) {
        const bool folds = kernel_.style == decodes_first && (e.gain != 1 || e.shift != 0);
        return as(folds ? Type::bf16 : Type::f32, e.code * e.gain + e.shift);
      };
      add(kernel_.style == splits_k ? k * 3 / p_.k : 0, value(a) * value(b));
    }
    double total = 0;
    for (const double part : parts) total = as(kernel_.style == splits_k ? Type::f16 : Type::f32, total + part);
    total *= p_.alpha;
    if (p_.bias == Bias::none) return total;
    return as(Type::f32, total + x_[kBias][(p_.bias == Bias::expert ? at.matrix * p_.n : 0) + col]);
  }

  [[nodiscard]] double activate(double x) const {
    const auto times = [&](double factor) { return as(between_, x * as(between_, factor)); };
    const auto sigmoid = [](double y) { return 0.5 + std::tanh(y / 2) / 2; };
    switch (p_.activation.function) {
      case Function::none: return x;
      case Function::relu: return x > 0 ? x : 0;
      case Function::relu2: return times(x > 0 ? x : 0);
      case Function::gelu: return times((1 + as(between_, std::erf(x / std::numbers::sqrt2))) / 2);
      case Function::gelu_tanh:
        return times(sigmoid(2 * std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * std::pow(x, 3))));
      case Function::gelu_quick: return times(sigmoid(1.702 * x));
      case Function::silu: break;
    }
    return times(sigmoid(x));
  }

  [[nodiscard]] double finished(int64_t row, const Place& at, int64_t col) const {
    const Activation& activation = p_.activation;
    const double most = activation.clamp > 0 ? activation.clamp : INFINITY;
    const auto stored = [&](int64_t n) { return as(p_.has_fused_stages() ? between_ : Type::f32, sum(row, at, n)); };
    double value = 0;
    if (activation.gate == Gate::none) {
      value = activate(std::clamp(stored(col), -most, most));
    } else {
      const bool in_halves = activation.gate == Gate::halves;
      const double gate = std::min(stored(in_halves ? col : 2 * col), most);
      const double up = std::clamp(stored(in_halves ? col + p_.n / 2 : 2 * col + 1), -most, most);
      value = as(between_, activate(gate) * as(between_, up + activation.up_shift));
    }
    return p_.experts.is_weighted ? as(between_, value * x_[kTopkWeights][row]) : value;
  }

  [[nodiscard]] std::vector<double> quantised(std::vector<double> d) const {
    const ScaleGrid grid(p_.out_scale.granularity, p_.d_matrices(), p_.d_rows(), p_.d_cols());
    const double most = format_of(p_.d.type).max;
    std::vector<double> scales(grid.blocks(), 1e-10);
    const auto scale_at = [&](int64_t i) -> double& { return scales[grid.block_of(i / p_.d_cols(), i % p_.d_cols())]; };
    for (int64_t i = 0; i < std::ssize(d); ++i) scale_at(i) = std::max(scale_at(i), std::abs(d[i]));
    for (double& scale : scales) {
      if (p_.out_scale_rule == ScaleRule::max) scale = as(Type::f32, scale / most);
      if (p_.out_scale_rule == ScaleRule::power_up) scale = std::exp2(std::ceil(std::log2(scale / most)));
      if (p_.out_scale_rule == ScaleRule::ocp)
        scale = std::exp2(std::floor(std::log2(scale)) - std::floor(std::log2(most)));
    }
    for (int64_t i = 0; i < std::ssize(d); ++i) d[i] = saturated(p_.d.type, d[i] / scale_at(i), most);
    d.insert(d.end(), scales.begin(), scales.end());
    return d;
  }

  const FusedKernel& kernel_;
  const Problem& p_;
  const Operands& x_;
  Type between_;
  ByRole<TensorLayout> layouts_;
  std::array<std::vector<CodedValue>, 2> elements_;
};

}  // namespace

std::vector<double> FusedKernel::run(const Problem& p, const Operands& x) const { return Run(*this, p, x).outputs(); }

Verdict FusedKernel::verdict(const Problem& p, const Operands& x, const Numerics& numerics) const {
  const auto judge_run = [&](const Operands& operands) {
    return judge(expect(p, operands, numerics), run(p, operands));
  };
  Verdict dense = judge_run(x);
  if (dense.wrong > 0 || dense.suspect == 0) return dense;
  const std::optional<SliceVerdict> proof = confirm_in_slices(
      p, x, numerics.divisions(p) > 0, [&](const Operands& part) { return std::optional(judge_run(part)); });
  return proof ? proof->verdict : dense;
}

}  // namespace tilefuzz
