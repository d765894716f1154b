#include "fuzz/diagnosis/variant_search.h"

#include <fmt/format.h>

#include "fuzz/diagnosis/variants.h"
#include "harness/run/probes.h"
#include "reference/problem/decoder.h"
#include "reference/verdict/verdict.h"

namespace tilefuzz {
namespace {

struct Sample {
  Problem problem;
  Numerics numerics;
  Operands x;
  std::vector<double> seen;

  [[nodiscard]] bool agrees_with(const Variant& variant) const {
    Problem changed = problem;
    Operands operands = x;
    variant.change(changed, operands);
    std::vector<Expected> expected = expect(changed, operands, numerics);
    const int64_t cols = problem.d_cols();
    for (int64_t row = 0; row * cols < problem.outputs(); ++row) {
      if (variant.excuses(problem, x, row))
        std::fill_n(expected.begin() + row * cols, cols,
                    Expected{.low = -INFINITY, .high = INFINITY, .may_be_nan = true});
    }
    const Verdict verdict = judge(expected, seen);
    return verdict.wrong + verdict.suspect == 0;
  }
};

void add_samples(Runner& runner, Case c, std::vector<Sample>& samples) {
  const auto add = [&] {
    const Operands x = make_operands(c.problem, c.inputs);
    samples.push_back({c.problem, runner.numerics_of(c), x, measure_all(runner, c, x)});
  };
  add();
  using enum Encoding;
  for (const Encoding encoding :
       {exact, exact_one_sign, exact_wide_b, exact, exact_one_sign, exact_wide_a, bounded_normal}) {
    c.inputs.encoding = encoding;
    ++c.inputs.seed;
    add();
  }
}

// Whether each sample that is wrong comes out right, and is still judged, once these tensors hold only this value.
bool is_cured(Runner& runner, const Case& c, std::vector<Sample> samples, std::span<const Role> roles, double value) {
  std::erase_if(samples, [](const Sample& sample) { return sample.agrees_with({}); });
  int64_t checked = 0;
  for (Sample& sample : samples) {
    for (const Role role : roles) std::ranges::fill(sample.x[role], value);
    const Verdict verdict = judge(expect(c.problem, sample.x, sample.numerics), measure_all(runner, c, sample.x));
    if (verdict.wrong + verdict.suspect > 0) return false;
    checked += verdict.checked;
  }
  return 2 * checked > std::ssize(samples) * c.problem.outputs();
}

}  // namespace

std::optional<std::string> find_faulty_tensor(Runner& runner, std::span<const Case> cases) {
  std::vector<std::vector<Sample>> samples(cases.size());
  for (size_t i = 0; i < cases.size(); ++i) add_samples(runner, cases[i], samples[i]);
  const auto cures = [&](const std::vector<Role>& roles, double value) {
    for (size_t i = 0; i < cases.size(); ++i) {
      if (!layout_of(roles[0], cases[i].problem).present || !is_cured(runner, cases[i], samples[i], roles, value))
        return false;
    }
    return true;
  };
  for (const Role operand : {kB, kA}) {
    const DecodingRoles roles = DecodingRoles::of(operand);
    if (cures({roles.zero, roles.super_zero}, 0))
      return fmt::format("D is right once {0} adds nothing, so look at how that is read and applied.",
                         info_of(roles.zero).name);
    for (const Role role : {roles.super_scale, roles.scale}) {
      if (cures({role}, 1))
        return fmt::format("D is right once every {0} is 1, so look at how that is read and applied.",
                           info_of(role).name);
    }
  }
  return std::nullopt;
}

std::optional<std::string> find_variant(Runner& runner, std::span<const Case> cases, int64_t tile_m) {
  std::vector<Sample> samples;
  const auto explains_all = [&](const Variant& variant) {
    return std::ranges::all_of(samples, [&](const Sample& sample) { return sample.agrees_with(variant); });
  };
  add_samples(runner, cases.front(), samples);
  if (explains_all({})) return std::nullopt;
  std::vector<Variant> variants = variants_of(cases.front().problem, tile_m);
  for (const Case& c : cases.subspan(1)) {
    std::erase_if(variants, std::not_fn(explains_all));
    if (variants.empty()) return std::nullopt;
    samples.clear();
    add_samples(runner, c, samples);
  }
  const auto found = std::ranges::find_if(variants, explains_all);
  return found == variants.end() ? std::nullopt : std::optional(found->sentence);
}

}  // namespace tilefuzz
