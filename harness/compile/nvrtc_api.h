// The part of NVRTC that is used. tests/abi checks it against nvrtc.h.
#pragma once

#include <cstddef>

// X(name, parameters...). Each returns an nvrtcResult, which is 0 on success.
#define TILEFUZZ_NVRTC_FUNCTIONS(X)                                                                    \
  X(nvrtcVersion, int*, int*)                                                                          \
  X(nvrtcCreateProgram, void**, const char*, const char*, int, const char* const*, const char* const*) \
  X(nvrtcCompileProgram, void*, int, const char* const*)                                               \
  X(nvrtcGetProgramLogSize, void*, size_t*)                                                            \
  X(nvrtcGetProgramLog, void*, char*)                                                                  \
  X(nvrtcGetPTXSize, void*, size_t*)                                                                   \
  X(nvrtcGetPTX, void*, char*)                                                                         \
  X(nvrtcGetCUBINSize, void*, size_t*)                                                                 \
  X(nvrtcGetCUBIN, void*, char*)
