// Internal to reference/.
#pragma once

#include "reference/problem/epilogue.h"

namespace tilefuzz {

// An epilogue as the proof takes it: outer * (inner * sum + the addends).
struct AffineForm {
  struct Step {
    Stage stage;
    StageElements elements;
  };

  AffineForm(const Epilogue& epilogue, const Problem& problem, const Operands& x);

  double inner = 1;
  std::vector<Step> addends;
  double outer = 1;
  int roundings = 0;  // In those three.
};

}  // namespace tilefuzz
