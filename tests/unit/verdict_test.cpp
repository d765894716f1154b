#include "reference/inputs/encoding.h"

#include "base/text.h"
#include "harness/run/wrong_outputs.h"
#include "reference/inputs/v1/encoders.h"
#include "tests/unit/model_kernel.h"
#include "tests/unit/support.h"

namespace tilefuzz {
namespace {

constexpr Numerics kF32Sums{
    .accumulator_bits = 24, .range = Type::f32, .operand_bits = 24, .folds_scales = false, .rounds_to_nearest = true};

Problem plain(int64_t m, int64_t n, int64_t k, Type operands, Type output) {
  return {.m = m, .n = n, .k = k, .a = {.type = operands}, .b = {.type = operands}, .d = {.type = output}};
}

Operands inputs_for(const Problem& p, const Numerics& numerics, Encoding encoding, uint64_t seed) {
  return make_operands(p, {.encoding = encoding, .seed = seed, .sizing = Sizing::of(numerics)});
}

Scale random_scale(Random& random) {
  return {.granularity = Granularity::parse(random.pick(std::array{"none", "none", "tensor", "row", "1x4", "2x16"}))
                             .value_or(Granularity{}),
          .type = random.pick(std::array{Type::f32, Type::f16, Type::e8m0, Type::e4m3})};
}

Problem random_problem(Random& random) {
  constexpr std::array kOperands{Type::f32,  Type::tf32,     Type::f16,      Type::bf16, Type::e4m3,
                                 Type::e5m2, Type::e4m3fnuz, Type::e5m2fnuz, Type::e2m3, Type::e3m2,
                                 Type::e2m1, Type::i8,       Type::i4};
  Problem p = plain(random.between(1, 5), random.between(1, 5), random.between(0, 150), random.pick(kOperands),
                    random.pick(std::array{Type::f32, Type::f16, Type::bf16, Type::e4m3, Type::e5m2, Type::e4m3fnuz}));
  if (random.one_in(3)) p.b.type = random.pick(kOperands);
  p.a_scale = random_scale(random);
  p.b_scale = random_scale(random);
  p.d_scale = random.one_in(4);
  p.alpha = random.pick(std::array{1.0, 1.0, -1.0, 3.0, 0.5, 0.0});
  p.beta = random.pick(std::array{0.0, 0.0, 1.0, -2.0, 0.5});
  p.c_mode = CMode::separate;
  p.c.type = p.bias_type = random.pick(std::array{Type::f32, Type::f16, Type::bf16});
  p.bias = random.pick(std::array{Bias::none, Bias::none, Bias::row, Bias::col});
  if (random.one_in(4)) p.batch = 2;
  if (p.batch == 1 && random.one_in(4)) p.groups = {p.m / 2, 0, p.m - p.m / 2};
  return p;
}

}  // namespace

TEST_CASE("every input is exact in its own type") {
  for (uint64_t seed = 0; seed < 3000; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Problem p = random_problem(random);
    const Operands x = inputs_for(p, seed % 2 == 0 ? kF32Sums : Numerics{},
                                  static_cast<Encoding>(random.below(kEncodingNames.size())), seed);
    const auto exact = [](Type type, const auto& values) {
      return std::ranges::all_of(values, [&](double value) { return is_exact_in(format_of(type), value); });
    };
    REQUIRE((exact(p.a.type, x.a.values) && exact(p.b.type, x.b.values) && exact(p.c.type, x[kC]) &&
             exact(p.bias_type, x[kBias])));
    REQUIRE((exact(p.a_scale.type, x.a.scales) && exact(p.b_scale.type, x.b.scales) && exact(Type::f32, x[kDScale])));
  }
}

TEST_CASE("no liberty that the defaults allow raises an alarm") {
  for (uint64_t seed = 0; seed < 6000; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Problem p = random_problem(random);
    const ModelKernel kernel{
        .sums = random.pick(std::array{Type::f32, Type::f16, Type::bf16}),
        .truncates = random.one_in(2),
        .backwards = random.one_in(2),
        .splits = random.between(1, 4),
        .folds_into = random.pick(std::array<std::optional<Type>, 3>{std::nullopt, Type::f16, Type::bf16}),
        .flushes = random.one_in(2)};
    const auto encoding = static_cast<Encoding>(random.below(kEncodingNames.size()));
    REQUIRE(kernel.verdict(p, inputs_for(p, {}, encoding, seed), {}).wrong == 0);
  }
}

TEST_CASE("a kernel that sums in f32 meets what it then declares") {
  int64_t checked = 0;
  int64_t unchecked = 0;
  for (uint64_t seed = 0; seed < 3000; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Problem p = random_problem(random);
    const auto encoding = static_cast<Encoding>(random.below(kEncodingNames.size()));
    const Verdict verdict =
        ModelKernel{.splits = random.between(1, 4)}.verdict(p, inputs_for(p, kF32Sums, encoding, seed), kF32Sums);
    REQUIRE(verdict.wrong == 0);
    checked += verdict.checked;
    unchecked += verdict.unchecked + verdict.suspect;
  }
  CHECK(checked > 10 * unchecked);
}

TEST_CASE("a brief expectation says what the full one does") {
  int brief = 0;
  for (uint64_t seed = 0; seed < 12000; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Problem p = random_problem(random);
    Numerics numerics = seed % 3 == 0 ? Numerics{} : kF32Sums;
    numerics.rounds_to_nearest = random.one_in(2);
    numerics.divides = false;  // Else the brief one names only one of the right values.
    const Operands x = inputs_for(p, numerics, static_cast<Encoding>(random.below(kEncodingNames.size())), seed);
    const Expectation expectation = expect_briefly(p, x, numerics);
    const auto* values = std::get_if<std::vector<double>>(&expectation);
    if (values == nullptr) {
      REQUIRE(std::ranges::equal(std::get<std::vector<Expected>>(expectation), expect(p, x, numerics), {},
                                 &Expected::value, &Expected::value));
      continue;
    }
    ++brief;
    REQUIRE(std::ranges::equal(*values, expect(p, x, numerics), [](double value, const Expected& e) {
      return e.proven && !e.may_be_nan && e.low == value && e.high == value;
    }));
  }
  CHECK(brief > 1000);
}

TEST_CASE("an i32 operand stays within its type") {
  const Problem p = plain(3, 3, 40, Type::i32, Type::i32);
  const Numerics numerics = Numerics::defaults(p, "cpu");
  for (uint64_t seed = 0; seed < 500; ++seed) {
    CAPTURE(seed);
    const Operands x = inputs_for(p, numerics, static_cast<Encoding>(seed % kEncodingNames.size()), seed);
    for (const Factor* factor : {&x.a, &x.b})
      REQUIRE(
          std::ranges::all_of(factor->values, [](float value) { return is_exact_in(format_of(Type::i32), value); }));
  }
}

TEST_CASE("one lost term is proven wrong, however long K and however narrow D") {
  for (const Type output : {Type::f32, Type::f16, Type::bf16, Type::e4m3, Type::e5m2}) {
    for (const int64_t k : {1, 2, 77, 4096, 65535}) {
      for (const Numerics& numerics : {Numerics{}, kF32Sums}) {
        CAPTURE(format_of(output).name, k, numerics.accumulator_bits);
        const Problem p = plain(2, 2, k, Type::f16, output);
        const int64_t lost = Random(k).below(k);
        const ModelKernel kernel{
            .loses = [&](int64_t row, int64_t col, int64_t at) { return row == 1 && col == 0 && at == lost; }};
        const Verdict verdict = kernel.verdict(p, inputs_for(p, numerics, Encoding::exact, 5), numerics);
        REQUIRE(verdict.wrong == 1);
        CHECK(verdict.examples.front().index == 2);
      }
    }
  }
}

TEST_CASE("partial sums that overflow both ways may leave NaN, whatever the output's overflow is") {
  const Problem p = plain(1, 1, 2, Type::bf16, Type::f32);
  Operands x(p);
  x.a.values = {0x1p100F, -0x1p100F};
  x.b.values = {0x1p100F, 0x1p100F};
  for (const Overflow overflow : {Overflow::any, Overflow::saturate, Overflow::infinity}) {
    const Numerics numerics{.accumulator_bits = 24, .range = Type::f32, .overflow = overflow};
    CHECK(expect(p, x, numerics).front().admits(NAN));
  }
}

TEST_CASE("a kernel that rescales its sum between blocks raises no alarm, and hides no lost term") {
  int64_t alarms_if_taken_as_exact = 0;
  for (uint64_t seed = 0; seed < 300; ++seed) {
    Random random(seed);
    Problem p = plain(2, 2, random.between(33, 2000), Type::f32, random.pick(std::array{Type::f32, Type::bf16}));
    p.a_scale.granularity = {.kind = Granularity::Kind::block, .lines = 1, .k = 32};
    CAPTURE(seed, p.k);
    ModelKernel kernel{.rescales = true};
    const Numerics numerics = Numerics::defaults(p);
    const Operands x = inputs_for(p, numerics, Encoding::exact, seed);
    REQUIRE(kernel.verdict(p, x, numerics).wrong == 0);
    alarms_if_taken_as_exact += kernel.verdict(p, x, {.divides = false}).wrong;

    kernel.loses = [lost = random.below(p.k)](int64_t row, int64_t col, int64_t k) {
      return row == 1 && col == 0 && k == lost;
    };
    REQUIRE(kernel.verdict(p, x, numerics).wrong == 1);
  }
  CHECK(alarms_if_taken_as_exact > 0);
}

TEST_CASE("gfx11's inexact sums raise no alarm, and hide no lost term") {
  int64_t perturbed = 0;
  int64_t alarms_if_taken_as_exact = 0;
  for (uint64_t seed = 0; seed < 1200; ++seed) {
    Random random(seed);
    const Type output = random.pick(std::array{Type::f32, Type::f16, Type::bf16});
    const Problem p = plain(2, 2, seed % 100 == 0 ? 65535 : random.between(1, 600),
                            random.pick(std::array{Type::f16, Type::bf16}), output);
    ModelKernel kernel{.truncates = random.one_in(2), .is_gfx11 = true};
    Numerics numerics = Numerics::defaults(p, "gfx1151");
    if (random.one_in(2))
      numerics = {
          .accumulator_bits = 24, .range = Type::f32, .rounds_to_nearest = !kernel.truncates, .exact_sums = false};
    CAPTURE(seed, p.k, format_of(output).name, numerics.accumulator_bits, kernel.truncates);
    const auto encoding = static_cast<Encoding>(random.below(kEncodingNames.size()));
    REQUIRE(kernel.verdict(p, inputs_for(p, numerics, encoding, seed), numerics).wrong == 0);

    const Operands x = inputs_for(p, numerics, Encoding::exact, seed);
    const Verdict verdict = kernel.verdict(p, x, numerics);
    REQUIRE(verdict.wrong == 0);
    if (p.k < 65535) REQUIRE(verdict.checked == 4);  // Over so long a K, the errors can add up to half a term.
    perturbed += kernel.run(p, x) != ModelKernel{}.run(p, x) ? 1 : 0;
    alarms_if_taken_as_exact +=
        judge(expect(p, x, {.accumulator_bits = 24, .range = Type::f32}), kernel.run(p, x)).wrong;

    const int64_t lost = random.below(p.k);
    kernel.loses = [&](int64_t row, int64_t col, int64_t k) { return row == 1 && col == 0 && k == lost; };
    REQUIRE(kernel.verdict(p, x, numerics).wrong == 1);
  }
  CAPTURE(perturbed, alarms_if_taken_as_exact);
  CHECK(perturbed > 300);
  CHECK(alarms_if_taken_as_exact > 300);
}

TEST_CASE("slices clear a correct kernel whose dense sums round") {
  const Problem p = plain(2, 2, 4096, Type::bf16, Type::bf16);
  const Verdict verdict =
      ModelKernel{.sums = Type::bf16, .splits = 4}.verdict(p, inputs_for(p, {}, Encoding::exact_one_sign, 1), {});
  CHECK(verdict.suspect > 0);
  CHECK(verdict.wrong == 0);
}

TEST_CASE("a small result is no proof") {
  const Problem p = plain(1, 1, 32768, Type::e4m3, Type::f32);
  Operands x(p);
  std::ranges::fill(x.a.values, 1);
  for (int64_t k = 0; k < p.k; ++k) x.b.values[k] = k < p.k / 2 ? 1 : -1;
  CHECK_FALSE(expect(p, x, {.accumulator_bits = 14, .range = Type::f32}).front().proven);
  CHECK(expect(p, x, {.accumulator_bits = 15, .range = Type::f32}).front().proven);
}

TEST_CASE("a scale from the wrong block along K shows") {
  for (const Type scale_type : {Type::f32, Type::e8m0}) {
    for (uint64_t seed = 0; seed < 50; ++seed) {
      CAPTURE(seed);
      Problem p = plain(2, 2, 256, Type::e4m3, Type::bf16);
      p.a_scale =
          p.b_scale = {.granularity = {.kind = Granularity::Kind::block, .lines = 1, .k = 32}, .type = scale_type};
      REQUIRE(ModelKernel{.a_scale_shift = 1}.verdict(p, inputs_for(p, {}, Encoding::exact, seed), {}).wrong > 0);
    }
  }
}

TEST_CASE("neighbouring scales differ") {
  Problem p = plain(9, 9, 100, Type::f16, Type::f32);
  p.a_scale.granularity = {.kind = Granularity::Kind::block, .lines = 1, .k = 8};
  const Factor a = inputs_for(p, {}, Encoding::exact, 3).a;
  for (int64_t i = 1; i < std::ssize(a.scales); ++i) {
    if (i % a.scale_k > 0) CHECK(a.scales[i] != a.scales[i - 1]);
    if (i >= a.scale_k) CHECK(a.scales[i] != a.scales[i - a.scale_k]);
  }
}

TEST_CASE("wide inputs catch f16 squeezed through bf16, and small integers do not") {
  const Problem p = plain(8, 8, 64, Type::f16, Type::f32);
  const auto wrong = [&](Encoding encoding) {
    const Operands x = inputs_for(p, kF32Sums, encoding, 1);
    Operands squeezed = x;
    for (float& value : squeezed.a.values) value = static_cast<float>(round_to(format_of(Type::bf16), value));
    return judge(expect(p, x, kF32Sums), ModelKernel{}.run(p, squeezed)).wrong;
  };
  CHECK(wrong(Encoding::exact) == 0);
  CHECK(wrong(Encoding::exact_wide_a) > 32);
}

TEST_CASE("large terms of one sign catch an i32 sum that passes through f32") {
  const Problem p = plain(4, 4, 4608, Type::i8, Type::i32);
  const Numerics numerics = Numerics::defaults(p);
  CHECK(
      ModelKernel{.sums = Type::f32}.verdict(p, inputs_for(p, numerics, Encoding::exact_one_sign, 1), numerics).wrong >
      8);
}

TEST_CASE("a bound that admits zero is counted as unchecked") {
  const Problem p = plain(4, 4, 1024, Type::f16, Type::f32);
  const Operands dense = inputs_for(p, kF32Sums, Encoding::bounded_normal, 1);
  const Verdict verdict = judge(expect(p, dense, {.range = Type::f32}), std::vector<double>(16));
  CHECK(verdict.unchecked == 16);
  CHECK(verdict.checked == 0);
  CHECK(judge(expect(p, dense, kF32Sums), std::vector<double>(16)).wrong > 8);
}

TEST_CASE("overflow may saturate or not, unless the target says which") {
  const Problem p = plain(1, 1, 1, Type::f16, Type::f16);
  Operands x(p);
  x.a.values = {1000};
  x.b.values = {70};
  const auto admits = [&](Overflow overflow, double result) {
    return expect(p, x, {.accumulator_bits = 24, .range = Type::f32, .overflow = overflow}).front().admits(result);
  };
  CHECK((admits(Overflow::any, 65504) && admits(Overflow::any, INFINITY) && admits(Overflow::any, NAN)));
  CHECK((admits(Overflow::saturate, 65504) && !admits(Overflow::saturate, INFINITY)));
  CHECK(
      (admits(Overflow::infinity, INFINITY) && !admits(Overflow::infinity, 65504) && !admits(Overflow::infinity, NAN)));
  CHECK((!admits(Overflow::any, 60000) && !admits(Overflow::any, -INFINITY)));
}

// cuBLASLt does both, on an H100.
TEST_CASE("an operand may overflow as it is rounded to tf32, or multiplied by alpha") {
  Problem p = plain(1, 1, 1, Type::f32, Type::f32);
  Operands x(p);
  x.a.values = {static_cast<float>(format_of(Type::f32).max)};
  x.b.values = {0x1p-30};
  CHECK_FALSE(expect(p, x, kF32Sums).front().admits(INFINITY));
  CHECK(expect(p, x, {.accumulator_bits = 24, .range = Type::f32, .operand_bits = 11}).front().admits(INFINITY));
  p.alpha = 2;
  CHECK(expect(p, x, kF32Sums).front().admits(INFINITY));
}

TEST_CASE("identity outputs name the element that they came from") {
  for (const Type type : {Type::f16, Type::e5m2, Type::e2m1}) {
    const Problem p = plain(5, 3, 41, type, Type::bf16);
    Inputs inputs{.encoding = Encoding::identity_a, .seed = 9};
    const IndexCode code = v1::index_code_of(Operands(p), p, inputs);
    std::vector<std::vector<double>> digits(p.outputs());
    for (inputs.digit = 0; inputs.digit < code.digits(); ++inputs.digit) {
      const std::vector<double> d = ModelKernel{}.run(p, make_operands(p, inputs));
      for (size_t i = 0; i < d.size(); ++i) digits[i].push_back(d[i]);
    }
    const Factor selector = make_operands(p, inputs).b;
    for (int64_t i = 0; i < p.outputs(); ++i) {
      const std::span<const float> column = selector.line(i % p.n);
      CHECK(code.read(digits[i]) == i / p.n * p.k + (std::ranges::find(column, 1) - column.begin()));
    }
    digits[0].back() = digits[0].back() == 1 ? 2 : 1;
    CHECK_FALSE(code.read(digits[0]));
  }
}

TEST_CASE("the bound holds MMA-Sim's dot products") {
  for (const std::vector<std::string>& row : read_shared_table("truth/mma-dot-products.tsv")) {
    CAPTURE(row);
    Type type = Type::f16;
    for (const auto& [word, named] : std::initializer_list<std::pair<const char*, Type>>{{"bf16", Type::bf16},
                                                                                         {"tf32", Type::f32},
                                                                                         {"xf32", Type::f32},
                                                                                         {"e4m3", Type::e4m3},
                                                                                         {"e5m2", Type::e5m2},
                                                                                         {"fp8", Type::e4m3fnuz},
                                                                                         {"bf8", Type::e5m2fnuz}}) {
      if (row[1].find(word) != std::string::npos) type = named;
    }
    const auto values = [](Type of, const std::string& codes) {
      std::vector<double> all;
      for (const std::string& code : split(codes, ' '))
        all.push_back(decode(format_of(of), std::stoul(code, nullptr, 16)));
      return all;
    };
    Problem p = plain(1, 1, std::ssize(values(type, row[2])), type, Type::f32);
    p.c_mode = CMode::separate;
    p.beta = 1;
    Operands x(p);
    std::ranges::copy(values(type, row[2]), x.a.values.begin());
    std::ranges::copy(values(type, row[3]), x.b.values.begin());
    x[kC] = values(Type::f32, row[4]);
    const bool hopper_fp8 = row[0] == "sm_90" && format_of(type).bits == 8;
    REQUIRE(expect(p, x, {.accumulator_bits = hopper_fp8 ? 14 : 24, .range = Type::f32})
                .front()
                .admits(values(Type::f32, row[5]).front()));
  }
}

// Saved cases depend on these. Where one changes, the encoding needs a new version, with this one kept.
TEST_CASE("version 1 of each encoding gives the same inputs for ever") {
  const std::array<const char*, kEncodingNames.size()> pinned{"d179c613", "7f9109e0", "62a518b4", "2962539e",
                                                              "099c1304", "ce3cd37a", "3b24498b", "5d39335c",
                                                              "22e70b01", "e69e7387", "0675992d"};
  for (size_t encoding = 0; encoding < pinned.size(); ++encoding) {
    std::string all;
    for (uint64_t seed = 0; seed < 200; ++seed) {
      Random random(seed);
      const Problem p = random_problem(random);
      const Operands x = inputs_for(p, seed % 2 == 0 ? kF32Sums : Numerics{}, static_cast<Encoding>(encoding), seed);
      const auto wide = [](const Factor& f) { return std::vector<double>(f.values.begin(), f.values.end()); };
      for (const std::vector<double>& values :
           {wide(x.a), x.a.scales, wide(x.b), x.b.scales, x[kC], x[kBias], p.d_scale ? x[kDScale] : std::vector{1.0}}) {
        all.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(double));
      }
    }
    CHECK(hash_of(all).substr(0, 8) == pinned[encoding]);
  }
}

