// Identity encodings: one operand selects a single k for each output, and the other, or a scale, spells its own
// index, one digit in each run. An output then names the element that it came from.
#include "reference/inputs/encoders.h"

namespace tilefuzz {
namespace {

bool spells_a(Encoding encoding) { return encoding == Encoding::identity_a || encoding == Encoding::identity_a_scale; }

// With no scale to spell, the operand spells itself.
bool spells_scale(const Factor& factor, Encoding encoding) {
  return factor.scaled() && (encoding == Encoding::identity_a_scale || encoding == Encoding::identity_b_scale);
}

Spelling spelling_for(const Factor& factor, const Problem& problem, const Inputs& inputs) {
  const bool scale = spells_scale(factor, inputs.encoding);
  const Format& format = format_of(scale ? factor.scale.type : factor.type);
  const double shown =
      std::min({inputs.sizing.room_in(problem.d.type), power_of_two(inputs.sizing.accumulator_bits) - 1, 255.0});

  Spelling spelling{.alphabet = {1, 2}, .digits = 2};
  for (;;) {
    const double next = format.precision() == 1 ? 2 * spelling.alphabet.back() : spelling.alphabet.back() + 1;
    if (next * odd_part(problem.alpha) > shown || !is_exact_in(format, next)) break;
    spelling.alphabet.push_back(next);
  }
  const int64_t base = std::ssize(spelling.alphabet);
  for (int64_t reach = base; reach < (scale ? std::ssize(factor.scales) : std::ssize(factor.values)); reach *= base)
    ++spelling.digits;
  return spelling;
}

// While only the lowest digit of the index changes, it and the check digit count on, and the others stay.
template <class Real>
void spell_all(std::vector<Real>& values, const Spelling& spelling, int64_t digit) {
  const std::vector<double>& alphabet = spelling.alphabet;
  const int64_t place = digit % spelling.digits;
  const bool counts = place == 0 || place == spelling.digits - 1;
  for (size_t first = 0; first < values.size(); first += alphabet.size()) {
    auto letter = std::ranges::find(alphabet, spelling.spell(static_cast<int64_t>(first), digit));
    for (Real& value : std::span(values).subspan(first, std::min(alphabet.size(), values.size() - first))) {
      value = static_cast<Real>(*letter);
      if (counts && ++letter == alphabet.end()) letter = alphabet.begin();
    }
  }
}

}  // namespace

double Spelling::spell(int64_t index, int64_t digit) const {
  const int64_t base = std::ssize(alphabet);
  int64_t check = 1;
  for (int64_t place = 0; place + 1 < digits; ++place, index /= base) {
    if (place == digit % digits) return alphabet[index % base];
    check += index % base;
  }
  return alphabet[check % base];
}

std::optional<int64_t> Spelling::read(std::span<const double> values) const {
  if (std::ssize(values) != digits) return std::nullopt;
  int64_t index = 0;
  for (int64_t place = digits - 2; place >= 0; --place) {
    const auto found = std::ranges::find(alphabet, values[place]);
    if (found == alphabet.end()) return std::nullopt;
    index = index * std::ssize(alphabet) + (found - alphabet.begin());
  }
  if (spell(index, digits - 1) != values.back()) return std::nullopt;
  return index;
}

Spelling spelling_of(const Problem& problem, const Inputs& inputs) {
  const Operands x(problem);
  return spelling_for(spells_a(inputs.encoding) ? x.a : x.b, problem, inputs);
}

void encode_identity(Operands& x, const Problem& problem, const Inputs& inputs) {
  Factor& speller = spells_a(inputs.encoding) ? x.a : x.b;
  Factor& selector = spells_a(inputs.encoding) ? x.b : x.a;
  const Spelling spelling = spelling_for(speller, problem, inputs);

  if (spells_scale(speller, inputs.encoding)) {
    std::ranges::fill(speller.values, 1.0F);
    spell_all(speller.scales, spelling, inputs.digit);
  } else {
    spell_all(speller.values, spelling, inputs.digit);
  }

  if (problem.k == 0) return;
  Random random(inputs.seed, 3);
  const KSelector ks(problem.k, 1, random);
  for (int64_t line = 0; line < selector.all_lines(); ++line) selector.line(line)[ks.k_of(line, 0)] = 1;
}

}  // namespace tilefuzz
