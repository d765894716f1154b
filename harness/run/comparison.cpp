#include "harness/run/comparison.h"

#include <fmt/format.h>

#include "harness/run/probes.h"

namespace tilefuzz {

Comparison compare_devices(Session& first, Session& second, const Case& c) {
  using enum Comparison::Outcome;
  std::vector<Outputs> outputs;
  for (Session* session : {&first, &second}) {
    Case there = c;
    there.arch = session->device.arch;
    std::string obstacle = session == &first ? "" : session->space.why_illegal(session->space.point_of(there));
    try {
      if (obstacle.empty()) outputs.push_back(outputs_after(session->runner, there));
    } catch (const CaseEnded& ended) {
      obstacle = ended.result.reason;
    }
    if (!obstacle.empty())
      return {.outcome = not_compared, .reason = fmt::format("no output on {}: {}", session->device.name(), obstacle)};
  }
  if (outputs[0] == outputs[1]) return {.outcome = equal};

  const std::vector<double> x = unpack_outputs(c.problem, outputs[0]);
  const std::vector<double> y = unpack_outputs(c.problem, outputs[1]);
  std::vector<int64_t> places;
  for (int64_t i = 0; i < std::ssize(x); ++i) {
    if (std::bit_cast<uint64_t>(x[i]) != std::bit_cast<uint64_t>(y[i])) places.push_back(i);
  }
  if (places.empty()) return {.outcome = different, .reason = "only the bits of a NaN, or of D's padding, differ"};
  const int64_t i = places.front();
  return {.outcome = different,
          .reason = fmt::format("{} of {} outputs differ: {} is {} ({:a}) on {}, and {} ({:a}) on {}", places.size(),
                                x.size(), name_output(c.problem, i), x[i], x[i], first.device.name(), y[i], y[i],
                                second.device.name())};
}

}  // namespace tilefuzz
