// Which source lines and kernels a campaign ran, and how that grew.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace tilefuzz {

class JsonField;

struct SourceFile {
  std::string path;               // Absolute, or else the name that the target or the compiler gave it.
  std::string hash;               // Of its text. Empty where that was not found.
  std::map<int64_t, bool> lines;  // Whether each line with code ran.

  // From the output folder. Empty where its text was not found.
  [[nodiscard]] std::string copy_path() const;
  [[nodiscard]] int64_t count_lines(bool that_ran) const;

  bool operator==(const SourceFile&) const = default;
};

// How much had been reached by some time.
struct Milestone {
  double seconds = 0;
  int64_t configs = 0;
  int64_t edge_cases = 0;
  int64_t lines = 0;
  int64_t kernels = 0;

  bool operator==(const Milestone&) const = default;
};

struct Coverage {
  std::vector<SourceFile> files;           // Only the emulator fills it.
  std::map<std::string, int64_t> kernels;  // The launches of each.
  std::vector<Milestone> growth;

  void add(const SourceFile& file);
  // All but its growth.
  void add(const Coverage& more);
  // It is kept if it has more than the last. Those that are close in time are thinned out.
  void add(const Milestone& now);

  [[nodiscard]] int64_t count_lines(bool that_ran) const;

  bool operator==(const Coverage&) const = default;
};

void transfer(const JsonField& field, Coverage& coverage);

}  // namespace tilefuzz