TEST_CASE("wrong outputs are zeros, or right values in the wrong places, or neither") {
  constexpr int kCount = 32;
  std::vector<Expected> expected(kCount);
  for (int i = 0; i < kCount; ++i) expected[i] = Expected::exactly(i + 1);
  const auto classify = [&](const auto& output_at) {
    std::vector<double> seen(kCount);
    for (int i = 0; i < kCount; ++i) seen[i] = output_at(i);
    return classify_wrong_values(expected, seen);
  };
  const auto reversed = [](int i) { return kCount - i; };
  CHECK(classify([](int i) { return i < 16 ? 0 : i + 1; }) == WrongValues::zeros);
  CHECK(classify([](int i) { return i < 15 ? 0 : i + 1; }) == WrongValues::unclear);
  CHECK(classify(reversed) == WrongValues::moved);
  CHECK(classify([](int i) { return i < 16 ? kCount - i : 0; }) == WrongValues::moved);
  CHECK(classify([](int) { return 1; }) == WrongValues::other);
  CHECK(classify([](int i) { return i == 0 ? NAN : static_cast<float>(kCount - i); }) == WrongValues::other);

  expected[0].high += 0.5;
  CHECK(classify(reversed) == WrongValues::unclear);
  CHECK(classify([](int) { return 0; }) == WrongValues::zeros);
}

}  // namespace tilefuzz
