#include "reference/verdict/affine_form.h"

namespace tilefuzz {

AffineForm::AffineForm(const Epilogue& epilogue, const Problem& problem, const Operands& x) {
  using enum Stage::Operation;
  bool is_outside = false;
  for (const Stage& stage : epilogue) {
    const StageElements elements(stage, problem, x);
    const bool is_uniform_factor = stage.operation == multiply && elements.all().size() == 1;
    const double factor = stage.coefficient() * elements.all().front();
    const bool is_inner = is_uniform_factor && !stage.tensor && addends.empty() && !is_outside;
    const bool is_addend = stage.operation == add && !is_outside;
    const bool is_affine = is_inner || is_addend || (is_uniform_factor && factor > 0);
    if (!others.empty() || !is_affine) {
      others.push_back({stage, elements});
      continue;
    }
    roundings += stage.roundings();
    if (is_inner) {
      inner *= factor;
    } else if (!is_addend) {
      outer *= factor;
      is_outside = true;
    } else if (stage.coefficient() != 0) {
      addends.push_back({stage, elements});
    }
  }
}

}  // namespace tilefuzz
