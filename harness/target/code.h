// Device code: as a target gives it, and as a device takes it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include <set>
#include "emulator/runtime/device_types.h"

namespace tilefuzz {

struct Code {
  std::string name;  // Its extension says what `bytes` are.
  std::string bytes;
  std::map<std::string, std::string> units;  // More source files of host code, each compiled apart.
  std::map<std::string, std::string> headers;
  std::vector<std::string> include_paths;
  std::vector<std::string> flags;
  std::string instruction;
  std::map<std::string, std::string> modules;  // More images, ready to load, by name.
  std::map<std::string, std::string> ptx;      // What the cubins among them were assembled from.
  std::map<std::string, std::string> notes;
  std::string includes_hash;          // Stands for the included files in the cache's key, where the target gives one.
  std::vector<std::string> refusals;  // A compile whose first error holds one of these is a refusal.
  bool has_host_code = false;
  bool is_unit = false;             // It is compiled to an object file.
  std::set<std::string> keys_read;  // By this build, and by the earlier ones of its host.
};

// By the module's name. The main one has none.
using Binary = std::map<std::string, Image>;

// The shared library of a target with host code. The main module is then the device code inside it.
inline constexpr const char* kHostModule = "/host";
// Where that library holds several configs: what the names of this one end with.
inline constexpr const char* kSuffixModule = "/suffix";
// Then comes the config's number.
inline constexpr std::string_view kSuffixStart = "_tilefuzz_config_";

// Applies a seeded fault's patch, whose old lines must stand exactly once in the source and headers. Throws BadInput.
void apply_fault(Code& code, const std::string& name, const std::string& patch);

}  // namespace tilefuzz
