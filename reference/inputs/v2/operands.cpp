#include "reference/inputs/v2/operands.h"

#include "reference/inputs/v1/encoders.h"
#include "reference/problem/decoder.h"

namespace tilefuzz::v2 {
namespace {

// Line `to` of an operand, with its scales and zero points, becomes the recipe's line of that matrix.
void write_line(Operands& x, const Plan& plan, Zero zero, Role operand, int64_t to, u32 matrix, u32 line) {
  const bool is_b = operand == kB;
  const Side& side = is_b ? plan.recipe.b : plan.recipe.a;
  Factor& factor = x.factor(operand);
  const std::span<float> codes = factor.line(to);
  for (u32 k = 0; k < codes.size(); ++k) codes[k] = static_cast<float>(code_at(plan.recipe, is_b, matrix, line, k));

  const double shift = power_of_two(is_b ? plan.b_scale_exponent : plan.a_scale_exponent);
  std::vector<double>& zeros = x[DecodingRoles::of(operand).zero];
  for (int64_t along = 0; along < factor.scale_k; ++along) {
    const Block block = block_of(side, matrix, line, static_cast<u32>(along * factor.block_k));
    const int64_t index = factor.first_block(to) + along;
    if (factor.scaled()) factor.scales[index] = scale_at(side, block) * shift;
    if (zero == Zero::integer) zeros[index] = zero_at(side, block);
    if (zero == Zero::offset) zeros[index] = -zero_at(side, block) * factor.scales[index];
  }
}

void write_order_of_k(Operands& x, const Recipe& r) {
  x.k_order.reserve(r.k);
  for (u32 pair = 0; pair < r.k / 2; ++pair) x.k_order.insert(x.k_order.end(), {pair, second_of(r, pair)});
  if (r.k % 2 != 0) x.k_order.push_back(r.k - 1);
}

void write_tensor(Operands& x, const Plan& plan, const Problem& problem, Role role, double factor) {
  const Tensor tensor = describe_input(plan, problem, role);
  const Shape shape = layout_of(role, problem).shape;
  auto value = x[role].begin();
  for (u32 matrix = 0; matrix < shape.matrices; ++matrix) {
    for (u32 row = 0; row < shape.rows; ++row) {
      for (u32 col = 0; col < shape.cols; ++col) *value++ = factor * number_at(plan.recipe, tensor, matrix, row, col);
    }
  }
}

Problem one_row_of(Problem p, int64_t slots, int64_t cols) {
  p.m = p.batch = 1;
  p.n = cols;
  p.groups.clear();
  p.grouping = Grouping::along_m;
  for (Scale* scale : {&p.a_scale, &p.b_scale})
    scale->granularity.lines = std::min<int64_t>(scale->granularity.lines, 1);
  if (p.experts.count == 0) return p;
  p.experts.count = p.experts.top_k = slots;
  p.experts.has_a_for_each_slot = true;
  return p;
}

}  // namespace

void fill_operands(Operands& x, const Problem& problem, const Inputs& inputs) {
  const std::optional<Plan> plan = make_plan(problem, inputs);
  if (!plan) {
    v1::encode(x, problem, inputs);
    return;
  }
  for (const Role operand : {kA, kB}) {
    const int64_t lines = x.factor(operand).lines;
    for (int64_t line = 0; line < x.factor(operand).all_lines(); ++line)
      write_line(x, *plan, decoding_of(problem, operand).zero, operand, line, line / lines, line % lines);
  }
  write_order_of_k(x, plan->recipe);
  write_tensor(x, *plan, problem, kC, 1);
  write_tensor(x, *plan, problem, kBias, 1);
  write_tensor(x, *plan, problem, kTopkWeights, power_of_two(plan->weight_exponent));
  std::ranges::fill(x[kDScale], plan->d_scale);
}

std::vector<int> table_of(const Problem& problem) {
  const std::vector<int64_t> table = problem.experts.count > 0 ? route(problem) : problem.groups;
  return {table.begin(), table.end()};
}

Excerpt make_excerpt(const Plan& plan, const Problem& problem, std::span<const int> table, u32 row,
                     std::span<const u32> cols) {
  const Recipe& r = plan.recipe;
  const u32 slots = plan.product.slots;
  const Problem small = one_row_of(problem, slots, std::ssize(cols));
  Operands x(small);
  std::vector<int64_t> experts(slots, -1);
  for (u32 slot = 0; slot < slots; ++slot) {
    const Source from = source_of(r, plan.product, table.data(), row, slot);
    if (from.b_matrix < 0) continue;
    experts[slot] = slot;
    write_line(x, plan, problem.a_decoding.zero, kA, slot, from.a_matrix, from.a_line);
    if (problem.experts.is_weighted) x[kTopkWeights][slot] = from.weight * power_of_two(plan.weight_exponent);
    if (problem.bias == Bias::row) x[kBias][0] = bias_at(r, 0, from.a_line);
    for (size_t i = 0; i < cols.size(); ++i) {
      const auto line = static_cast<int64_t>(slot * cols.size() + i);
      write_line(x, plan, problem.b_decoding.zero, kB, line, from.b_matrix, cols[i]);
      if (problem.c_mode != CMode::none) x[kC][i] = c_at(r, row, cols[i]);
      if (problem.bias == Bias::col) x[kBias][i] = bias_at(r, 0, cols[i]);
      if (problem.bias == Bias::expert) x[kBias][line] = bias_at(r, from.b_matrix, cols[i]);
    }
  }
  if (problem.experts.count > 0) {
    x.segments = segments_of(small, experts);
    x[kTopkIds].assign(experts.begin(), experts.end());
  }
  write_order_of_k(x, r);
  std::ranges::fill(x[kDScale], plan.d_scale);
  return {.problem = small, .operands = std::move(x)};
}

}  // namespace tilefuzz::v2
