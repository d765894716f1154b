// The matrix instructions that can be probed, each with the layout that its manual gives.
#pragma once

#include <tilefuzz/abi.h>

#include <functional>
#include <string>
#include <vector>

namespace tilefuzz::kernels {

struct MatrixLayout {
  // A is M x K and B is K x N. A scale has a row for each line of its operand, and a column for each block.
  struct Element {
    int row = -1;  // For a slot that is not used.
    int col = -1;

    bool operator==(const Element&) const = default;
  };

  std::string name;  // A, B, D, A_scale or B_scale.
  std::string type;
  int lanes;
  int slots;
  int slot_bits;  // From one to the next.
  std::function<Element(int lane, int slot)> element;
  // What holds it: 'v' or 'r' for registers, 'w' for the words of a 16-byte chunk of shared memory, whose number
  // takes the lane's place, and 'c' for the columns of tensor memory.
  char holder;

  [[nodiscard]] int words() const { return (slots * slot_bits + 31) / 32; }
};

struct MatrixInstruction {
  enum class Family : uint8_t { amd, mma, wgmma, tcgen05 };

  std::string name;
  Family family;
  std::vector<std::string> archs;  // As Declare::archs takes them.
  int m;
  int n;
  int k;
  std::vector<MatrixLayout> matrices;  // A, B, D, and then any scales.
  std::string assembly;                // For AMD, with its operands.
  unsigned descriptor = 0;             // tcgen05's.
  int ctas = 1;
};

// A name may stand twice, for architectures that lay it out differently.
const std::vector<MatrixInstruction>& matrix_instructions();
void add_amd_instructions(std::vector<MatrixInstruction>& all);
void add_nvidia_instructions(std::vector<MatrixInstruction>& all);

// Runs instruction number `instruction` once for each row of C, which holds its operands' words, lane by lane, one
// matrix after another. The row of D gets the result's.
extern const tf_target kProbe;

inline MatrixLayout::Element transposed(MatrixLayout::Element e) { return {.row = e.col, .col = e.row}; }

}  // namespace tilefuzz::kernels
