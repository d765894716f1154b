#include <nlohmann/json.hpp>

#include "base/random.h"
#include "fuzz/diagnosis/clause.h"
#include "fuzz/diagnosis/rule.h"
#include "fuzz/measure/lane_map.h"
#include "harness/run/session.h"
#include "tests/unit/support.h"

namespace tilefuzz {
namespace {

// One output of a kernel, from its operands.
using Kernel = std::function<double(const Problem& p, const Operands& x, int64_t m, int64_t n)>;

double sum_terms(const Problem& p, const std::function<double(int64_t k)>& term) {
  double sum = 0;
  for (int64_t k = 0; k < p.k; ++k) sum += term(k);
  return sum;
}

double product(const Problem& p, const Operands& x, int64_t m, int64_t n) {
  return sum_terms(p, [&](int64_t k) { return x.a.line(m)[k] * x.b.line(n)[k]; });
}

using Sentences = std::vector<std::string>;

// The case that is shown has the smallest size. A grouped problem's groups keep their shares of M.
Sentences rule_of(const Problem& blank, const Kernel& kernel, std::array<int64_t, 3> sizes = {12, 12, 16}) {
  const auto probe = [&](int64_t size) -> ProbeCase {
    Problem p = blank;
    p.m = p.n = p.k = size;
    if (!p.groups.empty()) p.groups = {size / 2 - 1, 0, 3, size / 2 - 2};
    const auto measure = [p, &kernel](const Operands& x, std::optional<double> prefill) {
      std::vector<double> d(p.outputs());
      for (int64_t i = 0; i < p.outputs(); ++i) d[i] = kernel(p, x, i / p.n, i % p.n);
      std::ranges::replace_if(d, [](double value) { return std::isnan(value); }, prefill.value_or(NAN));
      return d;
    };
    return {.problem = p, .measure = measure, .measure_with_zero_padding = measure, .room = 4096};
  };
  return find_rule({.shown = probe(sizes[0]), .fitted = probe(sizes[1]), .fresh = probe(sizes[2])}, {1, 4, 4, 4})
      .sentences;
}

Segment group_of(const Problem& p, int64_t m) {
  const std::vector<Segment> groups = segments_of(p);
  return *std::ranges::find_if(groups, [m](const Segment& each) { return m < each.first_row + each.rows; });
}

}  // namespace

TEST_CASE("a sum of digits is recovered from its values") {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    Random random(seed);
    Formula planted{.constant = random.between(-5, 5)};
    for (int axis = 0; axis < 2; ++axis) {
      for (int64_t divisor = random.between(1, 3); divisor < 20; divisor *= random.between(2, 5))
        planted.weights[axis][divisor] = random.between(1, 9) * (random.one_in(2) ? 1 : -1);
    }
    std::vector<Formula::Sample> samples;
    samples.reserve(400);
    for (int64_t i = 0; i < 400; ++i)
      samples.push_back({.at = {i / 20, i % 20}, .value = planted.at({i / 20, i % 20})});
    CAPTURE(seed);
    REQUIRE(Formula::fit(samples).value_or(Formula{}).text(kTermNames) == planted.text(kTermNames));
    samples[77].value += 1;
    REQUIRE(!Formula::fit(samples));
  }
}

TEST_CASE("each kind of slip gets its sentence") {
  CHECK(rule_of({}, product).empty());
  CHECK(rule_of({}, [](auto& p, auto& x, int64_t m, int64_t n) {
          return sum_terms(p, [&](int64_t k) { return x.a.line(m)[k] * x.b.line(n)[k] * (k % 4 == 0 ? 2 : 1); });
        }) == Sentences{"Where k % 4 == 0, D[m][n] counts the term with A[m][k] twice."});
  CHECK(rule_of({.c_mode = CMode::separate, .beta = 2}, [](auto& p, auto& x, int64_t m, int64_t n) {
          return product(p, x, m, n) + 2 * x[kC][n * p.n + m];
        }) == Sentences{"D[m][n] uses C[n][m], not C[m][n]."});
  CHECK(rule_of({.bias = Bias::col}, [](auto& p, auto& x, int64_t m, int64_t n) {
          return product(p, x, m, n) + x[kBias][m];
        }) == Sentences{"D[m][n] uses bias[m], not bias[n]."});
  CHECK(rule_of({.b_scale = {.granularity = {.kind = Granularity::Kind::row}}}, product) ==
        Sentences{"D[m][n] is not scaled by b_scale[n]."});
}

TEST_CASE("a factor that is ignored, doubled or misplaced is named") {
  CHECK(rule_of({.d_scale = true}, product) == Sentences{"d_scale is ignored: D is what it would be without it."});
  CHECK(rule_of({.alpha = 0.5}, product) == Sentences{"alpha is ignored: D is what it would be with alpha = 1."});
  CHECK(rule_of({.alpha = 2}, [](auto& p, auto& x, int64_t m, int64_t n) { return 4 * product(p, x, m, n); }) ==
        Sentences{"alpha is applied twice."});
  CHECK(rule_of({.c_mode = CMode::separate, .beta = 2}, [](auto& p, auto& x, int64_t m, int64_t n) {
          return product(p, x, m, n) + x[kC][m * p.n + n];
        }) == Sentences{"beta is ignored: D is what it would be with beta = 1."});
  CHECK(rule_of({.bias = Bias::col, .alpha = 2}, [](auto& p, auto& x, int64_t m, int64_t n) {
          return 2 * (product(p, x, m, n) + x[kBias][n]);
        }) == Sentences{"bias is added before alpha is applied, and should come after."});
  CHECK(rule_of({.bias = Bias::col, .alpha = 0}, [](auto&, auto&, int64_t, int64_t) { return 0; }) ==
        Sentences{"D[m][n] lacks bias[n]."});
}

