// Source lines, from DWARF's .debug_line (versions 2 to 5; DWARF 5, section 6.2).
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>
#include "emulator/report.h"

namespace tilefuzz::emu {

class LineTable {
 public:
  LineTable() = default;
  LineTable(std::string_view debug_line, std::string_view debug_line_str);

  [[nodiscard]] std::optional<SourceLine> line_at(uint64_t address) const;
  // "file:line", or empty where the address has none.
  [[nodiscard]] std::string find(uint64_t address) const;

  struct Row {
    uint64_t address;
    uint64_t file;
    uint64_t line;  // Zero for code of no line, and past the end of a sequence.
  };

 private:
  std::vector<std::string> files_;
  std::vector<Row> rows_;
};

}  // namespace tilefuzz::emu
