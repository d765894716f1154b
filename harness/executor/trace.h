// A record of what a target does with one case, for reproducers and maps. It is written as it happens, one JSON
// object to a line, so that it outlives a crash.
#pragma once

#include <fstream>
#include <span>

#include "harness/device/device.h"
#include "harness/device/guarded_buffer.h"
#include "harness/space/case_file.h"

namespace tilefuzz {

class Trace {
 public:
  Trace(const std::string& path, Device& device, bool logs_stores);
  ~Trace();
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;

  void add_buffer(const GuardedBuffer& buffer, const void* address);
  void add_workspace(const void* address, uint64_t size, std::byte fill);
  void add_launch(const tf_launch& launch, const tf_launch_options& options);
  void add_text(const std::string& part, std::string_view text);
  // What to hand the target in place of a function: one that notes its calls too, if they matter.
  static void* watch(const std::string& name, void* function);

  // The lists "buffers", "launches", "tensor_maps", "texts" and "stores".
  static Json read(const fs::path& path);

 private:
  void add(const char* list, const Json& entry);

  std::ofstream file_;
  Device& device_;
  emu::StoreLog stores_{.buffer = std::string(info_of(kD).title)};
};

std::string to_hex(std::span<const std::byte> bytes);
template <class Plain>
std::string hex_of(const Plain& value) {
  return to_hex(std::as_bytes(std::span(&value, 1)));
}

}  // namespace tilefuzz
