// The inputs of a problem as numbers, apart from any layout in memory. Each is exact in its own type.
#pragma once

#include <span>
#include <vector>

#include "reference/problem/segments.h"
#include "reference/problem/tensors.h"

namespace tilefuzz {

// A or B with its scales. Both are held as lines along K: A's rows, and B's columns.
struct Factor : ScaleGrid {
  Factor(Type type, const Scale& scale, int64_t matrices, int64_t lines, int64_t k);

  Type type;
  Scale scale;
  int64_t matrices;
  int64_t k;
  // [matrix][line][k]. A float holds any format's value, but only 24 bits of an i32, which no instruction multiplies.
  std::vector<float> values;
  std::vector<double> scales;  // [matrix][line block][k block]; a single 1 where there is no scale.

  // `index` counts lines through all the matrices.
  [[nodiscard]] int64_t all_lines() const { return matrices * lines; }
  [[nodiscard]] std::span<float> line(int64_t index) { return {values.data() + index * k, static_cast<size_t>(k)}; }
  [[nodiscard]] std::span<const float> line(int64_t index) const {
    return {values.data() + index * k, static_cast<size_t>(k)};
  }
  [[nodiscard]] std::span<const double> scales_of(int64_t index) const;
  [[nodiscard]] bool scaled() const { return scale.granularity.present(); }

  // Calls body(first, end, scale) for each run of `values` that lies under one scale.
  template <class Body>
  void for_each_block(const Body& body) const {
    if (scales.size() == 1) {
      body(0, std::ssize(values), scales.front());
      return;
    }
    for (int64_t index = 0; index < all_lines(); ++index) {
      int64_t first = index * k;
      for (const double each : scales_of(index)) {
        const int64_t end = std::min(first + block_k, (index + 1) * k);
        body(first, end, each);
        first = end;
      }
    }
  }
};

class Operands {
 public:
  // All zeros, under scales of one.
  explicit Operands(const Problem& problem);

  Factor a;
  Factor b;

  // The values of any input but A and B, as [matrix][row][col].
  std::vector<double>& operator[](Role role);
  const std::vector<double>& operator[](Role role) const;

  // Gives body(the values of any input), which are floats for A and B.
  template <class Self, class Body>
  static auto with_values(Self& x, Role role, const Body& body) {
    if (role == kA) return body(x.a.values);
    if (role == kB) return body(x.b.values);
    return body(x[role]);
  }

  std::vector<Segment> segments;

  // Set by the encodings that mean the result to be exact: every k, each cancelling pair side by side.
  std::vector<int64_t> k_order;

  // The operand that slices set to zero: A, unless only B has a code that is plainly zero.
  Role sliced;
  // Of each of its values, where any has one. A carrier holds a sum where the activation is steep, and an anchor is
  // the largest value of a block that the kernel quantises.
  enum class Purpose : uint8_t { term, carrier, anchor };
  std::vector<Purpose> purposes;

  [[nodiscard]] Factor& factor(Role operand) { return operand == kA ? a : b; }
  [[nodiscard]] const Factor& factor(Role operand) const { return operand == kA ? a : b; }

  // The same, with `sliced` zero at every k but k_order[begin] to k_order[end - 1]. Carriers and anchors stay, unless
  // it is bare.
  [[nodiscard]] Operands slice(int64_t begin, int64_t end, bool is_bare = false) const;

 private:
  ByRole<std::vector<double>> others_;
};

}  // namespace tilefuzz
