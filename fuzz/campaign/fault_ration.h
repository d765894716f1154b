// A GPU's fault costs its executor, and triage needs many more to find the conditions. Until it has, the workers learn
// what the faulting cases have in common, and cases like them are run only while faults take little of the time.
#pragma once

#include <atomic>
#include <bitset>
#include <vector>

#include "harness/space/space.h"

namespace tilefuzz {

class FaultRation {
 public:
  // What holds of a case: its keys' values, and the alignment and size of those that are numbers. They are hashed.
  using Traits = std::bitset<2048>;

  // In the campaign's shared memory, where it starts as zeros.
  struct Faults {
    static constexpr uint32_t kMost = 256;
    struct Entry {
      Traits traits;
      std::atomic<bool> is_written;
    };
    std::atomic<uint32_t> count;
    std::atomic<double> closed_until;  // In the campaign's seconds.
    std::array<Entry, kMost> entries;

    void clear();
  };

  // A wary one leaves all that may be like a fault to another executor, so that its own keeps what it has loaded.
  FaultRation(const Space& space, Faults& faults, bool is_wary);

  void note_fault(const Case& c, double now, double cost_seconds);
  void note_pass(const Case& c);
  // Removes the cases that are like those that faulted, unless it is time for another. Returns how many.
  int64_t thin_out(std::vector<Case>& cases, double now);

 private:
  [[nodiscard]] Traits traits_of(const Case& c) const;
  [[nodiscard]] size_t count_passes_with(const Traits& traits) const;
  void take_in(const Traits& fault);
  [[nodiscard]] Traits widen(const Traits& kind) const;

  const Space& space_;
  Faults& faults_;
  bool is_wary_;
  std::vector<Expression> numbers_;
  uint32_t taken_in_ = 0;
  std::vector<Traits> kinds_;    // What each kind of fault has always had.
  std::vector<Traits> avoided_;  // One for each kind.
  std::vector<Traits> passes_;   // A sample.
};

}  // namespace tilefuzz
