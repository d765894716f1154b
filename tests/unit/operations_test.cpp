#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "base/random.h"
#include "base/text.h"
#include "harness/model/problem_keys.h"
#include "reference/inputs/encoding.h"
#include "reference/problem/activation.h"
#include "tests/unit/fused_kernel.h"
#include "tests/unit/support.h"

namespace tilefuzz {
namespace {

using enum FusedKernel::Style;

// Each is a problem's keys. A value is drawn from those between the commas.
constexpr auto kParts = std::to_array<std::string_view>({
    "b_type=i2,i3,i4,i5,i6,i7,i8 b_scale=1x32,row,matrix",
    "b_type=u2,u3,u4,u5,u6,u7,u8 b_scale=1x32,row",
    "b_type=nf4 b_scale=1x64",
    "b_type=iq4_nl b_scale=1x32 b_scale_type=f16",
    "b_type=u2,u3,u4,u8,i4 b_scale=1x32,1x16,row b_zero=integer",
    "b_type=u4,u5 b_scale=1x32 b_scale_type=f16 b_zero=offset,midpoint",
    "a_type=u4,u8,i8 a_scale=1x32,row a_zero=integer,offset b_type=bf16,i8",
    "b_type=u4,u5 b_scale=1x32 b_scale_type=u6 b_zero=offset b_super_scale=1x64 b_super_scale_type=f16",
    "b_type=e2m1 b_scale=1x16 b_scale_type=e4m3 b_super_scale=tensor,matrix",
    "b_type=u4 b_scale=1x16 b_zero=integer b_scale_order=permuted",
    "a_quantised=i8 a_quantised_scale=tensor,row,1x32 b_type=i8 b_scale=1x32,row",
    "a_quantised=e4m3,e4m3fnuz a_quantised_scale=tensor,row,1x32 b_type=e4m3 b_scale=16x32,tensor",
    "a_quantised=e2m1 a_quantised_scale=tensor,row,1x32 b_type=e2m1 b_scale=1x32 b_scale_type=e8m0",
    "experts=4,9 top_k=1,2,4 routing=even,skewed,same expert_inputs=token,slot expert_weights=none,f32 "
    "absent_experts=none,zeros,untouched bias=none,expert",
    "experts=8,20 top_k=2,8 expert_weights=f32 expert_outputs=summed absent_experts=none,zeros b_scale=none,matrix",
    "groups=1,3,5 grouping=along_k",
    "groups=1,3 grouping=masked",
    "activation=relu,relu2,gelu,gelu_tanh,gelu_quick,silu bias=none,col alpha=1,-1,0.5",
    "activation=none,relu,gelu,silu gate=halves,interleaved up_shift=0,1 b_scale=none,1x32",
    "activation=none,gelu_quick,silu gate=none,interleaved activation_clamp=7,2 d_scale=none,tensor",
    "activation=silu gate=halves b_type=u4 b_scale=1x32 b_zero=integer experts=4 top_k=2",
    "d_type=i8,e4m3 out_scale=row,1x4,tensor out_scale_rule=max,power_up",
    "d_type=e4m3,e2m1 out_scale=1x4 out_scale_type=e8m0 out_scale_rule=power_up,ocp",
    "d_type=e4m3 out_scale=1x4 activation=silu gate=halves",
    "special_values=nan,infinity,negative_zero",
});

Problem draw_problem(std::string_view part, Random& random) {
  Problem p{.m = random.between(1, 4), .n = 2 * random.between(1, 3), .k = random.between(1, 130)};
  for (const std::string& setting :
       split(fmt::format("a_type=bf16,f16 b_type=bf16 d_type=f32,f16,bf16 {}", part), ' ')) {
    const std::vector<std::string> sides = split(setting, '=');
    find_problem_key(sides[0])->set(p, parse_value(random.pick(split(sides[1], ','))));
  }
  p.experts.seed = random.below(1000);
  for (int64_t& extent : p.groups) extent = random.below(5);
  refit_groups(p);
  return p;
}

// The last style adds its parts in f16.
Numerics numerics_for(FusedKernel::Style style, bool is_declared) {
  if (!is_declared) return {};
  return {.accumulator_bits = style == splits_k ? 11 : 24, .range = style == splits_k ? Type::f16 : Type::f32};
}

Operands operands_for(const Problem& p, const Numerics& numerics, Encoding encoding, uint64_t seed) {
  return make_operands(p, {.encoding = encoding, .seed = seed, .sizing = Sizing::of(numerics)});
}

}  // namespace

TEST_CASE("correct kernels of three styles pass each part of the problem") {
  for (const std::string_view part : kParts) {
    int64_t checked = 0;
    int64_t outputs = 0;
    for (uint64_t seed = 0; seed < 330; ++seed) {
      Random random(seed);
      const Problem p = draw_problem(part, random);
      const auto encoding = static_cast<Encoding>(seed % kEncodingNames.size());
      const FusedKernel kernel{random.pick(std::array{decodes_first, sums_zeros_apart, splits_k})};
      const Numerics numerics = numerics_for(kernel.style, random.one_in(2));
      const Verdict verdict = kernel.verdict(p, operands_for(p, numerics, encoding, seed), numerics);
      CAPTURE(part, seed, kEncodingNames[seed % kEncodingNames.size()], kernel.style, numerics.accumulator_bits);
      CHECK(verdict.wrong == 0);
      if (encoding != Encoding::exact) continue;
      checked += verdict.checked;
      outputs += verdict.checked + verdict.unchecked + verdict.suspect;
    }
    CAPTURE(part);
    CHECK(checked >= 9 * outputs / 10);
  }
}

TEST_CASE("one lost term is caught in each part of the problem") {
  constexpr int kCases = 200;
  for (const std::string_view part : kParts) {
    if (part.starts_with("special_values")) continue;  // No term shows in an output that is NaN.
    int caught = 0;
    std::string missed;
    for (uint64_t seed = 0, tried = 0; tried < kCases; ++seed) {
      Random random(seed);
      const Problem p = draw_problem(part, random);
      const Numerics numerics = numerics_for(decodes_first, random.one_in(2));
      const Operands x = operands_for(p, numerics, Encoding::exact, seed);
      if (x.segments.empty()) continue;
      const Segment s = random.pick(x.segments);
      if (s.rows == 0 || s.first_k == s.end_k) continue;
      const std::array lost{s.first_row + random.below(s.rows), random.below(p.n),
                            random.between(s.first_k, s.end_k - 1)};
      const FusedKernel kernel{decodes_first,
                               [&](int64_t row, int64_t col, int64_t k) { return std::array{row, col, k} == lost; }};
      const bool is_caught = kernel.verdict(p, x, numerics).wrong > 0;
      caught += is_caught ? 1 : 0;
      if (!is_caught && missed.size() < 200)
        missed += fmt::format(" {}:{}:w{}:k{}:{}", seed, format_of(p.b.type).name, numerics.accumulator_bits, p.k,
                              format_of(p.d.type).name);
      ++tried;
    }
    CAPTURE(part, missed);
    CHECK(caught >= 99 * kCases / 100);
  }
}

TEST_CASE("every input of each part is a value of its own type") {
  for (const std::string_view part : kParts) {
    for (uint64_t seed = 0; seed < 44; ++seed) {
      Random random(seed);
      const Problem p = draw_problem(part, random);
      const Operands x = operands_for(p, numerics_for(decodes_first, random.one_in(2)),
                                      static_cast<Encoding>(seed % kEncodingNames.size()), seed);
      for (const Role role : kAllRoles) {
        const TensorLayout layout = layout_of(role, p);
        if (!layout.present || info_of(role).is_written()) continue;
        const auto is_held = [&](double value) {
          return std::isfinite(value) ? is_exact_in(format_of(layout.type), value)
                                      : p.special_values != SpecialValues::none;
        };
        CAPTURE(part, seed, info_of(role).name);
        CHECK(Operands::with_values(x, role, [&](const auto& values) {
          return std::ssize(values) == layout.shape.size() && std::ranges::all_of(values, is_held);
        }));
      }
    }
  }
}

// Saved cases depend on these. Where one changes, the encodings need a new version, with this one kept.
TEST_CASE("version 1 of the encodings gives each part the same inputs and routing for ever") {
  std::string all;
  for (const std::string_view part : kParts) {
    for (uint64_t seed = 0; seed < 44; ++seed) {
      Random random(seed);
      const Problem p = draw_problem(part, random);
      const Operands x = operands_for(p, numerics_for(decodes_first, random.one_in(2)),
                                      static_cast<Encoding>(seed % kEncodingNames.size()), seed);
      for (const Role role : kAllRoles)
        Operands::with_values(x, role, [&](const auto& values) { all += fmt::format("{:a}", fmt::join(values, "")); });
    }
  }
  CHECK(hash_of(all).substr(0, 8) == "2026789d");
}

// As ggml does, a kernel may keep the sum of a block of A in f16, to multiply it by B's offset.
TEST_CASE("a sum of A that an offset multiplies may overflow only where it is past f16, and may be folded") {
  Random random(1);
  const Problem p = draw_problem("m=1 k=64 a_type=f16 d_type=f32 b_type=u4 b_scale=1x32 b_zero=offset", random);
  const auto admits_infinity = [&](float element, bool folds_scales) {
    const Numerics numerics{.accumulator_bits = 24, .range = Type::f32, .folds_scales = folds_scales};
    Operands x = operands_for(p, numerics, Encoding::exact, 1);
    std::ranges::fill(x.a.values, element);
    std::ranges::fill(x[kBScale], 1);
    std::ranges::fill(x[kBZero], 1);
    return expect(p, x, numerics)[0].admits(std::numeric_limits<double>::infinity());
  };
  CHECK(admits_infinity(2048, true));
  CHECK_FALSE(admits_infinity(1536, true));
  CHECK_FALSE(admits_infinity(2048, false));
}

TEST_CASE("each activation has the values that PyTorch gives, and its least where the table says") {
  // At -1.5 and at 0.75.
  const std::array<std::array<double, 2>, kFunctions.size()> values{{{-1.5, 0.75},
                                                                     {0.0, 0.75},
                                                                     {0.0, 0.5625},
                                                                     {-0.10021080190328704, 0.5800294857173489},
                                                                     {-0.10042842301976707, 0.5799605551656203},
                                                                     {-0.10833780155292341, 0.5863900575346379},
                                                                     {-0.2736382857095345, 0.5093840243815447}}};
  for (size_t i = 0; i < kFunctions.size(); ++i) {
    const FunctionInfo& f = kFunctions[i];
    CAPTURE(f.name);
    CHECK(std::abs(f.value(-1.5) - values[i][0]) + std::abs(f.value(0.75) - values[i][1]) < 1e-12);
    if (f.is_approximated())
      CHECK(f.value(f.lowest_at) < std::min(f.value(f.lowest_at - 1e-5), f.value(f.lowest_at + 1e-5)));
  }
}

TEST_CASE("a token's experts differ, and stay when there are fewer tokens") {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    Random random(seed);
    Problem p = draw_problem("experts=8,512 top_k=1,8 routing=even,skewed,same m=9", random);
    std::vector<int64_t> all = route(p);
    p.m = 4;
    CHECK(std::ranges::equal(route(p), std::span(all).first(4 * p.experts.top_k)));
    const std::span own = std::span(all).last(p.experts.top_k);
    std::ranges::sort(own);
    CHECK((std::ranges::adjacent_find(own) == own.end() && own.front() >= 0 && own.back() < p.experts.count));
  }
}

TEST_CASE("far scales reach both ends of e8m0, and are judged there") {
  const Numerics numerics{
      .accumulator_bits = 24, .range = Type::f32, .folds_scales = false, .flushes_subnormals = false};
  std::set<int> exponents;
  for (uint64_t seed = 0; seed < 3000; ++seed) {
    Random random(seed);
    const Problem p = draw_problem("a_type=bf16 b_type=e4m3,e2m1 d_type=f32 b_scale=1x32 b_scale_type=e8m0", random);
    const Operands x = operands_for(p, numerics, Encoding::exact_far_scales, seed);
    const Verdict verdict = FusedKernel{sums_zeros_apart}.verdict(p, x, numerics);
    REQUIRE(verdict.wrong == 0);
    for (const double scale : verdict.checked > 0 ? x.b.scales : std::vector<double>{})
      exponents.insert(exponent_of(scale));
  }
  CHECK(exponents.size() == 255);
}

}  // namespace tilefuzz
