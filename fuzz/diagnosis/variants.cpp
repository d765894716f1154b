#include "fuzz/diagnosis/variants.h"

#include <fmt/format.h>

#include "reference/problem/activation.h"
#include "reference/problem/decoder.h"

namespace tilefuzz {
namespace {

using Variants = std::vector<Variant>;

template <class Function>
Variant each_value(std::string sentence, Role role, Function function) {
  return {std::move(sentence), [=](Problem&, Operands& x) {
            Operands::with_values(x, role, [&]<class Real>(std::vector<Real>& values) {
              for (Real& value : values) value = static_cast<Real>(function(value));
            });
          }};
}

struct Place {
  int64_t matrix, row, col;
};

// Each element of a tensor is taken from another place in it.
Variant taking(std::string sentence, Role role, Place (*source)(Place)) {
  return {std::move(sentence), [=](Problem& p, Operands& x) {
            const Shape shape = layout_of(role, p).shape;
            const std::vector<double> right = x[role];
            for (int64_t i = 0; i < shape.size(); ++i) {
              const Place from = source(
                  {.matrix = i / shape.cols / shape.rows, .row = i / shape.cols % shape.rows, .col = i % shape.cols});
              x[role][i] = right[(from.matrix * shape.rows + from.row) * shape.cols + from.col];
            }
          }};
}

Place in_first_matrix(Place at) { return {.matrix = 0, .row = at.row, .col = at.col}; }
Place in_first_column(Place at) { return {.matrix = at.matrix, .row = at.row, .col = 0}; }

void add_misplaced(Variants& variants, Role role, Role operand, const Problem& problem) {
  if (!layout_of(role, problem).present) return;
  const std::string_view name = info_of(role).name;
  const char* matrix = problem.experts.count > 0 ? "expert" : "matrix";
  variants.push_back(
      taking(fmt::format("{} is stale: each block along K but the first uses that of the block before it.", name), role,
             [](Place at) { return Place{at.matrix, at.row, std::max<int64_t>(at.col - 1, 0)}; }));
  variants.push_back(taking(fmt::format("Every block along K uses the {} of the first.", name), role, in_first_column));
  variants.push_back(taking(fmt::format("Every {} uses the {} of the first.", matrix, name), role, in_first_matrix));
  variants.push_back(taking(fmt::format("Every {} uses the {} of the first.", operand == kA ? "row" : "column", name),
                            role, [](Place at) { return Place{at.matrix, 0, at.col}; }));
}

void add_decoding(Variants& variants, const Problem& problem, Role operand) {
  const DecodingRoles roles = DecodingRoles::of(operand);
  const std::string_view symbol = info_of(operand).symbol;
  if (layout_of(roles.zero, problem).present) {
    const std::string name(info_of(roles.zero).name);
    variants.push_back(each_value(name + " is ignored: D is what it would be with zeros there.", roles.zero,
                                  [](double) { return 0; }));
    variants.push_back(each_value(name + " is applied with the wrong sign.", roles.zero, std::negate{}));
    variants.push_back(
        each_value(name + " is taken as one more than it is.", roles.zero, [](double zero) { return zero + 1; }));
    variants.push_back(
        each_value(name + " is taken as one less than it is.", roles.zero, [](double zero) { return zero - 1; }));
  }
  for (const Role role : {roles.super_scale, roles.super_zero}) {
    if (layout_of(role, problem).present)
      variants.push_back(each_value(fmt::format("{} is ignored: D is what it would be without it.", info_of(role).name),
                                    role, [](double) { return 1; }));
  }
  if (layout_of(roles.super_zero, problem).present)
    variants.push_back({fmt::format("The offsets of {} take the super-scale of its scales, and not their own.", symbol),
                        [=](Problem&, Operands& x) { x[roles.super_zero] = x[roles.super_scale]; }});
  for (const Role role : {roles.zero, roles.scale, roles.super_scale}) add_misplaced(variants, role, operand, problem);

  if (layout_of(roles.scale, problem).type == Type::e8m0 && decoding_of(problem, operand) == Decoding{}) {
    variants.push_back({fmt::format("The smallest {}, 2^-127 or byte 0, is taken as zero.", info_of(roles.scale).name),
                        [=](Problem&, Operands& x) {
                          Factor& factor = x.factor(operand);
                          factor.for_each_block([&](int64_t first, int64_t end, double scale) {
                            if (scale == format_of(Type::e8m0).min_normal())
                              std::fill(factor.values.begin() + first, factor.values.begin() + end, 0.0F);
                          });
                        }});
  }

  const Format& format = format_of(layout_of(operand, problem).type);
  if (!format.is_integer() || format.bits > 8) return;
  const double wrap = power_of_two(format.bits);
  const bool is_unsigned = format.is_unsigned();
  variants.push_back(
      each_value(fmt::format("The codes of {} are read as {}.", symbol, is_unsigned ? "signed" : "unsigned"), operand,
                 [=](double code) {
                   if (is_unsigned) return code >= wrap / 2 ? code - wrap : code;
                   return code < 0 ? code + wrap : code;
                 }));
}

void swap_gate_and_up(Problem& p, Operands& x) {
  const auto partner = [&](int64_t col) {
    return p.activation.gate == Gate::halves ? (col + p.d_cols()) % p.n : col ^ 1;
  };
  for (const Role role : {kB, kBScale, kBZero, kBSuperScale, kBSuperZero, kBias, kC}) {
    const Shape shape = layout_of(role, p).shape;
    const bool is_addend = info_of(role).use == Use::addend;
    const int64_t run = role == kB ? p.k : is_addend ? 1 : shape.cols;
    if ((role == kB || is_addend ? shape.cols : shape.rows) != p.n || (role == kBias && p.bias == Bias::row)) continue;
    Operands::with_values(x, role, [&](auto& values) {
      const auto right = values;
      for (int64_t i = 0; i < std::ssize(values); ++i)
        values[i] = right[i + (partner(i / run % p.n) - i / run % p.n) * run];
    });
  }
}

void add_activation(Variants& variants, const Activation& right) {
  const auto with = [&](std::string sentence, const std::function<void(Activation&)>& change) {
    variants.push_back({std::move(sentence), [change](Problem& p, Operands&) { change(p.activation); }});
  };
  if (right.function != Function::none)
    with("The activation is ignored: D is what it would be without it.",
         [](Activation& a) { a.function = Function::none; });
  if (right.clamp != 0)
    with("The clamp is ignored: D is what it would be without it.", [](Activation& a) { a.clamp = 0; });
  if (right.up_shift != 0)
    with("up_shift is ignored: D is what it would be without it.", [](Activation& a) { a.up_shift = 0; });
  if (right.gate != Gate::none) {
    variants.push_back(
        {"The gate and the up half are swapped: the activation is applied to the wrong one.", swap_gate_and_up});
    const bool in_halves = right.gate == Gate::halves;
    with(in_halves ? "Gates and ups are taken as interleaved, and they lie in halves."
                   : "Gates and ups are taken as lying in halves, and they are interleaved.",
         [=](Activation& a) { a.gate = in_halves ? Gate::interleaved : Gate::halves; });
  }
  for (size_t i = 1; i < kFunctions.size(); ++i) {
    const auto other = static_cast<Function>(i);
    if (other != right.function)
      with(fmt::format("The activation that is applied is {}, not {}.", kFunctions[i].name,
                       info_of(right.function).name),
           [=](Activation& a) { a.function = other; });
  }
}

Variant rerouted(std::string sentence, const std::function<void(std::vector<int64_t>&)>& change) {
  return {std::move(sentence), [=](Problem& p, Operands& x) {
            std::vector<int64_t> experts = route(p);
            change(experts);
            x.segments = segments_of(p, experts);
          }};
}

void straddle(std::vector<int64_t>& experts, int64_t tile_m) {
  std::vector<int64_t*> sorted;
  for (int64_t& expert : experts) {
    if (expert >= 0) sorted.push_back(&expert);
  }
  std::ranges::stable_sort(sorted, {}, [](const int64_t* expert) { return *expert; });
  for (int64_t i = 0; i < std::ssize(sorted); ++i) *sorted[i] = *sorted[i / tile_m * tile_m];
}

void add_routing(Variants& variants, const Problem& problem, int64_t tile_m) {
  if (problem.experts.is_weighted) {
    variants.push_back(each_value("The routing weights are ignored: D is what it would be without them.", kTopkWeights,
                                  [](double) { return 1; }));
    variants.push_back(each_value("Each routing weight is applied twice.", kTopkWeights,
                                  [](double weight) { return weight * weight; }));
    variants.push_back(
        taking("All of a token's experts take the routing weight of its first.", kTopkWeights, in_first_column));
  }
  if (problem.bias == Bias::expert)
    variants.push_back(taking("Every expert uses the bias of the first.", kBias, in_first_matrix));
  const auto each_expert = [&](std::string sentence, int64_t (*change)(int64_t)) {
    variants.push_back(rerouted(std::move(sentence), [=](std::vector<int64_t>& experts) {
      std::ranges::transform(experts, experts.begin(), change);
    }));
  };
  each_expert("An absent expert (-1) is taken as expert 0.",
              [](int64_t expert) { return std::max<int64_t>(expert, 0); });
  each_expert("An expert's number is cut to 8 bits, so expert 256 is taken as expert 0.",
              [](int64_t expert) { return expert % 256; });
  each_expert("Every token is sent to expert 0.", [](int64_t expert) { return std::min<int64_t>(expert, 0); });
  variants.push_back(rerouted(
      fmt::format(
          "Where a tile of {} rows, sorted by expert, spans several experts, all its rows use its first row's expert.",
          tile_m),
      [=](std::vector<int64_t>& experts) { straddle(experts, tile_m); }));
}

void add_unused_rows(Variants& variants, const Problem& problem) {
  const auto is_unused = [](const Problem&, const Operands& x, int64_t row) {
    return std::ranges::none_of(x.segments, [&](const Segment& s) {
      return row >= s.first_row && row < s.first_row + s.rows && s.first_k < s.end_k;
    });
  };
  const auto add = [&](const char* sentence) { variants.push_back({.sentence = sentence, .excuses = is_unused}); };
  if (problem.grouping == Grouping::along_k)
    add("Only the outputs of empty groups are wrong. Those have no k, so their sums are 0.");
  if (problem.grouping == Grouping::masked)
    add("Only masked rows are wrong: those past a group's count are written, and must stay untouched.");
  if (problem.experts.absent != Absent::none && !problem.experts.is_summed)
    add("Only the rows of absent experts (-1) are wrong.");
}

}  // namespace

std::vector<Variant> variants_of(const Problem& problem, int64_t tile_m) {
  Variants variants;
  add_activation(variants, problem.activation);
  if (problem.b_decoding.is_permuted)
    variants.push_back({"g_idx is ignored: the blocks of scales are taken in order.",
                        [](Problem& p, Operands&) { p.b_decoding.is_permuted = false; }});
  for (const Role operand : {kB, kA}) add_decoding(variants, problem, operand);
  if (problem.experts.count > 0) add_routing(variants, problem, tile_m);
  add_unused_rows(variants, problem);
  if (!problem.out_scale.granularity.present()) return variants;
  constexpr std::array kRules{"max|x| over the largest code, as it is",
                              "max|x| over the largest code, rounded up to a power of two",
                              "OCP's power of two, which is rounded down"};
  for (const ScaleRule rule : {ScaleRule::max, ScaleRule::power_up, ScaleRule::ocp}) {
    const char* text = kRules[static_cast<size_t>(rule)];
    if (rule != problem.out_scale_rule)
      variants.push_back({fmt::format("out_scale follows another rule: it is {}.", text),
                          [=](Problem& p, Operands&) { p.out_scale_rule = rule; }});
  }
  return variants;
}

}  // namespace tilefuzz
