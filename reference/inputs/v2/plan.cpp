#include "reference/inputs/v2/plan.h"

#include "base/random.h"
#include "reference/problem/decoder.h"
#include "reference/problem/packing.h"

namespace tilefuzz::v2 {
namespace {

// More would only cost time to check. So many products of i8 still pass what f32 holds exactly.
constexpr double kMostUnpaired = 2048;

// The first two are for even blocks, so a lone scale is never 1, which could be left out.
struct Alphabet {
  u32 scales;
  int largest;
  int largest_lcm;
};
constexpr Alphabet kRich{.scales = 0x5273, .largest = 7, .largest_lcm = 35};
constexpr Alphabet kSmall{.scales = 0x1132, .largest = 3, .largest_lcm = 6};
constexpr Alphabet kPowersOfTwo{.scales = 0x1142, .largest = 4, .largest_lcm = 4};
constexpr Alphabet kOnes{.scales = 0x1111, .largest = 1, .largest_lcm = 1};

bool is_signed_number(Type type) {
  const Format& format = format_of(type);
  return !format.is_unsigned() && !format.is_table() && format.specials != Specials::exponent;
}

bool has_recipe(const Storage& storage, const Scale& scale, const Decoding& decoding) {
  const Format& scales = format_of(scale.type);
  if (decoding.is_permuted || decoding.super_scale.granularity.present()) return false;
  if (scale.granularity.present() && (scales.is_integer() || scales.is_table() || scales.bits < 8)) return false;
  if (decoding.zero == Zero::offset && !(scale.granularity.present() && is_signed_number(scale.type))) return false;
  return decoding.zero == Zero::none ? is_signed_number(storage.type) : format_of(storage.type).is_integer();
}

// Coordinates have 32 bits.
bool has_few_enough_lines(const Problem& p) {
  const auto count = [](int64_t x) { return static_cast<double>(x); };
  const double matrices = count(std::max({p.a_matrices(), p.b_matrices(), p.d_matrices()}));
  return matrices * count(std::max({p.m * p.experts.top_k, p.n, p.k})) < 0x1p32;
}

bool has_recipe(const Problem& p, Encoding encoding) {
  const bool is_linear = p.activation == Activation{} && !p.out_scale.granularity.present() && !p.a_quantised.type;
  const bool has_unused_rows = p.experts.count > 0 || p.grouping == Grouping::masked;
  return (encoding == Encoding::exact || encoding == Encoding::exact_one_sign) && is_linear &&
         p.special_values == SpecialValues::none && p.grouping != Grouping::along_k &&
         has_recipe(p.a, p.a_scale, p.a_decoding) && has_recipe(p.b, p.b_scale, p.b_decoding) &&
         (p.a_decoding.zero == Zero::none || p.b_decoding.zero == Zero::none) && is_signed_number(p.d.type) &&
         (p.c_mode == CMode::none || (is_signed_number(p.c.type) && !has_unused_rows)) &&
         (p.bias == Bias::none || is_signed_number(p.bias_type)) && (p.bias != Bias::row || p.experts.count == 0) &&
         has_few_enough_lines(p);
}

// How large one operand's values and scales are.
class Richness {
 public:
  Richness(const Problem& p, Role operand, const Sizing& sizing, Random& random)
      : codes_(format_of(operand == kA ? p.a.type : p.b.type)),
        scale_(operand == kA ? p.a_scale : p.b_scale),
        zero_(decoding_of(p, operand).zero),
        varies_along_k_(scale_.granularity.k > 0 && p.k > scale_.granularity.k),
        // A kernel may sum the codes and the zero points apart.
        largest_zero_(zero_ == Zero::integer && sizing.accumulator_bits >= 20 ? 255 : 15),
        largest_(random.one_in(3) ? 7 : 3),
        alphabet_(!is_scaled()                              ? kOnes
                  : format_of(scale_.type).precision() >= 3 ? kRich
                                                            : kPowersOfTwo) {}

  [[nodiscard]] bool is_scaled() const { return scale_.granularity.present(); }
  [[nodiscard]] bool has_scales_of_one() const { return is_scaled() && alphabet_.largest == 1; }
  [[nodiscard]] bool is_plain_i8() const {
    return &codes_ == &format_of(Type::i8) && zero_ == Zero::none && !is_scaled();
  }
  // Of a scaled value that does not cancel, and of one that does.
  [[nodiscard]] double cost() const { return largest_ * alphabet_.largest; }
  [[nodiscard]] double paired_cost() const { return varies_along_k_ ? largest_ * alphabet_.largest_lcm : cost(); }

