// Device code that is ready to launch: an AMDGPU code object, or PTX.
#pragma once

#include <algorithm>
#include <span>
#include <string_view>
#include <vector>

#include "base/random.h"

#include "emulator/scheduler.h"

namespace tilefuzz::emu {

class GlobalRaces;

struct KernelLimits {
  uint64_t static_shared_bytes;
  uint64_t local_bytes;  // For each thread.
  int most_threads;
};

class Executable {
 public:
  virtual ~Executable() = default;

  // Runs a kernel to its end. Throws Stop.
  virtual void launch(const Launch& launch, GlobalRaces& global) = 0;

  // The offset and size of each of a kernel's own parameters. Throws Stop.
  virtual std::vector<std::pair<uint64_t, uint64_t>> parameters(const std::string& kernel) = 0;

  // Throws Stop.
  virtual KernelLimits limits(const std::string& kernel) = 0;

  // Sets one bit, by a hash, for each source line that ran since the last call.
  virtual void take_coverage(std::span<uint8_t> bitmap) = 0;
};

// Which instructions have run.
class Coverage {
 public:
  // For the next instruction. Empty for one with no line.
  void add_site(std::string_view line) {
    uint64_t hash = 0;
    for (const char c : line) hash = Random::mix(hash + static_cast<uint8_t>(c));
    hashes_.push_back(static_cast<uint32_t>(hash));
    has_run_.push_back(0);
  }

  void mark(uint32_t site) { has_run_[site] = 1; }
  void mark(uint32_t first, uint32_t last) { std::fill_n(&has_run_[first], last + 1 - first, 1); }

  void take(std::span<uint8_t> bitmap) {
    for (size_t i = 0; i < hashes_.size(); ++i) {
      if (has_run_[i] != 0 && hashes_[i] != 0) bitmap[hashes_[i] / 8 % bitmap.size()] |= 1U << hashes_[i] % 8;
    }
    std::ranges::fill(has_run_, 0);
  }

 private:
  std::vector<uint32_t> hashes_;
  std::vector<uint8_t> has_run_;
};

}  // namespace tilefuzz::emu
