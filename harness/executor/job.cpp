#include "harness/executor/job.h"

#include <fmt/format.h>

#include "base/text.h"

namespace tilefuzz {

tf_tensor TensorLayout::describe() const {
  tf_tensor tensor = shape;
  tensor.type = format_of(type).name.data();
  tensor.bits = format_of(type).bits;
  if (spread.lines == 0) return tensor;
  const auto line = static_cast<int64_t>(spread.line_bits) / tensor.bits;
  const auto gap = static_cast<int64_t>(8 * spread.gap_bytes) / tensor.bits;
  for (int64_t* stride : {&tensor.matrix_stride, &tensor.row_stride, &tensor.col_stride})
    *stride += *stride / line * gap;
  return tensor;
}

Role role_named(const std::string& name) {
  const auto* found = std::ranges::find(kRoleNames, name);
  if (found != kRoleNames.end()) return static_cast<Role>(found - kRoleNames.begin());
  throw BadInput(
      fmt::format("it asks for the tensor '{}'. {}", name, suggest(name, {kRoleNames.begin(), kRoleNames.end()})));
}

}  // namespace tilefuzz