  // Whether its types hold every code and offset.
  [[nodiscard]] bool is_held() const {
    if (zero_ == Zero::none) return margin() <= codes_.max_count();
    if (zero_ == Zero::midpoint) return midpoint_of(codes_) + margin() <= codes_.max;
    const auto [low, high] = zeros();
    const double offset = std::max(-low, high) * alphabet_.largest;
    return low < high && (zero_ == Zero::integer || offset <= format_of(scale_.type).max_count());
  }

  // An i32 sum that passes through f32 shows only under large terms of one sign.
  void use_top_of_i8() {
    smallest_ = 100;
    largest_ = 127;
  }
  // These two return false where nothing is left to give up.
  bool shrink_values() {
    if (largest_ == smallest_) return false;
    largest_ = largest_ > 3 ? 3 : largest_ - 1;
    return true;
  }
  bool shrink_scales() {
    const bool is_lone = scale_.granularity.kind == Granularity::Kind::tensor;
    const Alphabet next = alphabet_.scales == kRich.scales ? kSmall : is_lone ? kOnes : alphabet_;
    return std::exchange(alphabet_, next).scales != next.scales;
  }

  [[nodiscard]] Side side(int64_t lines, Random& random) const {
    using Kind = Granularity::Kind;
    const Granularity& block = scale_.granularity;
    Side side{.key = static_cast<u32>(random.next()),
              .lines = static_cast<u32>(lines),
              .smallest = static_cast<u32>(smallest_),
              .sizes = static_cast<u32>(largest_ - smallest_ + 1),
              .scales = alphabet_.scales,
              .shares_scale = block.kind == Kind::none || block.kind == Kind::tensor ? 1U : 0U,
              .block_lines = static_cast<u32>(block.kind == Kind::row ? 1 : block.lines),
              .block_k = static_cast<u32>(varies_along_k_ ? block.k : 0)};
    if (zero_ == Zero::midpoint) side.lowest_zero = static_cast<int>(midpoint_of(codes_));
    if (zero_ == Zero::integer || zero_ == Zero::offset) {
      const auto [low, high] = zeros();
      side.lowest_zero = low;
      side.zero_pairs = (high - low + 1) / 2;
    }
    return side;
  }

 private:
  // How far a code lies from its zero point.
  [[nodiscard]] int margin() const { return largest_ * (varies_along_k_ ? alphabet_.largest : 1); }
  [[nodiscard]] std::pair<int, int> zeros() const {
    const int low = std::max(static_cast<int>(codes_.lowest()) + margin(), -largest_zero_);
    return {low, std::min(static_cast<int>(codes_.max) - margin(), std::max(low + 1, largest_zero_))};
  }

  const Format& codes_;
  Scale scale_;
  Zero zero_;
  bool varies_along_k_;
  int largest_zero_;
  int smallest_ = 1;
  int largest_;
  Alphabet alphabet_;
};

class Planner {
 public:
  Planner(const Problem& problem, const Inputs& inputs)
      : p_(problem),
        inputs_(inputs),
        output_(format_of(problem.d.type)),
        random_(inputs.seed, 20),
        a_(problem, kA, inputs.sizing, random_),
        b_(problem, kB, inputs.sizing, random_),
        shift_(random_.pick(std::array{-2, -1, 1, 2})) {}

  std::optional<Plan> run() {
    constexpr double kEnoughTerms = 8;
    draw_late_factors();
    const auto k = static_cast<double>(p_.k);
    const double accumulator =
        std::min(power_of_two(inputs_.sizing.accumulator_bits) - 1, format_of(inputs_.sizing.range).max);
    const bool wants_one_sign = inputs_.encoding == Encoding::exact_one_sign;
    if (wants_one_sign && a_.is_plain_i8() && b_.is_plain_i8() && k * 127 * 127 <= accumulator &&
        weigh_epilogue() >= kEnoughTerms * 127 * 127) {
      a_.use_top_of_i8();
      b_.use_top_of_i8();
    }
    while (!holds(std::min(k, kEnoughTerms)) && shrink_any()) {
    }
    // Terms of either sign are likely to stay within a few times the root of their count.
    while (2 * std::sqrt(k) * paired_term() > accumulator && shrink_values()) {
    }
    if (!holds(std::min(k, static_cast<double>(2 + p_.k % 2))) || !has_normal_unit()) return std::nullopt;

    Recipe& r = plan_.recipe;
    r.has_one_sign = wants_one_sign && k * paired_term() <= accumulator ? 1 : 0;
    r.a = a_.side(p_.a_rows(), random_);
    r.b = b_.side(p_.n, random_);
    r.key = static_cast<u32>(random_.next());
    pair_up(static_cast<int64_t>(std::min({k, kMostUnpaired, weigh_epilogue() / (a_.cost() * b_.cost())})));
    describe_rows();
    return plan_;
  }