TEST_CASE("an xor swizzle is stated as one") {
  const Kernel swizzled = [](auto& p, auto& x, int64_t m, int64_t n) {
    return sum_terms(p, [&](int64_t k) { return x.a.line(m)[k ^ (m % 4 * 2)] * x.b.line(n)[k]; });
  };
  CHECK(rule_of({}, swizzled, {8, 16, 24}) ==
        Sentences{
            "D[m][n] uses A[m][k ^ (m % 4 * 2)], not A[m][k], as an xor swizzle that is not undone would make it."});
}

TEST_CASE("a wrong leading dimension is named, with the right one") {
  const Kernel ignores_padding = [](auto& p, auto& x, int64_t m, int64_t n) {
    return sum_terms(p, [&](int64_t k) {
      const auto [row, col] = std::div(m * p.k + k, p.k + p.a.pad);
      return col < p.k ? x.a.line(row)[col] * x.b.line(n)[k] : 0;
    });
  };
  CHECK(rule_of({.a = {.pad = 3}}, ignores_padding) ==
        Sentences{"A is read with the wrong leading dimension: K (12), where its rows are 15 apart."});
}

TEST_CASE("terms that are counted twice are found, wherever K is split") {
  const auto counting_twice = [](const std::function<bool(int64_t k, int64_t extent)>& is_repeated) -> Kernel {
    return [=](auto& p, auto& x, int64_t m, int64_t n) {
      return sum_terms(p, [&](int64_t k) { return x.a.line(m)[k] * x.b.line(n)[k] * (is_repeated(k, p.k) ? 2 : 1); });
    };
  };
  CHECK(rule_of({}, counting_twice([](int64_t k, int64_t extent) { return k >= extent - 4 && k < extent / 4 * 4; }),
                {6, 14, 17}) == Sentences{"Where K - 4 <= k < K / 4 * 4, D[m][n] counts the term with A[m][k] twice."});
  CHECK(rule_of({}, counting_twice([](int64_t k, int64_t extent) { return k == extent / 2; }), {6, 14, 20}) ==
        Sentences{"Where k == 3, D[m][n] counts the term with A[m][k] twice."});
}

TEST_CASE("a slip in the rows of a group is stated within the group") {
  const auto with_b_of = [](const Problem& p, const Operands& x, int64_t m, int64_t n, int64_t row) {
    return sum_terms(p, [&](int64_t k) { return x.a.line(m)[k] * x.b.line(group_of(p, row).b_matrix * p.n + n)[k]; });
  };
  CHECK(rule_of({.groups = {1}}, [&](auto& p, auto& x, int64_t m, int64_t n) {
          return with_b_of(p, x, m, n, std::max<int64_t>(m - 1, 0));
        }) == Sentences{"The first row of each group uses the B of the rows before it."});
  const Kernel drops_partial_tiles = [&](auto& p, auto& x, int64_t m, int64_t n) {
    const Segment group = group_of(p, m);
    return m - group.first_row < group.rows / 4 * 4 ? with_b_of(p, x, m, n, m) : NAN;
  };
  CHECK(rule_of({.groups = {1}}, drops_partial_tiles, {12, 24, 30}) ==
        Sentences{"Where r >= R / 4 * 4 (m is row r of its group's R rows), D[m][n] is never written."});
}

TEST_CASE("a rule that fails on fresh inputs is not stated") {
  // On the first problem alone, it looks like the loss of the last 4 k.
  CHECK(rule_of({}, [](auto& p, auto& x, int64_t m, int64_t n) {
          return sum_terms(p, [&](int64_t k) { return k >= 8 && k < 12 ? 0 : x.a.line(m)[k] * x.b.line(n)[k]; });
        }).empty());
}

TEST_CASE("the terms that one output lacks share a row of the table") {
  Problem p;
  p.m = p.n = 1;
  p.k = 12;
  const InputTables tables(p);
  const auto measure = [&](const Operands& x, std::optional<double> /*prefill*/) {
    return std::vector{sum_terms(p, [&](int64_t k) { return k % 4 == 3 ? 0 : x.a.line(0)[k] * x.b.line(0)[k]; })};
  };
  CHECK(tabulate(observe(tables, measure), tables) ==
        Sentences{"D[0][0] lacks the term with A[0][3], and 2 more up to A[0][11]",
                  "D[0][0] lacks the term with B[3][0], and 2 more up to B[11][0]"});
}

TEST_CASE("a device that swaps two lanes of D disagrees with the documented layout") {
  const auto& all = kernels::matrix_instructions();
  const kernels::MatrixInstruction& in =
      *std::ranges::find(all, "v_mfma_f32_16x16x16_f16", &kernels::MatrixInstruction::name);
  Session session(builtin_target("probe"), DeviceSpec::find("emu:gfx950"), 10);
  const RunProbe honest = probe_through(session.runner, in);
  CHECK(measure_lane_map(in, honest)["agrees"] == true);

  const Json map = measure_lane_map(in, [&](const std::vector<uint32_t>& rows, int64_t pitch) {
    std::vector<uint32_t> results = honest(rows, pitch);
    for (auto row = results.begin(); row != results.end(); row += pitch) std::swap_ranges(row + 12, row + 16, row + 80);
    return results;
  });
  CHECK(map["agrees"] == false);
  CHECK(map["matrices"][0]["disagreements"].empty());
  CHECK(map["matrices"][2]["disagreements"].size() == 8);
  CHECK(map["matrices"][2]["disagreements"][0] ==
        Json{{"lane", 3}, {"slot", 0}, {"measured", "4,4"}, {"documented", "0,3"}});
}

}  // namespace tilefuzz
