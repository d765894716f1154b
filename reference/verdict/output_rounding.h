// Internal to reference/.
#pragma once

#include "reference/verdict/expectation.h"
#include "reference/verdict/survey.h"

namespace tilefuzz {

// Widens an interval by what the conversion to an output's type may do.
class OutputRounding {
 public:
  OutputRounding(Type output, const Numerics& numerics)
      : output_(format_of(output)), numerics_(numerics), flush_output_below_(flush_limit(output, numerics)) {}

  [[nodiscard, gnu::always_inline]] Expected operator()(Expected e) const {
    const bool nearest = numerics_.rounds_to_nearest;
    if (e.low > 0 && e.low < flush_output_below_) e.low = 0;
    if (e.high < 0 && e.high > -flush_output_below_) e.high = 0;
    if (std::isfinite(e.low)) e.low = round_to(output_, e.low, nearest ? Rounding::nearest_even : Rounding::down);
    if (std::isfinite(e.high)) e.high = round_to(output_, e.high, nearest ? Rounding::nearest_even : Rounding::up);
    const bool above = e.high > output_.max;
    const bool below = e.low < output_.lowest();
    if (!above && !below) return e;

    if (output_.is_integer() && numerics_.overflow != Overflow::saturate) {  // It may wrap to anything.
      e.low = -kInfinity;
      e.high = kInfinity;
      return e;
    }
    if (numerics_.overflow != Overflow::infinity || !output_.has_nan()) {
      e.low = std::clamp(e.low, output_.lowest(), output_.max);
      e.high = std::clamp(e.high, output_.lowest(), output_.max);
    }
    if (numerics_.overflow != Overflow::saturate) {
      if (above) e.high = kInfinity;
      if (below) e.low = -kInfinity;
      e.may_be_nan |= numerics_.overflow == Overflow::any || output_.specials != Specials::ieee;
    }
    return e;
  }

 private:
  const Format& output_;
  const Numerics& numerics_;
  double flush_output_below_;
};

}  // namespace tilefuzz
