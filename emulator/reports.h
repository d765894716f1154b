// Collects one Report for each site. A kernel may trip a check millions of times, so a repeat costs only a look-up.
#pragma once

#include <array>
#include <functional>
#include <string_view>
#include <unordered_map>

#include "emulator/report.h"

namespace tilefuzz::emu {

// The workgroup whose turn it is. An instruction is known by its index in the program.
class Running {
 public:
  virtual ~Running() = default;
  [[nodiscard]] virtual uint32_t instruction() const = 0;
  // That instruction's line, workgroup and wave.
  [[nodiscard]] virtual std::string where() const = 0;
  [[nodiscard]] virtual Place place_of(uint32_t instruction) const = 0;
};

class Reports {
 public:
  static constexpr uint32_t kNoInstruction = UINT32_MAX;
  static constexpr size_t kMost = 256;
  static constexpr size_t kMostHazards = 16;

  // Another program may follow, whose instructions have the same numbers.
  void begin_launch() { seen_.clear(); }
  void follow(const Running* running) { running_ = running; }

  // For the running instruction, and `other` if that is one. `describe(report)` fills in the words, the first time.
  // Returns the report's index. Throws Stop past kMost.
  template <class Describe>
  size_t add(Check check, std::string_view memory, uint32_t other, const Describe& describe) {
    const uint64_t key = key_of(check, memory, other);
    if (const auto known = seen_.find(key); known != seen_.end()) return known->second;
    Report report{.check = check, .memory = std::string(memory)};
    describe(report);
    return seen_[key] = insert(std::move(report), other);
  }

  // The same for a hazard. Those never stop a kernel: past kMostHazards, they are left out.
  template <class Describe>
  void add_hazard(Check check, std::string_view memory, uint32_t other, const Describe& describe) {
    if (hazards_ == kMostHazards) return;
    const size_t before = reports_.size();
    add(check, memory, other, [&](Report& report) {
      report.is_hazard = true;
      describe(report);
    });
    hazards_ += reports_.size() - before;
  }

  // What racing stores left has been read, so they are no mere hazard.
  void note_read(size_t index) { reports_[index].is_hazard = false; }

  // What a stray read gives, for any one access. A stray write may go there too.
  [[nodiscard]] std::byte* poison();
  void set_poison(std::byte value) { poison_value_ = value; }

  [[nodiscard]] const std::vector<Report>& all() const { return reports_; }
  void clear() {
    reports_.clear();
    hazards_ = 0;
  }

 private:
  [[nodiscard]] uint64_t key_of(Check check, std::string_view memory, uint32_t other) const;
  size_t insert(Report report, uint32_t other);

  const Running* running_ = nullptr;
  std::unordered_map<uint64_t, size_t> seen_;
  std::vector<Report> reports_;
  size_t hazards_ = 0;
  std::byte poison_value_{};
  std::array<std::byte, 128> poison_{};
};

// "lane 3", or `whole` for an access that no one lane makes.
std::string name_lane(int lane, const char* whole = "the instruction");

}  // namespace tilefuzz::emu
