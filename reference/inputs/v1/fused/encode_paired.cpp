// Dense small values whose terms cancel in pairs. No two blocks need decode any value alike, so a pair lies within one
// block: one operand has the same code twice, and the other a value and its negation. In each line of that one a few
// pairs are live instead, and add up. They move from line to line, so that each block's scale and zero show.
#include <map>

#include "reference/inputs/v1/fused/fused.h"
#include "reference/problem/epilogue.h"

namespace tilefuzz::v1 {
namespace {

using Purpose = Operands::Purpose;

constexpr std::array<double, 5> kRich{1, 2, 3, 5, 7};
constexpr std::array<double, 3> kPowers{1, 2, 4};
constexpr std::array<double, 2> kTwo{1, 2};

// How large the values of the repeating operand and of the negating one may be, in steps of their codes.
struct Level {
  std::span<const double> scales;
  int64_t repeated;
  int64_t live;
};
constexpr std::array<Level, 6> kLevels{
    {{kPowers, 127, 3}, {kRich, 7, 3}, {kPowers, 7, 2}, {kPowers, 3, 1}, {kTwo, 3, 1}, {kTwo, 2, 1}}};

// How far apart an operand's largest and smallest gains may be.
double spread_of(const Problem& p, Role operand, const Level& level) {
  const bool is_scaled =
      (operand == kA ? p.a_scale : p.b_scale).granularity.present() || (operand == kA && p.a_quantised.type);
  const bool has_super = decoding_of(p, operand).super_scale.granularity.present();
  return (is_scaled ? level.scales.back() : 1) * (has_super ? 2 : 1);
}

// The smallest codes of each sign that a block has, as far as a limit. At least two of each are kept.
class Palettes {
 public:
  Palettes(const Format& format, int64_t limit) : codes_(codes_of(format)), limit_(static_cast<double>(limit)) {
    if (!format.is_table()) std::erase_if(codes_, [](double code) { return code != std::rint(code); });
    if (format.is_table()) limit_ *= *std::ranges::upper_bound(format.table, 0.0F);
    is_table_ = format.is_table();
  }

  using Palette = std::array<std::vector<double>, 2>;  // Positive, and negative.

  const Palette& of(const BlockCode& block) {
    const auto [found, is_new] = palettes_.try_emplace({block.gain(), block.shift()});
    if (is_new) found->second = make(block);
    return found->second;
  }

  // Of the values that any palette so far has.
  double smallest = INFINITY;
  double largest = 0;

 private:
  Palette make(const BlockCode& block) {
    const auto size_of = [&](double code) { return std::abs(block.value(code)); };
    std::vector<double> codes = codes_;
    std::ranges::sort(codes, {}, [&](double code) { return std::pair(size_of(code), code); });
    Palette palette;
    for (const double code : codes) {
      std::vector<double>& side = palette[block.value(code) < 0 ? 1 : 0];
      const bool fits_bf16 =
          is_table_ || std::max(significant_bits(size_of(code)), significant_bits(code * block.gain())) <= 8;
      if (size_of(code) == 0 || (side.size() >= 2 && size_of(code) > limit_ * std::abs(block.gain()))) continue;
      if (!fits_bf16 && !side.empty()) continue;
      side.push_back(code);
      smallest = std::min(smallest, size_of(code));
      largest = std::max(largest, size_of(code));
    }
    if (palette[0].empty()) palette[0] = palette[1];
    if (palette[1].empty()) palette[1] = palette[0];
    return palette;
  }

  std::vector<double> codes_;
  double limit_;
  bool is_table_;
  std::map<std::pair<double, double>, Palette> palettes_;
};

struct Pair {
  int64_t first;
  int64_t second;  // The same, for a k that is left over.
  double sign;     // Of its first term's two values, where signs are steered.

  [[nodiscard]] bool is_single() const { return first == second; }
};

class PairedEncoder {
 public:
  PairedEncoder(Operands& x, const Problem& problem, const Inputs& inputs)
      : x_(x),
        p_(problem),
        random_(inputs.seed, 8),
        window_(power_of_two(inputs.sizing.accumulator_bits) - 1),
        room_(room_of(problem, inputs.sizing)),
        is_activated_(problem.activation != Activation{}),
        has_line_signs_(inputs.encoding == Encoding::exact_one_sign),
        is_steered_(is_activated_ || has_line_signs_),
        epilogue_(draw_epilogue(x, problem, std::min(room_, window_), random_)),
        level_(choose_level()),
        negating_(x, problem, draw_decoders(), level_.scales, random_),
        repeating_(x, problem, other_operand(x.sliced), level_.scales, random_),
        palettes_(repeating_.format, level_.repeated) {}

  void run() {
    make_pairs();
    for (int64_t line = 0; line < repeating_.factor.all_lines(); ++line) look_at_blocks(line);
    if (pairs_.empty() || palettes_.largest == 0) return;
    size_live_terms();
    for (int64_t line = 0; line < repeating_.factor.all_lines(); ++line) fill_repeating(line);
    if (is_activated_ || negating_.quantised) x_.purposes.resize(negating_.factor.values.size());
    for (int64_t line = 0; line < negating_.factor.all_lines(); ++line) fill_negating(line);
    add_anchors();
    if (is_activated_ && !has_line_signs_) make_addends_positive();
    aim_at_activation(x_, p_, peak_ * std::abs(p_.alpha) + epilogue_.addends, has_line_signs_);
  }

