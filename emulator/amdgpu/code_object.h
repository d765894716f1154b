// An AMDGPU code object: an ELF file with a descriptor and metadata for each kernel (LLVM's AMDGPUUsage guide).
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "emulator/amdgpu/line_table.h"

namespace tilefuzz::emu {

struct KernelDescriptor {
  uint32_t lds_bytes;
  uint32_t scratch_bytes;  // For each lane.
  uint32_t argument_bytes;
  uint32_t reserved0;
  int64_t entry_offset;  // From the descriptor.
  std::array<uint32_t, 5> reserved1;
  uint32_t rsrc3;
  uint32_t rsrc1;
  uint32_t rsrc2;
  uint16_t properties;
  uint16_t preload;
  uint32_t reserved2;
};
static_assert(sizeof(KernelDescriptor) == 64);

struct KernelArgument {
  std::string kind;  // The metadata's value_kind; those that the runtime fills start with "hidden_".
  uint32_t offset;
  uint32_t size;
  bool is_padding;  // By its name, in kernels that are written in assembly. A caller may leave it off the end.
};

struct Kernel {
  KernelDescriptor descriptor;
  uint64_t entry;
  uint32_t max_threads;
  std::vector<KernelArgument> arguments;

  // Firmware that preloads arguments skips the bytes that would else load them.
  [[nodiscard]] uint64_t skipped_bytes() const { return (descriptor.preload & 0x7f) != 0 ? 256 : 0; }
};

// Addresses are the file's own virtual addresses.
struct CodeObject {
  // Throws DamagedCode.
  explicit CodeObject(std::string_view file);

  std::string arch;
  std::string image;  // The loadable segments.
  uint64_t text_address = 0;
  uint64_t text_size = 0;
  std::map<std::string, Kernel> kernels;
  LineTable lines;
};

}  // namespace tilefuzz::emu
