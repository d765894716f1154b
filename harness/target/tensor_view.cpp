#include "harness/target/tensor_view.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/errors.h"
#include "base/text.h"

namespace tilefuzz {
namespace {

std::vector<std::string> all_names() {
  std::vector<std::string> names;
  names.reserve(kRoles);
  for (const Role role : kAllRoles) names.emplace_back(info_of(role).name);
  return names;
}

}  // namespace

bool has_tensor(const Space& space, Role role) {
  return info_of(role).key.empty() || space.is_problem_key(info_of(role).key);
}

std::string tensor_names(const Space& space) {
  std::vector<std::string_view> names;
  for (const Role role : kAllRoles) {
    if (has_tensor(space, role)) names.push_back(info_of(role).name);
  }
  return fmt::format("{}", fmt::join(names, ","));
}

Role role_named(const std::string& name) {
  for (const Role role : kAllRoles) {
    if (info_of(role).name == name) return role;
  }
  throw BadInput(fmt::format("it asks for the tensor '{}'. {}", name, suggest(name, all_names())));
}

tf_tensor describe(const TensorLayout& layout) {
  const Shape shape = layout.on_device();
  return {.bytes = layout.spread.span_of(layout.held_bytes()),
          .type = format_of(layout.type).name.data(),
          .bits = format_of(layout.type).bits,
          .matrices = shape.matrices,
          .rows = shape.rows,
          .cols = shape.cols,
          .matrix_stride = shape.matrix_stride,
          .row_stride = shape.row_stride,
          .col_stride = shape.col_stride,
          .block_rows = layout.block_rows,
          .block_k = layout.block_k};
}

ByRole<tf_tensor> describe_tensors(const Problem& problem, int64_t alignment) {
  ByRole<tf_tensor> tensors{};
  for (const Role role : kAllRoles) {
    const TensorLayout layout = layout_of(layout_of(role, problem).stored_in.value_or(role), problem);
    tensors[role] = describe(layout);
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    if (layout.present) tensors[role].data = reinterpret_cast<void*>(alignment + layout.offset_bytes);
  }
  return tensors;
}

}  // namespace tilefuzz
