// Shares a campaign's time between small cases and several classes of larger ones. Each class earns its share of all
// the time that has been spent, and has a turn once it has saved up for one. So a short campaign stays small.
#pragma once

#include <array>
#include <optional>

#include "base/random.h"
#include "harness/device/device.h"

namespace tilefuzz {

enum class SizeClass : uint8_t {
  small,      // Within a few tiles.
  long_axis,  // One axis anywhere in its range.
  middling,
  large,  // More tiles than multiprocessors, and real models' layers.
  huge,   // An operand past what 32 bits index.
};

struct Work {
  double products = 0;
  double elements = 0;
};

// In seconds.
struct CostModel {
  double per_case;
  double per_product;
  double per_element;

  [[nodiscard]] double of(Work work) const {
    return per_case + per_product * work.products + per_element * work.elements;
  }
};
// Of the reference, or of the emulator.
constexpr CostModel kHostCosts{.per_case = 2e-4, .per_product = 0.25e-9, .per_element = 32e-9};

struct SizeTurn {
  SizeClass size;
  double seconds;  // For all of its cases.
  CostModel costs;
  std::optional<CostModel> host_costs;  // Where `costs` are the GPU's: those of a case that it cannot check.
  int multiprocessors;
  double most_bytes = 0x1p37;  // Of a case's operands.
};

class SizeSchedule {
 public:
  SizeSchedule(const DeviceSpec& device, uint32_t workers, uint64_t seed);

  // The class that has saved up, if one has. A target that repacks on the host is given no huge case.
  [[nodiscard]] std::optional<SizeTurn> next(bool allows_huge) const;
  // With no compiler for the GPU's check.
  void keep_to_host() { checks_on_device_ = false; }
  // What a case is expected to take.
  [[nodiscard]] const CostModel& costs(bool is_for_device_check) const;

  void spend(SizeClass size, double seconds);
  // Nothing could be drawn for the turn, and the next is to be longer.
  void pass(const SizeTurn& turn);
  // Of cases that the GPU checked. Kernels differ a thousandfold in speed, so it starts as a slow one's.
  void learn_speed(Work work, int64_t cases, double seconds);

 private:
  struct Account {
    double share;
    double shortest;  // Of its turns.
    double longest;
    double spent = 0;
    double wanted = 0;
  };
  void plan_turn(Account& account);

  bool checks_on_device_;
  int multiprocessors_;
  Random random_;
  CostModel host_costs_;
  CostModel gpu_costs_;
  double timed_seconds_;  // These two fade, and their quotient is the cost of a product.
  double timed_products_;
  std::array<Account, 5> accounts_;
  double total_ = 0;
};

}  // namespace tilefuzz