 private:
  [[nodiscard]] double term_room() const { return std::max(room_ - epilogue_.addends, 1.0) / epilogue_.per_term; }
  [[nodiscard]] double spread(const Level& level) const { return spread_of(p_, kA, level) * spread_of(p_, kB, level); }

  // The richest at which a few live pairs fit the result, and a pair the accumulator.
  Level choose_level() {
    const auto fits = [&](const Level& level) {
      const double pair = 2 * static_cast<double>(level.repeated * level.live) * spread(level);
      return 2 * pair <= term_room() && pair * epilogue_.per_term <= window_;
    };
    return *std::find_if(kLevels.begin() + random_.below(2), kLevels.end() - 1, fits);
  }

  // A kernel may sum the zero points apart, so they too must fit its accumulator. Gives the negating operand.
  Role draw_decoders() {
    const double largest_factor = 3 * spread(level_) * epilogue_.per_term * (is_activated_ ? 8 : 1);
    const auto largest_zero = static_cast<int64_t>(std::clamp(window_ / largest_factor - 3, 3.0, 255.0));
    for (const Role operand : {kA, kB}) {
      const bool is_rich = level_.scales.size() == kRich.size();
      const DecoderPlan plan{.scales = level_.scales,
                             .largest_zero = is_rich ? std::min<int64_t>(largest_zero, 28) : largest_zero,
                             .margin = operand == x_.sliced ? 3 : 1};
      draw_decoder(x_, p_, operand, plan, random_);
    }
    return x_.sliced;
  }

  // Groups along K are apart, so each has pairs of its own.
  void make_pairs() {
    const bool has_negatives =
        repeating_.format.lowest() < 0 || decoding_of(p_, other_operand(x_.sliced)).zero != Zero::none;
    x_.k_order.clear();
    std::vector<int64_t> singles;
    int64_t begin = 0;
    for (const int64_t extent : p_.grouping == Grouping::along_k ? p_.groups : std::vector{p_.k}) {
      std::map<std::array<std::array<int64_t, 3>, 2>, std::vector<int64_t>> classes;
      for (int64_t k = begin; k < begin + extent; ++k)
        classes[{negating_.class_of(k), repeating_.class_of(k)}].push_back(k);
      begin += extent;
      for (auto& [unused, ks] : classes) {
        // Each k of the first half takes one of the second. Neighbours would hide a lost tile.
        const size_t half = ks.size() / 2;
        random_.shuffle(std::span(ks).subspan(half));
        for (size_t i = 0; i < half; ++i) {
          pairs_.push_back({.first = ks[i], .second = ks[half + i], .sign = has_negatives ? random_.sign() : 1});
          x_.k_order.insert(x_.k_order.end(), {ks[i], ks[half + i]});
        }
        if (ks.size() % 2 == 0) continue;
        pairs_.push_back({.first = ks.back(), .second = ks.back(), .sign = 1});
        singles.push_back(ks.back());
      }
      group_ends_.push_back(std::ssize(pairs_));
    }
    x_.k_order.insert(x_.k_order.end(), singles.begin(), singles.end());
    pair_of_k_.resize(p_.k);
    for (const Pair& pair : pairs_) pair_of_k_[pair.first] = pair_of_k_[pair.second] = &pair;
    first_live_ = random_.one_in(2) ? 0 : random_.below(p_.k + 1);
  }

  void look_at_blocks(int64_t line) {
    const BlockCode* last = nullptr;
    for (const BlockCode& block : repeating_.blocks_of(line)) {
      if (last == nullptr || block != *last) palettes_.of(block);
      last = &block;
    }
  }

  // Where even one live pair is too large for a step to show beside it, the cancelling terms are made larger.
  void size_live_terms() {
    constexpr double kLargestBoost = 32;
    const double largest_pair =
        2 * static_cast<double>(level_.live) * spread_of(p_, x_.sliced, level_) * palettes_.largest;
    const double pairs = term_room() * std::min(palettes_.smallest, 1.0) / largest_pair;
    live_pairs_ = static_cast<int64_t>(std::clamp(pairs, 1.0, static_cast<double>(pairs_.size())));
    while (boost_ < kLargestBoost && boost_ * pairs < 1) boost_ *= 2;
    is_all_live_ = pairs >= static_cast<double>(pairs_.size()) && !negating_.quantised;
    peak_ = static_cast<double>(live_pairs_) * largest_pair;
  }

