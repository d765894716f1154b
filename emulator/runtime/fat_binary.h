// The device code that nvcc and clang put inside host code.
#pragma once

#include <string_view>

#include "emulator/runtime/device_types.h"

namespace tilefuzz {

// What a fat binary, an offload bundle, an ELF file or PTX holds for `arch`; each of them says where it ends. Of a fat
// binary only the PTX is taken. Throws emu::Stop where there is none, or it cannot be read.
Image image_at(const void* start, const std::string& arch);

// The same for a shared library, of its first source file.
Image image_in_library(std::string_view library, const std::string& arch);

}  // namespace tilefuzz
