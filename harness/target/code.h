// Device code: as a target gives it, and as a device takes it.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace tilefuzz {

struct Code {
  std::string name;  // Its extension says what `bytes` are.
  std::string bytes;
  std::map<std::string, std::string> headers;
  std::vector<std::string> include_paths;
  std::vector<std::string> flags;
  std::string instruction;
  std::map<std::string, std::string> modules;  // More images, ready to load, by name.
  std::map<std::string, std::string> ptx;      // What the cubins among them were assembled from.
  std::map<std::string, std::string> notes;
};

struct Image {
  std::string code;  // A code object, a cubin or PTX.
  std::string ptx;   // What a cubin was assembled from, where that is known.
};

// By the module's name. The main one has none.
using Binary = std::map<std::string, Image>;

// Applies a seeded fault's patch, whose old lines must stand exactly once in the source and headers. Throws BadInput.
void apply_fault(Code& code, const std::string& name, const std::string& patch);

}  // namespace tilefuzz
