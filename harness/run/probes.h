// Runs that learn something about a kernel, and pass no verdict on it. They throw what Runner does.
#pragma once

#include "harness/run/runner.h"

namespace tilefuzz {

// The outputs as the kernel leaves them. Throws CaseEnded.
Outputs outputs_after(Runner& runner, const Case& c);

// What lies between the lines of A, B and C.
enum class Padding : uint8_t { poison, zeros };

// D for these operands. It starts as `prefill`, where one is given. Throws CaseEnded.
std::vector<double> measure(Runner& runner, const Case& c, Operands operands,
                            std::optional<double> prefill = std::nullopt, Padding padding = Padding::poison);

// All outputs, as a flat list.
std::vector<double> measure_all(Runner& runner, const Case& c, Operands operands);

// One run, with all that went in, and what came out in D.
struct Examination {
  ByRole<PackedTensor> tensors;
  std::vector<Expected> expected;  // Of all outputs, D first.
  std::vector<double> seen;        // Empty where the kernel did not run to its end.
  Result result;                   // How it ended.
  // Of a case that the GPU made. Only the outputs with these indices are then expected, and none is seen.
  std::optional<SeededJob> seeded;
  std::vector<int64_t> indices;
};
// With a path, it leaves a Trace there, and launches kernels only if it is to log their stores.
Examination examine(Runner& runner, const Case& c, const fs::path& trace = {}, bool logs_stores = false);
// The same, of a case for the device's check. It is first run for real, if wrong outputs are to be among the samples.
Examination examine_samples(Runner& runner, const Case& c, const fs::path& trace, bool has_wrong_outputs);

// The rows of D, through all its matrices, that differ from the exact result; and the columns that do in the first.
struct WrongRows {
  struct Span {
    int64_t count = 0;
    int64_t first = 0;
    int64_t last = 0;
  };
  Span rows;
  Span cols;
};
// At any size. Throws CaseEnded.
std::optional<WrongRows> find_wrong_rows(Runner& runner, const Case& c);

// Where zeroing D or the workspace cures a failing case, a sentence that says so.
std::string zeroing_hint(Runner& runner, const Case& c);

// Makes an `uninitialized` failure say where the value came in, at the price of some 30 runs. Others are left alone.
void locate_uninitialized(Runner& runner, const Case& c, Symptom& symptom);

}  // namespace tilefuzz
