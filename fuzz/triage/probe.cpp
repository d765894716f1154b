#include "fuzz/triage/probe.h"

namespace tilefuzz {

Answer Probe::ask_with_seeds(Case& c, int seeds) const {
  constexpr int64_t kManyOutputs = 4096;
  // Under another seed the tokens go to other experts, and any kind of failure may follow that.
  if ((!depends_on_values && c.problem.experts.count == 0) || c.problem.outputs() > kManyOutputs) seeds = 1;
  const bool has_digits = c.inputs.encoding >= Encoding::identity_a && c.inputs.encoding <= Encoding::identity_b_scale;
  Case tried = c;
  for (int attempt = 0; attempt < seeds; ++attempt) {
    if (attempt > 0) {
      tried.inputs.seed = attempt;
      tried.inputs.digit = attempt;
      if (c.problem.experts.count > 0) tried.problem.experts.seed = attempt;
    }
    if (!has_digits) tried.inputs.digit = 0;
    const Answer answer = ask(tried);
    if (answer == Answer::same) c = tried;
    if (answer == Answer::no_verdict && attempt > 0) continue;
    if (answer != Answer::passed) return answer;
  }
  return Answer::passed;
}

}  // namespace tilefuzz