  void fill_repeating(int64_t line) {
    const std::span<const BlockCode> blocks = repeating_.blocks_of(line);
    const double line_sign = has_line_signs_ ? random_.sign() : 1;
    const BlockCode* last = nullptr;
    const Palettes::Palette* palette = nullptr;
    for (const Pair& pair : pairs_) {
      const BlockCode& block = blocks[pair.first];
      if (last == nullptr || block != *last) palette = &palettes_.of(block);
      last = &block;
      const auto draw = [&] {
        const double sign = is_steered_ ? pair.sign * line_sign : random_.sign();
        return random_.pick((*palette)[sign < 0 ? 1 : 0]);
      };
      const double code = draw();
      repeating_.write(line, pair.first, block, code);
      repeating_.write(line, pair.second, block, is_all_live_ ? draw() : code);
    }
  }

  // The last pairs go first, as kernels go wrong in their tails.
  [[nodiscard]] std::vector<bool> choose_live(int64_t line) const {
    std::vector<bool> is_live(pairs_.size(), is_all_live_);
    int64_t begin = 0;
    for (const int64_t end : group_ends_) {
      const int64_t count = end - begin;
      // An output with no room at all can show one live term, and a k that is left over is that.
      const bool is_full = room_ < 1 && count > 0 && pairs_[end - 1].is_single();
      const int64_t live = is_full ? 0 : std::min(live_pairs_, count);
      // A step that is large and prime takes neighbouring lines to far blocks.
      constexpr int64_t kStep = 7919;
      for (int64_t i = 0; i < live; ++i)
        is_live[end - 1 - (first_live_ + line * kStep + i * count / live) % count] = true;
      begin = end;
    }
    return is_live;
  }

  void fill_negating(int64_t line) {
    const std::span<const BlockCode> blocks = negating_.blocks_of(line);
    const std::vector<bool> live = choose_live(line);
    for (size_t i = 0; i < pairs_.size(); ++i) {
      const Pair& pair = pairs_[i];
      const BlockCode& block = blocks[pair.first];
      const bool is_live = live[i] || pair.is_single();
      const double sign = is_steered_ ? std::copysign(1.0, pair.sign * p_.alpha) : random_.sign();
      const double value = sign * draw_size(block, is_live);
      const double second = is_all_live_ ? sign * draw_size(block, true) : (is_live ? value : -value);
      negating_.write(line, pair.first, block, negating_.code_nearest(block, value));
      negating_.write(line, pair.second, block, negating_.code_nearest(block, second));
      if (is_live && is_activated_) mark(line, pair, Purpose::carrier);
    }
  }

  double draw_size(const BlockCode& block, bool is_live) {
    double size = static_cast<double>(random_.between(1, is_live ? level_.live : 3)) * (is_live ? 1 : boost_);
    const auto fits = [&] {
      return negating_.holds(block, size * block.gain()) && negating_.holds(block, -size * block.gain());
    };
    while (size > 1 && !fits()) size = std::floor(size / 2);
    return size * block.gain();
  }

  void mark(int64_t line, const Pair& pair, Purpose purpose) {
    x_.purposes[line * p_.k + pair.first] = x_.purposes[line * p_.k + pair.second] = purpose;
  }

  // A cancelling pair becomes the largest code. Where the block has none, a live value does.
  void add_anchors() {
    negating_.for_each_quantised_block(random_, [&](int64_t line, int64_t begin, int64_t end, double largest) {
      const std::span<float> values = negating_.factor.line(line);
      const auto cancels = [&](const Pair* pair) { return values[pair->first] == -values[pair->second]; };
      const int64_t start = random_.below(end - begin);
      const Pair* pair = nullptr;
      for (int64_t i = 0; i < end - begin && (pair == nullptr || !cancels(pair)); ++i)
        pair = pair_of_k_[begin + (start + i) % (end - begin)];
      if (pair == nullptr) return;
      // With live pairs to spare, one of them can cancel instead.
      values[pair->first] = std::copysign(static_cast<float>(largest), values[pair->first]);
      if (!pair->is_single() && (end - begin > 2 || p_.k > 2)) values[pair->second] = -values[pair->first];
      mark(line, *pair, Purpose::anchor);
    });
  }

  void make_addends_positive() {
    for (const Stage& stage : epilogue_of(p_)) {
      if (stage.operation != Stage::Operation::add || !stage.tensor) continue;
      for (double& value : x_[*stage.tensor]) value = std::copysign(value, stage.coefficient());
    }
  }

  Operands& x_;
  const Problem& p_;
  Random random_;
  double window_;
  double room_;
  bool is_activated_;
  bool has_line_signs_;  // Then half of the sums are negative. Else an activation is given only positive ones.
  bool is_steered_;
  EpilogueCost epilogue_;
  Level level_;
  OperandWriter negating_;
  OperandWriter repeating_;
  Palettes palettes_;

  std::vector<Pair> pairs_;
  std::vector<const Pair*> pair_of_k_;
  std::vector<int64_t> group_ends_;  // In `pairs_`.
  int64_t first_live_ = 0;
  int64_t live_pairs_ = 1;
  bool is_all_live_ = false;
  double boost_ = 1;
  double peak_ = 0;
};

}  // namespace

void encode_paired(Operands& x, const Problem& problem, const Inputs& inputs) {
  PairedEncoder(x, problem, inputs).run();
}

}  // namespace tilefuzz::v1
