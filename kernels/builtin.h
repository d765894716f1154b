// The built-in targets. Each is written against tilefuzz/target.hpp alone, as a user's would be.
#pragma once

#include <tilefuzz/abi.h>

#include <array>

namespace tilefuzz::kernels {

extern const tf_target kMfma;
extern const tf_target kMma;
extern const tf_target kCublasLt;

struct Builtin {
  const char* name;
  const tf_target* target;
};
inline constexpr std::array<Builtin, 3> kBuiltins{{{"mfma", &kMfma}, {"mma", &kMma}, {"cublaslt", &kCublasLt}}};

}  // namespace tilefuzz::kernels
