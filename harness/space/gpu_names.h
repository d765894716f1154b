// A GPU's row, as expressions read it: gpu.lanes, gpu.wgmma.
#pragma once

#include <map>
#include <string>

#include "base/gpus.h"
#include "harness/model/value.h"

namespace tilefuzz {

std::map<std::string, Value> gpu_names(const Gpu& gpu);

}  // namespace tilefuzz
