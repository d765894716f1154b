// What a check found in a kernel that then ran on.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tilefuzz::emu {

struct SourceLine {
  std::string path;  // As the compiler was given it.
  uint32_t number = 0;

  auto operator<=>(const SourceLine&) const = default;
};

// "gemm.cu:12".
inline std::string in_brief(const SourceLine& line) {
  return line.path.substr(line.path.rfind('/') + 1) + ":" + std::to_string(line.number);
}

// Where an instruction came from.
struct Place {
  std::vector<SourceLine> lines;  // Its own, and then the calls that it was inlined through.
  std::string instruction;        // Its kernel and its opcode, where it has no lines.

  auto operator<=>(const Place&) const = default;
};

enum class Check : uint8_t {
  race,
  racing_stores,
  stray_read,
  stray_write,
  missing_fence,
  missing_syncwarp,
  allocation
};

struct Report {
  Check check = Check::race;
  bool is_hazard = false;       // It breaks a rule in a way that silicon tolerates, or that nobody has read.
  bool reaches_output = false;  // A race on what the host reads.
  std::string memory;           // A buffer's name, or such as "LDS".
  std::vector<Place> places;    // Of the one access or the two, sorted.
  int64_t offset = 0;           // Of a stray access, from the start of its buffer.
  std::string what;             // These three are of the first time.
  std::string where;
  std::string why;

  [[nodiscard]] bool is_race() const { return check != Check::stray_read && check != Check::stray_write; }
};

}  // namespace tilefuzz::emu
