// The built-in targets. Each is written against tilefuzz/target.hpp alone, as a user's would be.
#pragma once

#include <tilefuzz/abi.h>

#include <array>

namespace tilefuzz::kernels {

extern const tf_target kMfma;
extern const tf_target kWmma;
extern const tf_target kWmmaMmq;
extern const tf_target kMma;
extern const tf_target kWgmma;
extern const tf_target kTcgen05;
extern const tf_target kMoe;
extern const tf_target kCublasLt;

struct Builtin {
  const char* name;
  const tf_target* target;     // Null for one in Python, which is its folder's target.py.
  bool wraps_kernels = false;  // It calls a library whose kernels the emulator can run.
};
inline constexpr std::array<Builtin, 19> kBuiltins{{{"mfma", &kMfma},
                                                    {"wmma", &kWmma},
                                                    {"wmma-mmq", &kWmmaMmq},
                                                    {"mma", &kMma},
                                                    {"wgmma", &kWgmma},
                                                    {"tcgen05", &kTcgen05},
                                                    {"moe", &kMoe},
                                                    {"cublaslt", &kCublasLt},
                                                    {"triton", nullptr},
                                                    {"torch", nullptr},
                                                    {"cutlass", nullptr},
                                                    {"ck", nullptr},
                                                    {"ggml", nullptr},
                                                    {"vllm", nullptr, true},
                                                    {"aiter", nullptr, true},
                                                    {"aiter-asm", nullptr},
                                                    {"jax", nullptr},
                                                    {"flydsl", nullptr},
                                                    {"tilelang", nullptr, true}}};

}  // namespace tilefuzz::kernels
