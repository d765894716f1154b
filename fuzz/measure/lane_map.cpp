// One operand is 1 at a single k, and the other spells each element's documented index, a bit in each run. Every
// slot of D then names the element that it was made from.
#include "fuzz/measure/lane_map.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "fuzz/diagnosis/formula.h"
#include "harness/run/probes.h"

namespace tilefuzz {
namespace {

using kernels::MatrixInstruction;
using kernels::MatrixLayout;
using Element = MatrixLayout::Element;

constexpr size_t kResult = 2;
constexpr Element kUnknown{.row = -2, .col = -2};

// A matrix with its slots in one list, and its elements as (line, k) whichever operand it is.
struct Slots {
  explicit Slots(const MatrixLayout& layout) : layout(layout), format(format_of(to_type(layout.type))) {
    for (int i = 0; i < layout.lanes * layout.slots; ++i) {
      const Element e = layout.element(i / layout.slots, i % layout.slots);
      documented.push_back(layout.name == "B" ? transposed(e) : e);
      measured.push_back(e.row < 0 ? e : kUnknown);
      width = std::max(width, documented.back().col + 1);
    }
  }

  [[nodiscard]] int64_t words() const { return int64_t{layout.lanes} * layout.words(); }
  [[nodiscard]] int index_of(Element e) const { return e.row * width + e.col; }

  // `value` gives 0, 1 or 2 for an element.
  template <class Value>
  void fill(uint32_t* words, const Value& value) const {
    const std::array codes{format.specials == Specials::exponent ? 0 : encode(format, 0), encode(format, 1),
                           encode(format, 2)};
    for (int i = 0; i < std::ssize(documented); ++i) {
      if (documented[i].row < 0) continue;
      store_code(reinterpret_cast<std::byte*>(words + int64_t{i} / layout.slots * layout.words()), i % layout.slots,
                 layout.slot_bits, codes[value(documented[i])]);
    }
  }
  [[nodiscard]] double read(const uint32_t* words, int i) const {
    const uint32_t code =
        load_code(reinterpret_cast<const std::byte*>(words + int64_t{i} / layout.slots * layout.words()),
                  i % layout.slots, layout.slot_bits);
    return decode(format, format.bits == 16 ? code & 0xffff : code);
  }

  const MatrixLayout& layout;
  const Format& format;
  int width = 0;
  std::vector<Element> documented;
  std::vector<Element> measured;
};

using Votes = std::map<int, int>;

int winner(const Votes& votes) {
  return votes.empty() ? kUnknown.row
                       : std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; })->first;
}

class Prober {
 public:
  Prober(const MatrixInstruction& instruction, const RunProbe& run) : k_(instruction.k), run_(run) {
    for (const MatrixLayout& layout : instruction.matrices) matrices.emplace_back(layout);
    for (size_t i = 0; i < matrices.size(); ++i) pitch_ += i == kResult ? 0 : matrices[i].words();
    pitch_ = std::max(pitch_, matrices[kResult].words());
  }

  // An element takes the k that was selected, and the line that most of the results that name it are documented to
  // have. A result takes the documented line of most of the elements that it names.
  void measure(size_t speller) {
    Slots& x = matrices[speller];
    Slots& d = matrices[kResult];
    const bool is_rows = x.layout.name[0] == 'A';
    std::vector<Votes> of_results(d.documented.size());
    std::map<int, std::array<Votes, 2>> of_elements;
    for (int along = 0; along < x.width; ++along) {
      const std::vector<int> named = spell(speller, along * k_ / x.width);
      for (size_t slot = 0; slot < named.size(); ++slot) {
        if (named[slot] < 0) continue;
        ++of_results[slot][named[slot] / x.width];
        ++of_elements[named[slot]][0][is_rows ? d.documented[slot].row : d.documented[slot].col];
        ++of_elements[named[slot]][1][along];
      }
    }
    for (size_t slot = 0; slot < x.measured.size(); ++slot) {
      const auto votes = of_elements.find(x.index_of(x.documented[slot]));
      if (x.documented[slot].row >= 0 && votes != of_elements.end())
        x.measured[slot] = {winner(votes->second[0]), winner(votes->second[1])};
    }
    for (size_t slot = 0; speller < kResult && slot < d.measured.size(); ++slot) {
      if (d.documented[slot].row >= 0)
        (is_rows ? d.measured[slot].row : d.measured[slot].col) = winner(of_results[slot]);
    }
  }

  std::vector<Slots> matrices;

