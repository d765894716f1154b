// Measures where an instruction keeps each element, by running it on identity encodings.
#pragma once

#include <functional>

#include "harness/run/runner.h"
#include "harness/space/case_file.h"
#include "kernels/probe/instructions.h"

namespace tilefuzz {

// Takes rows of `pitch` words, each the operands of one run, and gives a row of results for each.
using RunProbe = std::function<std::vector<uint32_t>(const std::vector<uint32_t>& rows, int64_t pitch)>;

// For a runner of the probe target.
RunProbe probe_through(Runner& runner, const kernels::MatrixInstruction& instruction);

// As docs/formats.md describes it, less what it says of the device.
Json measure_lane_map(const kernels::MatrixInstruction& instruction, const RunProbe& run);

}  // namespace tilefuzz
