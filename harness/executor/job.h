// One launch of one case, as the executor is given it.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <vector>

#include "emulator/coverage.h"
#include "emulator/report.h"
#include "harness/compile/builder.h"
#include "harness/device/device.h"
#include "harness/device/seeded/arguments.h"
#include "harness/model/case.h"
#include "harness/model/result.h"
#include "reference/problem/packing.h"

namespace tilefuzz {

struct JobOptions {
  Placement placement;
  Schedule schedule;
  bool zero_workspace;
  bool calls_twice = false;  // The second call finds the workspace as the first left it, and gives the outputs.
  int64_t padding_rows = 0;
  // A file for a Trace, if it is named. The job then launches no kernel, unless it is to log the stores to D.
  std::array<char, 512> trace_path{};
  bool logs_stores = false;
  bool collects_reports = false;
  uint64_t coverage_room = 0;  // In bytes. With none, nothing is logged.
  double patience = 1;         // Times the watchdog's limit.
};

// What the device needs to make a job's tensors, and to check them. Only the tables of indices have bytes.
struct SeededJob {
  seeded::Filter filter;
  ByRole<v2::Tensor> tensors;
};

struct Job {
  std::string point;  // Packed.
  std::shared_ptr<const Built> code;
  ByRole<PackedTensor> tensors;
  JobOptions options;
  std::optional<SeededJob> seeded;
  std::shared_ptr<const Built> check_kernels;  // For that.
};

// The bytes of the tensors that a kernel writes. The others are empty.
using Outputs = ByRole<std::vector<std::byte>>;

struct Outcome {
  Result result;  // Passed, where the job ran to its end and is still to be judged.
  Outputs outputs;
  std::vector<emu::Report> reports;
  emu::Coverage coverage;
  seeded::Report check{};  // Of a seeded job, in place of its outputs.
};

using Execute = std::function<Outcome(const Job&)>;

}  // namespace tilefuzz
