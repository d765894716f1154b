// The survey of an operand that is decoded, or that the kernel quantises. Internal to reference/.
#pragma once

#include "reference/verdict/survey.h"

namespace tilefuzz {

struct DecodedSurvey : Survey {
  // Each as Factor::values is laid out. A size counts a code and its zero point apart, as a kernel may sum them.
  std::vector<double> values;
  std::vector<double> sizes;
  std::vector<double> with_specials;  // Empty unless there are NaNs or infinities, which `values` has as zeros.

  // Of each line.
  struct Aim {
    double smallest = kInfinity;  // Of its values, but for zeros.
    bool is_inexact = false;      // Some are rounded by any kernel.
    bool is_too_fine = false;     // Some have more bits than the numerics promise to keep.
  };
  std::vector<Aim> aims;
};

// Lines that no segment uses are left empty.
DecodedSurvey survey_decoded(const Problem& problem, const Operands& x, Role operand, const Numerics& numerics);

}  // namespace tilefuzz
