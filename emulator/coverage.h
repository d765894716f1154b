// What ran: for the search as hashes, and for people as source lines.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <span>
#include <string_view>
#include <unordered_map>

#include "emulator/report.h"

namespace tilefuzz::emu {

// Of some launches.
struct Coverage {
  // Hashes that other configs of the same source share: of each instruction that ran, by its line and its opcode; of
  // each edge that skipped code; and of each launch. Some may come twice.
  std::vector<uint32_t> features;
  bool ran_new_code = false;                // Some of it had not been launched before.
  std::map<std::string, int64_t> launches;  // By the kernel's name.
  // Whether each line with code ran, by its file. Loaded code tells of a line at its first launch, and when it first
  // runs.
  std::map<std::string, std::map<uint32_t, bool>> lines;

  void add_launch(const std::string& kernel, std::span<const uint32_t, 3> grid, std::span<const uint32_t, 3> block);
};

// Which instructions have run.
class SiteMarks {
 public:
  // For the next instruction. `line` is empty for one with none.
  void add_site(std::string_view line, std::span<const std::string_view> opcode);

  void mark(uint32_t site) { has_run_[site] = 1; }
  void mark(uint32_t first, uint32_t last) { std::fill_n(&has_run_[first], last + 1 - first, 1); }

  // And clears the marks.
  void add_to(Coverage& coverage, const std::function<std::vector<SourceLine>(uint32_t site)>& lines_at);

 private:
  enum class Told : uint8_t { nothing, has_code, ran };

  void add_features(std::vector<uint32_t>& features) const;

  std::vector<uint32_t> hashes_;                   // Each once.
  std::unordered_map<uint32_t, uint32_t> places_;  // In hashes_.
  std::vector<uint32_t> place_of_site_;
  bool was_launched_ = false;
  std::vector<uint8_t> has_run_;
  std::vector<Told> told_;
};

}  // namespace tilefuzz::emu
