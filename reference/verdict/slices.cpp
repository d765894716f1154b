#include "reference/problem/decoder.h"
#include "reference/verdict/verdict.h"

namespace tilefuzz {
namespace {

using RunSlice = std::function<std::optional<Verdict>(const Operands&)>;

// Takes each code of the operand that is not sliced to the end of its range, so that it is large beside its zero point.
Operands amplified(const Problem& problem, Operands x) {
  const Role operand = x.sliced == kA ? kB : kA;
  Factor& factor = x.factor(operand);
  const Format& format = format_of(factor.type);
  const Decoder decoder(problem, x, operand);
  const bool keeps_signs = problem.activation != Activation{};
  for (int64_t line = 0; line < factor.all_lines(); ++line) {
    decoder.for_each_k(line, [&](int64_t k, const BlockCode& block, bool) {
      float& code = factor.line(line)[k];
      const bool goes_up = keeps_signs ? block.value(code) * block.gain() > 0
                                       : std::abs(block.value(format.max)) > std::abs(block.value(format.lowest()));
      code = static_cast<float>(std::clamp(goes_up ? format.max : format.lowest(), -255.0, 255.0));
    });
  }
  return x;
}

Operands negated(Operands x) {
  Factor& sliced = x.factor(x.sliced);
  for (float& value : sliced.values) {
    if (is_exact_in(format_of(sliced.type), -value)) value = 0 - value;
  }
  return x;
}

// A slice that cannot be halved, in each form that may prove it wrong. Anchors, carriers and zero points widen its
// bound, and one sign of its term may lie where an activation is flat.
std::vector<Operands> forms_of_leaf(const Problem& problem, const Operands& x, int64_t begin, int64_t end) {
  std::vector<Operands> forms{x.slice(begin, end, /*is_bare=*/true)};
  if (problem.activation != Activation{}) forms.push_back(negated(forms.front()));
  if (decoding_of(problem, x.sliced == kA ? kB : kA).zero == Zero::none) return forms;
  for (size_t i = 0, count = forms.size(); i < count; ++i) forms.push_back(amplified(problem, forms[i]));
  return forms;
}

// That of the first that is wrong, or else of the last.
std::optional<Verdict> run_until_wrong(const std::vector<Operands>& forms, const RunSlice& run) {
  std::optional<Verdict> verdict;
  for (const Operands& form : forms) {
    verdict = run(form);
    if (!verdict || verdict->wrong > 0) break;
  }
  return verdict;
}

std::optional<SliceVerdict> find_wrong_slice(const Problem& problem, const Operands& x, const RunSlice& run) {
  // Enough to walk the whole tree at K = 65,536 with 8 accumulator bits.
  constexpr int kMostRuns = 2048;
  struct Range {
    int64_t begin;
    int64_t end;
  };
  std::vector<Range> suspects{{.begin = 0, .end = std::ssize(x.k_order)}};
  for (int runs = 0; !suspects.empty() && runs < kMostRuns;) {
    const auto [begin, end] = suspects.back();
    suspects.pop_back();
    if (end - begin < 2) continue;
    // An even cut keeps cancelling pairs together, and so each slice's result small.
    const int64_t middle = begin + std::max<int64_t>((end - begin + 2) / 4 * 2 - (end - begin == 2 ? 1 : 0), 1);
    for (const Range half : {Range{.begin = middle, .end = end}, Range{.begin = begin, .end = middle}}) {
      ++runs;
      const std::optional<Verdict> verdict = half.end - half.begin == 1
                                                 ? run_until_wrong(forms_of_leaf(problem, x, half.begin, half.end), run)
                                                 : run(x.slice(half.begin, half.end));
      if (!verdict) return std::nullopt;
      if (verdict->wrong > 0) {
        return SliceVerdict{.verdict = *verdict, .first_k = x.k_order[half.begin], .terms = half.end - half.begin};
      }
      if (verdict->suspect > 0) suspects.push_back(half);
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<SliceVerdict> confirm_in_slices(const Problem& problem, const Operands& x, bool divides,
                                              const RunSlice& run) {
  if (!divides) return find_wrong_slice(problem, x, run);
  const std::optional<Verdict> of_addends = run(x.slice(0, 0, /*is_bare=*/true));
  if (!of_addends) return std::nullopt;
  if (of_addends->wrong > 0) return SliceVerdict{.verdict = *of_addends, .first_k = 0, .terms = 0};
  Operands terms = x;
  for (const Role role : kAllRoles) {
    if (info_of(role).use == Use::addend) std::ranges::fill(terms[role], 0.0);
  }
  return find_wrong_slice(problem, terms, run);
}

}  // namespace tilefuzz