 private:
  // For each slot of D, the index that it names, or a negative number. Indices are spelt from 1.
  [[nodiscard]] std::vector<int> spell(size_t speller, int k) const {
    const int offset = speller > kResult ? 1 : 0;
    const int64_t bits = std::bit_width(matrices[speller].documented.size());
    std::vector<uint32_t> rows(bits * pitch_);
    for (int64_t bit = 0; bit < bits; ++bit) {
      uint32_t* words = &rows[bit * pitch_];
      for (size_t i = 0; i < matrices.size(); ++i) {
        if (i == kResult) continue;
        matrices[i].fill(words, [&](Element e) {
          if (i == speller) return ((matrices[i].index_of(e) + 1) >> bit & 1) + offset;
          return i > kResult || e.col == k ? 1 : 0;
        });
        words += matrices[i].words();
      }
    }
    const std::vector<uint32_t> results = run_(rows, pitch_);
    const Slots& d = matrices[kResult];
    std::vector<int> named(d.documented.size(), -1);
    for (int slot = 0; slot < std::ssize(named); ++slot) {
      for (int64_t bit = 0; bit < bits && d.documented[slot].row >= 0; ++bit) {
        const double value = d.read(&results[bit * pitch_], slot) - offset;
        named[slot] += value == 1 ? 1 << bit : value == 0 ? 0 : -(1 << 24);
      }
    }
    return named;
  }

  int k_;
  const RunProbe& run_;
  int64_t pitch_ = 0;
};

// As AMD's Matrix Instruction Calculator writes it.
std::string name_slot(const Slots& x, int slot) {
  const int first = slot * x.layout.slot_bits;
  const int bits = std::min(x.format.bits, x.layout.slot_bits);
  const int low = first % 32;
  const std::string holder =
      low + bits > 32 ? fmt::format("[{}:{}]", first / 32 + 1, first / 32) : std::to_string(first / 32);
  return x.layout.holder + holder + (bits == 32 ? "" : fmt::format(".[{}:{}]", low + bits - 1, low));
}

Json describe(const Slots& x) {
  const auto text = [&](Element e) {
    if (x.layout.name == "B") e = transposed(e);
    return e.row == kUnknown.row || e.col == kUnknown.col ? "?" : e.row < 0 ? "-" : fmt::format("{},{}", e.row, e.col);
  };
  const char* lane_is = x.layout.holder == 'w' ? "chunk" : "lane";
  Json json{{"name", x.layout.name},      {"type", x.layout.type},  {"lane_is", lane_is},
            {"registers", Json::array()}, {"lanes", Json::array()}, {"disagreements", Json::array()}};
  for (int slot = 0; slot < x.layout.slots; ++slot) json["registers"].push_back(name_slot(x, slot));
  std::array<std::vector<Formula::Sample>, 2> samples;
  for (int i = 0; i < std::ssize(x.measured); ++i) {
    const int lane = i / x.layout.slots;
    const int slot = i % x.layout.slots;
    json["lanes"][lane].push_back(text(x.measured[i]));
    if (x.measured[i] != x.documented[i]) {
      json["disagreements"].push_back(
          {{"lane", lane}, {"slot", slot}, {"measured", text(x.measured[i])}, {"documented", text(x.documented[i])}});
    }
    const Element e = x.layout.name == "B" ? transposed(x.measured[i]) : x.measured[i];
    if (x.documented[i].row < 0) continue;
    samples[0].push_back({.at = {lane, slot}, .value = e.row});
    samples[1].push_back({.at = {lane, slot}, .value = e.col});
  }
  for (size_t i = 0; i < 2; ++i) {
    const std::optional<Formula> formula = Formula::fit(samples[i]);
    json[i == 0 ? "row" : "column"] = formula ? Json(formula->text({lane_is, "slot", "", ""})) : Json();
  }
  return json;
}

}  // namespace

RunProbe probe_through(Runner& runner, const MatrixInstruction& instruction) {
  return [&runner, index = &instruction - kernels::matrix_instructions().data()](const std::vector<uint32_t>& rows,
                                                                                 int64_t pitch) {
    Case c{.target = "probe", .arch = runner.space().arch(), .config = {{"instruction", int64_t{index}}}};
    Problem& p = c.problem;
    p = {.m = std::ssize(rows) / pitch, .n = pitch, .c_mode = CMode::separate, .bias_type = Type::i32, .beta = 1};
    p.a.type = p.b.type = Type::i8;
    p.c.type = p.d.type = Type::i32;
    Operands x(p);
    std::ranges::transform(rows, x[kC].begin(), [](uint32_t word) { return static_cast<int32_t>(word); });
    std::vector<uint32_t> results(rows.size());
    std::ranges::transform(measure(runner, c, std::move(x)), results.begin(),
                           [](double word) { return static_cast<int32_t>(word); });
    return results;
  };
}

Json measure_lane_map(const MatrixInstruction& instruction, const RunProbe& run) {
  constexpr int kLaneMapFormat = 1;
  Prober prober(instruction, run);
  for (size_t i = 0; i < prober.matrices.size(); ++i) {
    if (i != kResult) prober.measure(i);
  }
  Json map{{"format", kLaneMapFormat},
           {"instruction", instruction.name},
           {"shape", {instruction.m, instruction.n, instruction.k}},
           {"agrees", true}};
  for (const Slots& x : prober.matrices) {
    map["matrices"].push_back(describe(x));
    if (!map["matrices"].back()["disagreements"].empty()) map["agrees"] = false;
  }
  return map;
}

}  // namespace tilefuzz
