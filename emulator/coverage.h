// What ran: for the search as hashes, and for people as source lines.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <string_view>

#include "emulator/report.h"

namespace tilefuzz::emu {

// Of some launches.
struct Coverage {
  std::array<uint8_t, 512> hashes{};        // One bit for each source line that ran.
  std::map<std::string, int64_t> launches;  // By the kernel's name.
  // Whether each line with code ran, by its file. Loaded code tells of a line at its first launch, and when it first
  // runs.
  std::map<std::string, std::map<uint32_t, bool>> lines;
};

// Which instructions have run.
class SiteMarks {
 public:
  // For the next instruction. Empty for one with no line.
  void add_site(std::string_view line);

  void mark(uint32_t site) { has_run_[site] = 1; }
  void mark(uint32_t first, uint32_t last) { std::fill_n(&has_run_[first], last + 1 - first, 1); }

  // And clears the marks.
  void add_to(Coverage& coverage, const std::function<std::vector<SourceLine>(uint32_t site)>& lines_at);

 private:
  enum class Told : uint8_t { nothing, has_code, ran };

  std::vector<uint32_t> hashes_;
  std::vector<uint8_t> has_run_;
  std::vector<Told> told_;
};

}  // namespace tilefuzz::emu
