// The commands. Each returns its exit code, or throws BadInput or CannotCheck.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tilefuzz {

enum ExitCode : uint8_t { kClean = 0, kFindings = 1, kBadInput = 2, kCannotCheck = 3 };

// As typed, so that each is checked, and its error worded, in one place.
struct RunOptions {
  std::string device = "auto";
  std::string out;
  std::string watchdog = "10s";
  std::vector<std::string> known;
  bool strict = false;
};

struct FuzzOptions {
  RunOptions run;
  std::vector<std::string> targets;
  std::string time;
  std::string cases;
  std::string seed;
  std::string jobs;
  std::string max_findings;
  std::vector<std::string> pins;
  std::vector<std::string> faults;
  std::string corpus;
  std::string shard;
  std::string max_unrunnable;
  std::string max_refused;
  std::string stuck_after = "5s";
  bool compile_only = false;
};

inline constexpr const char* kDefaultOut = "tilefuzz-out";

int list_command(bool as_json);
int fuzz_command(const FuzzOptions& given);
// `against` is a second device, or empty.
int replay_command(const std::vector<std::string>& paths, const RunOptions& options, const std::string& against);
int minimize_command(const std::string& path, const RunOptions& options);
int merge_command(const std::vector<std::string>& folders, const std::string& out);
int emulate_command(std::vector<std::string> program, const std::string& device);
int list_instructions_command(bool as_json);
int map_command(const std::string& subject, const std::string& device, const std::string& format);
int doctor_command();

}  // namespace tilefuzz
