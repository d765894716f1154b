// NVIDIA's cuBLASLt, as a library target.
#pragma once

#include <tilefuzz/target.hpp>

namespace tilefuzz::kernels {

void declare_cublaslt(Declare& t);

}  // namespace tilefuzz::kernels
