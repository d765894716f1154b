// One of CUTLASS's GEMMs, called as its users call it.
#include <vector>

#include "kernel.cuh"

namespace gemm_config {

constexpr int kMostGroups = 32;

struct Call {
  void *a, *b, *c, *d, *a_scale, *b_scale, *a_zero, *bias;
  int64_t m, n, k, batch;
  int64_t strides[4][3];  // Of A, B, C and D: along M or N, along K or N, and between matrices.
  int64_t splits, decomposition, deterministic, raster, swizzle, scale_k, host_shapes;
  double alpha, beta;
  int64_t group_count;
  struct Group {
    int64_t rows;
    int64_t a, b, c, d, a_scale, b_scale;  // Bytes from the start of each.
  } groups[kMostGroups];
};

// What a grouped GEMM's arguments point to.
struct Arrays {
  std::vector<cute::Shape<int, int, int>> host_shapes;
  std::vector<void*> on_device;
  bool has_failed = false;

  ~Arrays() {
    for (void* each : on_device) cudaFree(each);
  }
};

// A stride of 1 is part of the type, and has nothing to set.
template <class Stride>
void set_stride(Stride& stride, const int64_t (&given)[3]) {
  if constexpr (!cute::is_static_v<cute::tuple_element_t<0, Stride>>) cute::get<0>(stride) = given[0];
  if constexpr (!cute::is_static_v<cute::tuple_element_t<1, Stride>>) cute::get<1>(stride) = given[1];
  if constexpr (!cute::is_static_v<cute::tuple_element_t<2, Stride>>) cute::get<2>(stride) = given[2];
}

template <class To, class From>
void set(To& field, From value) {
  field = static_cast<To>(value);
}

#if GROUPED

// Points `field` at a device array with an entry for each group, which `fill` writes.
template <class Entry, class Fill>
void set_array(Entry*& field, const Call& call, Arrays& arrays, const Fill& fill) {
  std::vector<std::remove_const_t<Entry>> entries(call.group_count);
  for (int i = 0; i < call.group_count; ++i) fill(entries[i], call.groups[i]);
  const size_t bytes = entries.size() * sizeof(Entry);
  void*& array = arrays.on_device.emplace_back();
  arrays.has_failed |= cudaMalloc(&array, bytes) != cudaSuccess ||
                       cudaMemcpy(array, entries.data(), bytes, cudaMemcpyHostToDevice) != cudaSuccess;
  set(field, array);
}

void set_operands(Gemm::Arguments& arguments, const Call& call, Arrays& arrays) {
  using Group = Call::Group;
  const auto set_pointers = [&](auto& field, void* first, int64_t Group::* offset) {
    if (first == nullptr) return;
    set_array(field, call, arrays, [&](auto& pointer, const Group& group) {
      set(pointer, static_cast<void*>(static_cast<char*>(first) + group.*offset));
    });
  };
  const auto set_strides = [&](auto& field, int operand) {
    set_array(field, call, arrays, [&](auto& stride, const Group&) { set_stride(stride, call.strides[operand]); });
  };
  const auto shape_of = [&](const Group& group) { return cute::make_shape(int(group.rows), int(call.n), int(call.k)); };

  arguments.mode = cutlass::gemm::GemmUniversalMode::kGrouped;
  auto& shapes = arguments.problem_shape;
  shapes.num_groups = call.group_count;
  set_array(shapes.problem_shapes, call, arrays,
            [&](auto& shape, const Group& group) { shape = arrays.host_shapes.emplace_back(shape_of(group)); });
  if (call.host_shapes) shapes.host_problem_shapes = arrays.host_shapes.data();

  auto& mainloop = arguments.mainloop;
  set_pointers(mainloop.ptr_A, call.a, &Group::a);
  set_pointers(mainloop.ptr_B, call.b, &Group::b);
  set_strides(mainloop.dA, 0);
  set_strides(mainloop.dB, 1);
#if defined(BLOCKWISE) || defined(BLOCK_SCALED)
  set_pointers(mainloop.ptr_SFA, call.a_scale, &Group::a_scale);
  set_pointers(mainloop.ptr_SFB, call.b_scale, &Group::b_scale);
  set_array(mainloop.layout_SFA, call, arrays, [&](auto& layout, const Group& group) {
    layout = Scales::tile_atom_to_shape_SFA(cute::append(shape_of(group), 1));
  });
  set_array(mainloop.layout_SFB, call, arrays, [&](auto& layout, const Group& group) {
    layout = Scales::tile_atom_to_shape_SFB(cute::append(shape_of(group), 1));
  });
#endif

  auto& epilogue = arguments.epilogue;
  set_pointers(epilogue.ptr_C, call.c, &Group::c);
  set_pointers(epilogue.ptr_D, call.d, &Group::d);
  set_strides(epilogue.dC, 2);
  set_strides(epilogue.dD, 3);
}

#else

void set_operands(Gemm::Arguments& arguments, const Call& call, Arrays&) {
  arguments.mode = cutlass::gemm::GemmUniversalMode::kGemm;
  const auto shape = arguments.problem_shape = {int(call.m), int(call.n), int(call.k), int(call.batch)};
  auto& mainloop = arguments.mainloop;
  set(mainloop.ptr_A, call.a);
  set(mainloop.ptr_B, call.b);
  set_stride(mainloop.dA, call.strides[0]);
  set_stride(mainloop.dB, call.strides[1]);
#if defined(BLOCKWISE) || defined(BLOCK_SCALED)
  set(mainloop.ptr_SFA, call.a_scale);
  set(mainloop.ptr_SFB, call.b_scale);
  mainloop.layout_SFA = Scales::tile_atom_to_shape_SFA(shape);
  mainloop.layout_SFB = Scales::tile_atom_to_shape_SFB(shape);
#elif MIXED > 0
  set(mainloop.ptr_S, call.a_scale);
  set(mainloop.ptr_Z, call.a_zero);
#ifdef MIXED_SCALE_K
  mainloop.layout_S = Scales::tile_atom_to_shape_scale(cute::select<0, 2, 3>(shape));
#else
  set_stride(mainloop.dS, {1, call.m, 0});
  set(mainloop.group_size, call.scale_k);
#endif
#endif

  auto& epilogue = arguments.epilogue;
  set(epilogue.ptr_C, call.c);
  set(epilogue.ptr_D, call.d);
  set_stride(epilogue.dC, call.strides[2]);
  set_stride(epilogue.dD, call.strides[3]);
}

#endif

Gemm::Arguments make_arguments(const Call& call, Arrays& arrays) {
  Gemm::Arguments arguments{};
  set_operands(arguments, call, arrays);
  set(arguments.epilogue.thread.alpha, call.alpha);
  set(arguments.epilogue.thread.beta, call.beta);
#if BIAS != 0
  set(arguments.epilogue.thread.bias_ptr, call.bias);
#endif

  set(arguments.scheduler.raster_order, call.raster);
  set(arguments.scheduler.max_swizzle_size, call.swizzle);
#if STREAM_K
  set(arguments.scheduler.splits, call.splits);
  set(arguments.scheduler.decomposition_mode, call.decomposition);
  set(arguments.scheduler.reduction_mode, call.deterministic == 0);
#endif
  arguments.hw_info.sm_count = cutlass::KernelHardwareInfo::query_device_multiprocessor_count(0);
  return arguments;
}

}  // namespace gemm_config

