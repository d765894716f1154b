// Turns a list of choices into a legal case, and a legal case back into choices. It knows of no particular bug.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "fuzz/search/shapes.h"
#include "harness/space/solver.h"

namespace tilefuzz {

// One for each key of the space, then one for each of the generator's own decisions. A choice with its top bit set
// seeds a draw; any other names a value outright. Every list of choices gives a legal case, or none.
using Choices = std::vector<uint64_t>;

// What --set asks for: a key's name, and its values as Domain::parse reads them.
using Pins = std::map<std::string, std::string>;

// The keys that may be pinned besides those of a space.
inline constexpr std::array<std::string_view, 3> kOtherPins{"encoding", "placement", "shapes"};

class Generator {
 public:
  // `blank` gives every case its target and faults. Throws BadInput where no legal case meets the pins.
  // `gpu_bytes` is the memory of a GPU that can make and check large cases.
  Generator(const Space& space, Case blank, const Pins& pins, bool emulated, double gpu_bytes = 0);

  [[nodiscard]] Choices random_choices(Random& random) const;
  // Draws a few of them afresh, and none of the build key.
  void mutate(Choices& choices, Random& random) const;

  // With the build key of `sweep`, where one is given. Its shape is a small one, unless there is a turn.
  [[nodiscard]] std::optional<Case> decode(const Choices& choices, const Case* sweep = nullptr,
                                           const SizeTurn* turn = nullptr) const;
  // With other inputs, and sizes near its own that are aligned alike. A library mostly runs the same kernel for both.
  [[nodiscard]] std::optional<Case> draw_neighbour(const Case& c, Random& random) const;
  // It breaks no rule, has the values that `c` has for these keys, and is drawn afresh otherwise.
  [[nodiscard]] std::optional<Case> draw_relative(const Case& c, const KeySet& kept, Random& random) const;
  // A config rule is a checked rule that reads only the build key. No case where the target has none to break.
  [[nodiscard]] std::optional<Case> draw_breaking_a_config_rule(Random& random) const;
  [[nodiscard]] std::vector<size_t> config_rules_broken_by(const Case& c) const;
  [[nodiscard]] bool draws_evenly() const { return draws_evenly_; }
  [[nodiscard]] Choices encode(const Case& c) const;
  [[nodiscard]] bool meets_pins(const Case& c) const;
  // What the pins leave of a key's values.
  [[nodiscard]] const Domain& pinned_values(size_t key) const { return pinned_.domain(key); }

 private:
  enum Decision : uint8_t {
    kConfigStyle,
    kShapeStyle,
    kBreakRule,
    kEncoding,
    kSeed,
    kDigit,
    kPlacement,
    kSchedule,
    kRuns,
    kRouting,
    kDecisions
  };
  class Draw;

  void pin(const std::string& name, const std::string& values);
  [[nodiscard]] std::string find_obstacle() const;
  void require_a_legal_case(const Pins& pins) const;
  [[nodiscard]] size_t slot(Decision decision) const { return space_.keys().size() + decision; }

  const Space& space_;
  Case blank_;
  bool emulated_;
  double gpu_bytes_;
  Solver pinned_;
  std::array<size_t, kAxes> axis_keys_{};
  KeySet code_keys_;
  std::vector<size_t> checked_rules_;
  std::vector<size_t> config_rules_;
  std::vector<Encoding> encodings_;  // Repeats are weights.
  std::vector<Placement> placements_;
  bool draws_evenly_ = false;
};

}  // namespace tilefuzz
