// Calls cublasLtMatmul. The library is column-major, so a row-major D is computed as its transpose, with A and B
// changing places, unless the config asks for CUBLASLT_ORDER_ROW.
#include <algorithm>
#include <bit>
#include <map>
#include <sstream>

#include "kernels/builtin.h"
#include "kernels/cublaslt/api.h"
#include "kernels/cublaslt/cublaslt.h"

namespace tilefuzz::kernels {
namespace {

struct Library {
  explicit Library(const Run& r) {
#define TILEFUZZ_BIND(name, result, ...) \
  name = r.symbol<result(__VA_ARGS__)>(#name);  // NOLINT(bugprone-macro-parentheses)
    TILEFUZZ_CUBLASLT_FUNCTIONS(TILEFUZZ_BIND)
#undef TILEFUZZ_BIND
    r.prepare([&] { check(r, cublasLtCreate(&handle), "cublasLtCreate"); });
  }

  void check(const Run& r, int status, const char* call) const {
    if (status == 0) return;
    const std::string message = std::string(call) + " returned " + cublasLtGetStatusName(status);
    for (const int declined : {lt::kNotSupported, lt::kInvalidValue, lt::kArchMismatch, lt::kAllocFailed}) {
      if (status == declined) r.refuse(message);
    }
    r.fail(message);
  }

#define TILEFUZZ_MEMBER(name, result, ...) result (*name)(__VA_ARGS__) = nullptr;  // NOLINT(bugprone-macro-parentheses)
  TILEFUZZ_CUBLASLT_FUNCTIONS(TILEFUZZ_MEMBER)
#undef TILEFUZZ_MEMBER
  void* handle = nullptr;
};

// Adds a line to the reproducer, where one is being made. `at` finds a recorded address there.
template <class... Parts>
void write_call(const Run& r, const Parts&... parts) {
  if (!r.holds("reproducing")) return;
  std::ostringstream line;
  (line << ... << parts) << '\n';
  r.reproduce("call", line.str());
}

std::string pointer_text(const void* pointer) {
  return "at(" + std::to_string(reinterpret_cast<uintptr_t>(pointer)) + ")";
}

// One of the library's descriptors. `kind` is as in cublasLtMatmulDescCreate, and `name` is its name in a reproducer.
class Object {
 public:
  using Setter = int (*)(void*, int, const void*, size_t);
  Object(const Run& r, const Library& library, const char* kind, const char* name, Setter setter, int (*destroy)(void*))
      : r_(r), library_(library), kind_(kind), name_(name), setter_(setter), destroy_(destroy) {}
  ~Object() {
    if (handle != nullptr) destroy_(handle);
  }
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;

  template <class T>
  void set(int attribute, T value) const {
    if constexpr (std::is_pointer_v<T>) {
      write_call(r_, "SET(", kind_, ", ", name_, ", ", attribute, ", void*, ", pointer_text(value), ");");
    } else {
      write_call(r_, "SET(", kind_, ", ", name_, ", ", attribute, ", int", 8 * sizeof(T), "_t, ",
                 static_cast<int64_t>(value), ");");
    }
    library_.check(r_, setter_(handle, attribute, static_cast<const void*>(&value), sizeof(T)), "setting an attribute");
  }

  void* handle = nullptr;

 private:
  const Run& r_;
  const Library& library_;
  const char* kind_;
  const char* name_;
  Setter setter_;
  int (*destroy_)(void*);
};

int data_type(const std::string& name) {
  static const std::map<std::string, int> kTypes{{"f32", lt::kF32},   {"f16", lt::kF16},  {"bf16", lt::kBf16},
                                                 {"i8", lt::kI8},     {"i32", lt::kI32},  {"e4m3", lt::kE4m3},
                                                 {"e5m2", lt::kE5m2}, {"e2m1", lt::kE2m1}};
  return kTypes.at(name);
}

// A matrix as it lies in memory: `inner` contiguous elements in each of `outer` lines.
struct Matrix {
  Matrix(const Run& r, const std::string& name) : tensor(r.tensor(name)), by_rows(r.holds(name + "_layout == row")) {}