extern "C" int run_gemm(const void* call, const char** message) {
  using namespace gemm_config;
  constexpr int kRefused = 1, kFailed = 2;
  Arrays arrays;
  const Gemm::Arguments arguments = make_arguments(*static_cast<const Call*>(call), arrays);
  *message = "there is no room for the groups' arrays";
  if (arrays.has_failed) return kRefused;
  *message = "the kernel needs more shared memory than there is";
  if (Kernel::SharedStorageSize > MOST_SHARED_BYTES) return kRefused;
  *message = "can_implement says no";
  if (Gemm::can_implement(arguments) != cutlass::Status::kSuccess) return kRefused;

  void* workspace = nullptr;
  const size_t bytes = Gemm::get_workspace_size(arguments);
  *message = "there is no room for the workspace";
  if (bytes > 0 && cudaMalloc(&workspace, bytes) != cudaSuccess) return kRefused;
  if (bytes > 0) cudaMemset(workspace, 0xff, bytes);
  Gemm gemm;
  const cutlass::Status prepared = gemm.initialize(arguments, workspace);
  const cutlass::Status status = prepared == cutlass::Status::kSuccess ? gemm.run() : prepared;
  if (bytes > 0) cudaFree(workspace);
  cudaGetLastError();
  *message = prepared == status && status != cutlass::Status::kSuccess ? "initialize says no"
                                                                       : "can_implement says yes, and the launch fails";
  return status == cutlass::Status::kSuccess ? 0 : prepared == status ? kRefused : kFailed;
}
