// One launch of one case, as the executor is given it.
#pragma once

#include <tilefuzz/abi.h>

#include <array>
#include <memory>
#include <string_view>
#include <vector>

#include "harness/compile/builder.h"
#include "harness/device/device.h"
#include "harness/model/case.h"
#include "harness/model/result.h"
#include "reference/problem/spread.h"

namespace tilefuzz {

enum Role : uint8_t { kA, kB, kC, kD, kAScale, kBScale, kDScale, kBias, kGroups, kRoles };
inline constexpr std::array<std::string_view, kRoles> kRoleNames{"a",       "b",       "c",    "d",     "a_scale",
                                                                 "b_scale", "d_scale", "bias", "groups"};

struct TensorLayout {
  bool present = false;
  Type type = Type::f32;
  uint64_t offset_bytes = 0;
  tf_tensor shape{};  // Of the bytes that the host holds, without its pointers or its type.
  Spread spread;

  // As it lies on the device.
  [[nodiscard]] tf_tensor describe() const;
};

// Throws BadInput.
Role role_named(const std::string& name);

struct PackedTensor {
  TensorLayout layout;
  std::vector<std::byte> bytes;
};

struct JobOptions {
  Placement placement;
  Schedule schedule;
  bool c_is_d;
  bool zero_workspace;
  // A file for a Trace, if it is named. The job then launches no kernel, unless it is to log the stores to D.
  std::array<char, 512> trace_path{};
  bool logs_stores = false;
};

struct Job {
  std::string point;  // Packed.
  std::shared_ptr<const Built> code;
  std::array<PackedTensor, kRoles> tensors;
  JobOptions options;
};

struct Outcome {
  Result result;  // Passed, where the job ran to its end and is still to be judged.
  std::vector<std::byte> d;
};

}  // namespace tilefuzz
