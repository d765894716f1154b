#include <nlohmann/json.hpp>

#include "base/random.h"
#include "fuzz/diagnosis/rule.h"
#include "fuzz/measure/lane_map.h"
#include "harness/run/session.h"
#include "tests/unit/support.h"

namespace tilefuzz {
namespace {

// One output of a kernel, from its operands.
using Model = std::function<double(const Problem& p, const Operands& x, int64_t m, int64_t n)>;

double sum_terms(const Problem& p, const std::function<double(int64_t k)>& term) {
  double sum = 0;
  for (int64_t k = 0; k < p.k; ++k) sum += term(k);
  return sum;
}

double product(const Problem& p, const Operands& x, int64_t m, int64_t n) {
  return sum_terms(p, [&](int64_t k) { return x.a.line(m)[k] * x.b.line(n)[k]; });
}

std::vector<std::string> rule_of(Problem p, const Model& model) {
  const auto probe = [&](int64_t size) -> ProbeCase {
    p.m = p.n = p.k = size;
    const auto measure = [p, &model](const Operands& x, std::optional<double>) {
      std::vector<double> d(p.outputs());
      for (int64_t i = 0; i < p.outputs(); ++i) d[i] = model(p, x, i / p.n, i % p.n);
      return d;
    };
    return {.problem = p, .measure = measure, .room = 4096};
  };
  return find_rule(probe(12), probe(16), {1, 4, 4, 4}).sentences;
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
  using Sentences = std::vector<std::string>;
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

TEST_CASE("a rule that fails on fresh inputs is not stated") {
  // On the first problem alone, it looks like the loss of the last 4 k.
  CHECK(rule_of({}, [](auto& p, auto& x, int64_t m, int64_t n) {
          return sum_terms(p, [&](int64_t k) { return k >= 8 && k < 12 ? 0 : x.a.line(m)[k] * x.b.line(n)[k]; });
        }).empty());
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
