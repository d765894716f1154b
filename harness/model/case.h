// A case: all that is needed to run a kernel the same way again.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "harness/model/value.h"
#include "reference/inputs/encoding.h"
#include "reference/problem/problem.h"

namespace tilefuzz {

// What lies beside each buffer: guard bytes on both sides, or an unmapped page at one end.
enum class Placement : uint8_t { guarded, page_end, page_start };
inline constexpr std::array<std::string_view, 3> kPlacementNames{"guarded", "page-end", "page-start"};

struct Case {
  std::string target;
  std::string target_folder;  // Where a user's target was. Only a hint: the case may have moved since.
  std::string arch;
  std::vector<std::string> faults;
  std::map<std::string, Value> config;
  Problem problem;
  Inputs inputs;
  Placement placement = Placement::guarded;
  uint64_t schedule_seed = 1;  // Orders the emulator's work, and draws its sm_count.
  int64_t runs = 1;            // Repeats, to catch races.

  bool operator==(const Case&) const = default;
};

}  // namespace tilefuzz
