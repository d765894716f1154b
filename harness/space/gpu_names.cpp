#include "harness/space/gpu_names.h"

namespace tilefuzz {

std::map<std::string, Value> gpu_names(const Gpu& gpu) {
  std::map<std::string, Value> names{{"gpu.vendor", std::string(name_of(gpu.vendor))},
                                     {"gpu.family", std::string(gpu.family.empty() ? "none" : gpu.family)},
                                     {"gpu.lanes", int64_t{gpu.lanes}},
                                     {"gpu.shared_bytes", int64_t{gpu.shared_bytes}},
                                     {"gpu.static_shared_bytes", int64_t{gpu.static_shared_bytes}},
                                     {"gpu.tensor_memory_columns", int64_t{gpu.tensor_memory_columns}},
                                     {"gpu.fp8", std::string(name_of(gpu.fp8))},
                                     {"gpu.fp8_sum_bits", int64_t{gpu.fp8_sum_bits}}};
  for (int index = 0; index < static_cast<int>(Feature::count); ++index) {
    const auto feature = static_cast<Feature>(index);
    names.emplace("gpu." + std::string(name_of(feature)), int64_t{gpu.has(feature)});
  }
  return names;
}

}  // namespace tilefuzz