 private:
  [[nodiscard]] double paired_term() const { return a_.paired_cost() * b_.paired_cost(); }
  [[nodiscard]] int64_t slots() const { return p_.experts.is_summed ? p_.experts.top_k : 1; }

  // A type with no NaN is prefilled with three quarters of its largest value, which no result may reach.
  [[nodiscard]] double room() const {
    constexpr double kBetweenStages = 256;  // What bf16 holds.
    double room = std::min(inputs_.sizing.room_in(p_.d.type), Plan::kMostUnits);
    if (!output_.has_nan()) room = std::min(room, std::floor(0.6 * output_.max));
    return p_.has_fused_stages() && !output_.is_integer() ? std::min(room, kBetweenStages) : room;
  }

  void draw_late_factors() {
    plan_.d_scale = 1;
    if (p_.d_scale)
      plan_.d_scale = output_.is_integer() ? 2 : room() >= 255 ? random_.pick(std::array{0.5, 1.5, 2.0}) : 0.5;
    plan_.weight_exponent = p_.experts.is_weighted && !output_.is_integer() ? -2 : 0;
  }

  // Sets the unit and the addends for the scales as they stand. Gives how large a sum of products may then be.
  double weigh_epilogue() {
    // Opposite shifts bring fractions in at no cost to the result.
    const bool are_both_scaled = a_.is_scaled() && b_.is_scaled();
    plan_.a_scale_exponent = are_both_scaled ? shift_ : static_cast<int>(a_.has_scales_of_one());
    plan_.b_scale_exponent = are_both_scaled ? -shift_ : static_cast<int>(b_.has_scales_of_one());
    const double alpha = p_.alpha * power_of_two(plan_.a_scale_exponent + plan_.b_scale_exponent);
    const double beta = p_.c_mode == CMode::none ? 0 : p_.beta;
    const double bias = p_.bias == Bias::none ? 0 : 1;
    double step = 1;
    for (const double factor : {alpha, beta}) step = factor == 0 ? step : std::min(step, lowest_bit(factor));
    step *= std::min(lowest_bit(plan_.d_scale), 1.0);
    plan_.unit_exponent = exponent_of(step) + plan_.weight_exponent;

    const auto in_units = [&](double factor) { return factor * plan_.d_scale / step; };
    const double left = room() / static_cast<double>(slots() * (p_.experts.is_weighted ? 3 : 1));
    if (std::max({std::abs(in_units(alpha)), std::abs(in_units(beta)), in_units(bias)}) > left) return -1;
    const auto largest_addend = [&](double factor, Type type) {
      const double share = left / 8 / std::max(std::abs(in_units(factor)), 1.0);
      return static_cast<u32>(std::clamp(share, 1.0, std::min(format_of(type).max_count(), 15.0)));
    };
    Recipe& r = plan_.recipe;
    Product& product = plan_.product;
    r.largest_c = p_.c_mode == CMode::none ? 0 : largest_addend(beta, p_.c.type);
    r.largest_bias = p_.bias == Bias::none ? 0 : largest_addend(bias, p_.bias_type);
    product.alpha = static_cast<int>(in_units(alpha));
    product.beta = static_cast<int>(in_units(beta));
    product.bias_gain = static_cast<int>(in_units(bias));
    const double addends = std::abs(in_units(beta)) * r.largest_c + in_units(bias) * r.largest_bias;
    return (left - addends) / std::max(std::abs(product.alpha), 1);
  }

  [[nodiscard]] bool has_normal_unit() const { return power_of_two(plan_.unit_exponent) >= output_.min_normal(); }

  bool holds(double terms) { return a_.is_held() && b_.is_held() && terms * a_.cost() * b_.cost() <= weigh_epilogue(); }

  bool shrink_values() {
    return random_.one_in(2) ? a_.shrink_values() || b_.shrink_values() : b_.shrink_values() || a_.shrink_values();
  }

  bool shrink_any() {
    for (Richness* side : {&a_, &b_}) {
      if (!side->is_held()) return side->shrink_values() || side->shrink_scales();
    }
    if (random_.one_in(2) && shrink_values()) return true;
    const bool has_shrunk =
        random_.one_in(2) ? a_.shrink_scales() || b_.shrink_scales() : b_.shrink_scales() || a_.shrink_scales();
    return has_shrunk || shrink_values();
  }

  // An odd turn keeps most partners out of one another's place in a vector, or a tile.
  void pair_up(int64_t unpaired) {
    Recipe& r = plan_.recipe;
    const int64_t half = p_.k / 2;
    r.k = static_cast<u32>(p_.k);
    r.turn = half < 2 ? 0 : static_cast<u32>(2 * random_.below(half / 2) + 1);
    r.unpaired_pairs = static_cast<u32>((unpaired - p_.k % 2) / 2);
    r.first_unpaired = static_cast<u32>(random_.between(0, half - r.unpaired_pairs));
    r.slice_end = static_cast<u32>(half + p_.k % 2);
  }

