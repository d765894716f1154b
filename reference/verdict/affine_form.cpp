#include "reference/verdict/affine_form.h"

namespace tilefuzz {

AffineForm::AffineForm(const Epilogue& epilogue, const Problem& problem, const Operands& x) {
  using enum Stage::Operation;
  for (const Stage& stage : epilogue) {
    const StageElements elements(stage, problem, x);
    roundings += stage.roundings();
    if (stage.operation == multiply) {
      (stage.tensor ? outer : inner) *= stage.coefficient() * elements.all().front();
    } else if (stage.coefficient() != 0) {
      addends.push_back({stage, elements});
    }
  }
}

}  // namespace tilefuzz
