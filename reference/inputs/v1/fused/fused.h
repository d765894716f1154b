// The encodings for problems that are not plain, and what they share.
#pragma once

#include "reference/inputs/v1/encoders.h"
#include "reference/problem/decoder.h"

namespace tilefuzz::v1 {

void encode_paired(Operands& x, const Problem& problem, const Inputs& inputs);
void encode_every_code(Operands& x, const Problem& problem, const Inputs& inputs);
void encode_realistic(Operands& x, const Problem& problem, const Inputs& inputs);

inline Role other_operand(Role operand) { return operand == kA ? kB : kA; }

// How many steps a sum may have, for one step to show in the output.
double room_of(const Problem& problem, const Sizing& sizing);

// Moves sums that reach `peak` to where an activation bends. They stay well under a clamp, unless they are to pass it.
void aim_at_activation(Operands& x, const Problem& problem, double peak, bool passes_clamp);

struct DecoderPlan {
  std::span<const double> scales;
  int64_t largest_zero;
  int64_t margin;                     // Codes that are left on both sides of a zero.
  bool has_every_scale_code = false;  // Where scales are integers.
};
// Draws an operand's scales and zeros as whole numbers, so that neighbours differ.
void draw_decoder(Operands& x, const Problem& problem, Role operand, const DecoderPlan& plan, Random& random);

// A value for each block of a grid that is unlike the one before it along K, and the one of the lines before.
template <class Draw>
void draw_unlike_neighbours(std::vector<double>& values, int64_t width, const Draw& draw) {
  constexpr int kAttempts = 8;
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
      values[i] = draw(i);
      const bool is_like_left = i % width > 0 && values[i] == values[i - 1];
      const bool is_like_above = i >= width && values[i] == values[i - width];
      // The first avoids 1, so that a lone scale is never one that could be left out.
      if (!is_like_left && !is_like_above && (i > 0 || values[i] != 1)) break;
    }
  }
}

// Writes an operand by the values that its codes should stand for. For an A that the kernel quantises, the codes and
// the scales are those that it should arrive at.
class OperandWriter {
 public:
  OperandWriter(Operands& x, const Problem& problem, Role operand, std::span<const double> scales, Random& random);

  Factor& factor;
  const Format& format;  // Of the codes.

  // Of each k.
  [[nodiscard]] std::span<const BlockCode> blocks_of(int64_t line);
  // Equal for the k that are decoded alike in every line.
  [[nodiscard]] std::array<int64_t, 3> class_of(int64_t k) const;

  [[nodiscard]] bool holds(const BlockCode& block, double value) const;
  [[nodiscard]] double code_nearest(const BlockCode& block, double value) const;
  void write(int64_t line, int64_t k, const BlockCode& block, double code) {
    factor.line(line)[k] = static_cast<float>(quantised ? code * block.scale : code);
  }

  // Of an A that the kernel quantises.
  struct Quantised {
    ScaleGrid grid;
    std::vector<double> scales;
    double largest_code;
  };
  std::optional<Quantised> quantised;

  // Calls body(a line of the block, its first k, its end, its largest code times its scale) for each that is quantised.
  template <class Body>
  void for_each_quantised_block(Random& random, const Body& body) const {
    if (!quantised || factor.values.empty()) return;
    const ScaleGrid& grid = quantised->grid;
    const bool is_single = grid.scale_matrices * grid.scale_lines == 1;
    for (int64_t first = 0, end = 0; first < factor.all_lines(); first = end) {
      end = is_single ? factor.all_lines()
                      : std::min(first + grid.block_lines, (first / factor.lines + 1) * factor.lines);
      for (int64_t k = 0; k < factor.k; k += grid.block_k) {
        const double largest = quantised->largest_code * quantised->scales[grid.block_of(first, k)];
        body(random.between(first, end - 1), k, std::min(k + grid.block_k, factor.k), largest);
      }
    }
  }

 private:
  Decoder decoder_;
  std::vector<BlockCode> blocks_;
};

// Every code of a type of 8 bits or fewer that is a number, and of a wider one the integers up to 255.
std::vector<double> codes_of(const Format& format);

}  // namespace tilefuzz::v1