  void describe_rows() {
    constexpr std::array kBiasAxes{BiasAxis::none, BiasAxis::row, BiasAxis::col, BiasAxis::col_of_each_b};
    Product& product = plan_.product;
    product.kind = p_.groups.empty() ? Rows::batch : p_.grouping == Grouping::masked ? Rows::masked : Rows::groups;
    if (p_.experts.count > 0) product.kind = Rows::experts;
    product.rows = static_cast<u32>(p_.d_matrices() * p_.d_rows());
    product.m = static_cast<u32>(p_.m);
    product.n = static_cast<u32>(p_.n);
    product.b_matrices = static_cast<u32>(p_.b_matrices());
    product.top_k = static_cast<u32>(p_.experts.top_k);
    product.slots = static_cast<u32>(slots());
    product.has_a_for_each_slot = p_.experts.has_a_for_each_slot ? 1 : 0;
    product.is_weighted = p_.experts.is_weighted ? 1 : 0;
    const bool leaves_absent = p_.experts.absent == Absent::untouched && !p_.experts.is_summed;
    product.leaves_unused_rows = product.kind == Rows::masked || leaves_absent ? 1 : 0;
    product.bias_axis = kBiasAxes.at(static_cast<size_t>(p_.bias));
  }

  const Problem& p_;
  const Inputs& inputs_;
  const Format& output_;
  Random random_;
  Richness a_;
  Richness b_;
  int shift_;
  Plan plan_{};
};

Tensor describe_layout(const Problem& problem, Role role, Content content, int exponent) {
  const TensorLayout layout = layout_of(role, problem);
  const Format& format = format_of(layout.type);
  const Shape& shape = layout.shape;
  const bool by_rows = shape.col_stride == 1 && shape.row_stride >= shape.cols;
  const bool is_exponent = format.specials == Specials::exponent;
  return {.bytes = layout.held_bytes(),
          .content = content,
          .is_b = role == kB || role == kBScale || role == kBZero ? 1U : 0U,
          .by_rows = by_rows ? 1U : 0U,
          .matrices = static_cast<u32>(shape.matrices),
          .lines = static_cast<u32>(by_rows ? shape.rows : shape.cols),
          .length = static_cast<u32>(by_rows ? shape.cols : shape.rows),
          .leading = static_cast<u32>(by_rows ? shape.row_stride : shape.col_stride),
          .padding = std::to_integer<u32>(info_of(role).is_written() ? kCanary : kPoison),
          .bits = static_cast<u32>(format.bits),
          // tf32 lies in memory as f32 does.
          .mantissa_bits = format.is_integer() ? -1
                           : is_exponent       ? 0
                                               : format.bits - 1 - format.exponent_bits,
          .exponent_bias = exponent - format.min_exponent - (is_exponent ? 1 : 0)};
}

}  // namespace

std::optional<Plan> make_plan(const Problem& problem, const Inputs& inputs) {
  if (inputs.version != 2 || !has_recipe(problem, inputs.encoding)) return std::nullopt;
  return Planner(problem, inputs).run();
}

Tensor describe_constant(const Problem& problem, Role role, double value) {
  Tensor tensor = describe_layout(problem, role, Content::constant, 0);
  const u64 code = tilefuzz::encode(format_of(layout_of(role, problem).type), value) & (~0U >> (32 - tensor.bits));
  for (u32 i = 0; i < elements_in_word(tensor); ++i) tensor.constant |= code << i * tensor.bits;
  return tensor;
}

Tensor describe_input(const Plan& plan, const Problem& problem, Role role) {
  const bool is_b = role == kBScale || role == kBZero;
  const int scale_exponent = is_b ? plan.b_scale_exponent : plan.a_scale_exponent;
  switch (role) {
    case kA:
    case kB: return describe_layout(problem, role, Content::codes, 0);
    case kC:
    case kD: return describe_layout(problem, role, Content::c, 0);
    case kAScale:
    case kBScale: return describe_layout(problem, role, Content::scales, scale_exponent);
    case kAZero:
    case kBZero:
      return decoding_of(problem, is_b ? kB : kA).zero == Zero::offset
                 ? describe_layout(problem, role, Content::offsets, scale_exponent)
                 : describe_layout(problem, role, Content::zeros, 0);
    case kBias: return describe_layout(problem, role, Content::bias, 0);
    case kTopkWeights: return describe_layout(problem, role, Content::weights, plan.weight_exponent);
    default: return describe_constant(problem, role, plan.d_scale);
  }
}

}  // namespace tilefuzz::v2