  [[nodiscard]] int64_t inner() const { return by_rows ? tensor.cols : tensor.rows; }
  [[nodiscard]] int64_t outer() const { return by_rows ? tensor.rows : tensor.cols; }
  [[nodiscard]] uint32_t alignment() const {
    return 1U << std::countr_zero(reinterpret_cast<uintptr_t>(tensor.data) | 256);
  }

  Tensor tensor;
  bool by_rows;
};

struct Layout : Object {
  Layout(const Run& r, const Library& library, const char* name, const Matrix& x, bool order_row)
      : Object(r, library, "MatrixLayout", name, library.cublasLtMatrixLayoutSetAttribute,
               library.cublasLtMatrixLayoutDestroy) {
    const int64_t leading = x.by_rows ? x.tensor.row_stride : x.tensor.col_stride;
    write_call(r, "CREATE(MatrixLayout, ", name, ", cudaDataType(", data_type(x.tensor.type), "), ",
               order_row ? x.outer() : x.inner(), ", ", order_row ? x.inner() : x.outer(), ", ", leading, ");");
    library.check(
        r,
        library.cublasLtMatrixLayoutCreate(&handle, data_type(x.tensor.type), order_row ? x.outer() : x.inner(),
                                           order_row ? x.inner() : x.outer(), leading),
        "cublasLtMatrixLayoutCreate");
    if (order_row) set(lt::kOrder, lt::kRowOrder);
    if (x.tensor.matrices == 1) return;
    set(lt::kBatchCount, static_cast<int32_t>(x.tensor.matrices));
    set(lt::kBatchStride, x.tensor.matrix_stride);
  }
};

// `index` gives each scale's place among `count`; the rest are zero, as the manual asks.
template <class Index>
void* repack(const Run& r, const std::string& name, int64_t count, const Index& index) {
  const Tensor scales = r.tensor(name);
  const int64_t size = scales.bits / 8;
  std::vector<char> bytes(count * size);
  for (int64_t row = 0; row < scales.rows; ++row) {
    for (int64_t col = 0; col < scales.cols; ++col) {
      std::memcpy(&bytes[index(row, col) * size],
                  static_cast<const char*>(scales.host) + (row * scales.row_stride + col) * size, size);
    }
  }
  return r.upload("the repacked " + name, bytes);
}

// The manual's "Scaling factors layouts" and "1D Block Scaling Factors Layout".
void set_scales(const Run& r, const Object& matmul, const std::string& name, int pointer_attribute,
                int mode_attribute) {
  const Tensor scales = r.tensor(name);
  if (scales.data == nullptr) return;
  const std::string granularity = r.text(name);
  const int64_t rows = scales.rows;
  const int64_t cols = (scales.cols + 3) / 4 * 4;
  void* data = scales.data;
  if (granularity == "row") {
    matmul.set(mode_attribute, lt::kScaleRow);
  } else if (granularity == "1x128") {
    matmul.set(mode_attribute, lt::kScale1x128);
    data = repack(r, name, rows * scales.cols, [&](int64_t row, int64_t col) { return col * rows + row; });
  } else if (granularity == "128x128") {
    matmul.set(mode_attribute, lt::kScale128x128);
    data = repack(r, name, rows * cols, [&](int64_t row, int64_t col) { return row * cols + col; });
  } else if (granularity != "tensor") {
    matmul.set(mode_attribute, granularity == "1x32" ? lt::kScale1x32 : lt::kScale1x16);
    data = repack(r, name, (rows + 127) / 128 * 128 * cols, [&](int64_t row, int64_t col) {
      return (row / 128 * cols + col / 4 * 4) * 128 + row % 32 * 16 + row % 128 / 32 * 4 + col % 4;
    });
  }
  matmul.set(pointer_attribute, data);
}

// Alpha or beta, in the scale type. The declared values are all exact in f16.
std::vector<uint32_t> scalar(const Run& r, const char* key, int scale_type) {
  const auto value = static_cast<float>(r.real(key));
  if (scale_type == lt::kI32) return {static_cast<uint32_t>(static_cast<int32_t>(value))};
  return {scale_type == lt::kF16 ? std::bit_cast<uint16_t>(static_cast<_Float16>(value))
                                 : std::bit_cast<uint32_t>(value)};
}

int compute_type(const Run& r) {
  if (r.holds("is_integer(d_type)")) return lt::kComputeI32;
  if (r.holds("sums_in_f16")) return lt::kComputeF16;
  return r.holds("compute == fast and a_type == f32") ? lt::kComputeTf32 : lt::kComputeF32;
}

void set_options(const Run& r, const Object& matmul, bool swapped) {
  set_scales(r, matmul, swapped ? "b_scale" : "a_scale", lt::kAScalePointer, lt::kAScaleMode);
  set_scales(r, matmul, swapped ? "a_scale" : "b_scale", lt::kBScalePointer, lt::kBScaleMode);
  if (r.holds("d_scale == tensor")) matmul.set(lt::kDScalePointer, r.data("d_scale"));
  if (r.holds("compute == fast and is_fp8 and block_k(a_scale) == 0")) matmul.set(lt::kFastAccumulation, int8_t{1});
  if (r.holds("pointer_mode == device")) matmul.set(lt::kPointerMode, lt::kOnDevice);
  if (r.holds("bias == none")) return;
  matmul.set(lt::kEpilogue, lt::kBiasEpilogue);
  matmul.set(lt::kBiasPointer, r.data("bias"));
  if (r.holds("is_narrow")) matmul.set(lt::kBiasType, data_type(r.text("bias_type")));
}

// With no C, the library still wants one described: like D, in C's type.
Matrix find_c(const Run& r, const Matrix& d) {
  if (r.holds("c != none")) return {r, "c"};
  Matrix c = d;
  c.tensor.type = r.tensor("c").type;
  if (r.holds("c_type != d_type")) c.tensor.data = nullptr;
  return c;
}

void start_reproducer(const Run& r) {
  r.reproduce("flags", " -lcublasLt");
  r.reproduce("head", "// cuBLASLt " + std::to_string(r.symbol<size_t()>("cublasLtGetVersion")()) + R"( was seen.
#include <cublasLt.h>

template <class Handle, class Attribute, class T>
int set_attribute(cublasStatus_t (*set)(Handle, Attribute, const void*, size_t), Handle handle, int attribute, T value) {
  return set(handle, Attribute(attribute), &value, sizeof(value));
}
#define CREATE(kind, name, ...) cublasLt##kind##_t name; CHECK(cublasLt##kind##Create(&name, ##__VA_ARGS__))
#define SET(kind, name, attribute, type, value) CHECK(set_attribute(cublasLt##kind##SetAttribute, name, attribute, (type)value))
)");
  write_call(r, "cublasLtHandle_t lt;\nCHECK(cublasLtCreate(&lt));");
}

void run(Run& r) {
  static const Library kLibrary(r);
  const Library& lib = kLibrary;
  const Matrix d(r, "d");
  const Matrix c = find_c(r, d);
  const bool order_row = d.by_rows && r.holds("row_major == order_row");
  const bool swapped = d.by_rows && !order_row;
  const Matrix a(r, swapped ? "b" : "a");
  const Matrix b(r, swapped ? "a" : "b");

  const int compute = compute_type(r);
  const int scale_type = data_type(r.text("d_type == i32 ? i32 : sums_in_f16 ? f16 : f32"));
  if (r.holds("reproducing")) start_reproducer(r);
  write_call(r, "CREATE(MatmulDesc, matmul, cublasComputeType_t(", compute, "), cudaDataType(", scale_type, "));");
  Object matmul(r, lib, "MatmulDesc", "matmul", lib.cublasLtMatmulDescSetAttribute, lib.cublasLtMatmulDescDestroy);
  lib.check(r, lib.cublasLtMatmulDescCreate(&matmul.handle, compute, scale_type), "cublasLtMatmulDescCreate");
  // Every matrix is described in D's order, and is transposed where it lies the other way.
  if (a.by_rows != d.by_rows) matmul.set(lt::kTransposeA, lt::kTransposed);
  if (b.by_rows != d.by_rows) matmul.set(lt::kTransposeB, lt::kTransposed);
  set_options(r, matmul, swapped);
  const Layout a_layout(r, lib, "a", a, order_row);
  const Layout b_layout(r, lib, "b", b, order_row);
  const Layout c_layout(r, lib, "c", c, order_row);
  const Layout d_layout(r, lib, "d", d, order_row);

  const auto workspace_bytes = static_cast<size_t>(r.integer("workspace"));
  write_call(r, "CREATE(MatmulPreference, preference);");
  Object preference(r, lib, "MatmulPreference", "preference", lib.cublasLtMatmulPreferenceSetAttribute,
                    lib.cublasLtMatmulPreferenceDestroy);
  lib.check(r, lib.cublasLtMatmulPreferenceCreate(&preference.handle), "cublasLtMatmulPreferenceCreate");
  preference.set(lt::kMaxWorkspace, workspace_bytes);
  preference.set(lt::kAlignmentA, a.alignment());
  preference.set(lt::kAlignmentB, b.alignment());
  preference.set(lt::kAlignmentC, c.alignment());
  preference.set(lt::kAlignmentD, d.alignment());
  if (r.holds("reduction == compute_type or bits(d_type) == 8"))
    preference.set(lt::kReductionMask, lt::kReduceInComputeType);

  std::array<lt::Heuristic, 8> answers{};
  const auto wanted = static_cast<int>(r.integer("algorithm")) + 1;
  int count = 0;
  lib.check(
      r,
      lib.cublasLtMatmulAlgoGetHeuristic(lib.handle, matmul.handle, a_layout.handle, b_layout.handle, c_layout.handle,
                                         d_layout.handle, preference.handle, wanted, answers.data(), &count),
      "cublasLtMatmulAlgoGetHeuristic");
  if (count == 0) r.refuse("the heuristic offers no algorithm");
  const lt::Heuristic& chosen = answers.at(r.integer("algorithm") % count);
  lib.check(r, chosen.status, "the heuristic's answer");

  const std::vector<uint32_t> alpha = scalar(r, "alpha", scale_type);
  const std::vector<uint32_t> beta = scalar(r, "beta", scale_type);
  const bool on_device = r.holds("pointer_mode == device");
  const void* alpha_at = on_device ? r.upload("alpha", alpha) : alpha.data();
  const void* beta_at = on_device ? r.upload("beta", beta) : beta.data();
  void* workspace = workspace_bytes > 0 ? r.workspace(static_cast<int64_t>(workspace_bytes)) : nullptr;
  write_call(r, "cublasLtMatmulHeuristicResult_t answers[8];\nint count = 0;\nconst unsigned alpha = ", alpha[0],
             ", beta = ", beta[0], ";\n", "CHECK(cublasLtMatmulAlgoGetHeuristic(lt, matmul, a, b, c, d, preference, ",
             wanted,
             ", answers, "
             "&count));\nCHECK(count == 0);\n",
             "CHECK(cublasLtMatmul(lt, matmul, ", on_device ? pointer_text(alpha_at) : "&alpha", ", ",
             pointer_text(a.tensor.data), ", a, ", pointer_text(b.tensor.data), ", b, ",
             on_device ? pointer_text(beta_at) : "&beta", ",\n    ", pointer_text(c.tensor.data), ", c, ",
             pointer_text(d.tensor.data), ", d, &answers[", r.integer("algorithm"), " % count].algo, ",
             pointer_text(workspace), ", ", workspace_bytes, ", 0));");
  lib.check(r,
            lib.cublasLtMatmul(lib.handle, matmul.handle, alpha_at, a.tensor.data, a_layout.handle, b.tensor.data,
                               b_layout.handle, beta_at, c.tensor.data, c_layout.handle, d.tensor.data, d_layout.handle,
                               chosen.algorithm.data(), workspace, workspace_bytes, r.stream()),
            "cublasLtMatmul");
}

}  // namespace

const tf_target kCublasLt = make_target<declare_cublaslt, run>();

}  // namespace tilefuzz::kernels
