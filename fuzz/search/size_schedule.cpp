#include "fuzz/search/size_schedule.h"

#include <algorithm>

#include "harness/model/size_limits.h"

namespace tilefuzz {
namespace {

constexpr double kSlowProduct = 1e-11;  // A kernel with no tiles.
constexpr double kQuickestProduct = 2e-15;

}  // namespace

SizeSchedule::SizeSchedule(const DeviceSpec& device, uint32_t workers, uint64_t seed)
    : checks_on_device_(device.execution() == Execution::hardware),
      multiprocessors_(count_multiprocessors(device.gpu(), checks_on_device_ ? device.multiprocessors : 0)),
      random_(seed, 30),
      host_costs_(kHostCosts),
      gpu_costs_{.per_case = 1e-4, .per_product = kSlowProduct, .per_element = 6e-12},
      timed_seconds_(0.01),
      timed_products_(timed_seconds_ / kSlowProduct) {
  if (checks_on_device_) {
    // The workers share one GPU, and each has a core.
    for (double* cost : {&host_costs_.per_case, &host_costs_.per_product, &host_costs_.per_element}) *cost /= workers;
    accounts_ = {{{}, {0.06, 0.002, 0.05}, {0.1, 0.002, 0.02}, {0.36, 0.004, 0.1}, {0.1, 0.2, 1}}};
  } else if (device.is_host()) {
    accounts_ = {{{}, {0.2, 0.02, 1}, {0.15, 0.02, 1}, {0.15, 0.2, 2}, {}}};
  } else {
    accounts_ = {{{}, {0.08, 0.04, 1}, {0.08, 0.04, 1}, {0.09, 0.1, 2}, {}}};
  }
  for (Account& account : accounts_) plan_turn(account);
  // Else every worker's first huge turn would come late, and at the same time.
  if (checks_on_device_) accounts_.back().spent = -random_.unit() * accounts_.back().wanted;
}

// A turn that is twice as long comes half as often, so that each doubling of size gets the same time.
void SizeSchedule::plan_turn(Account& account) {
  const double longest = std::clamp(account.share * total_, account.shortest, account.longest);
  account.wanted = account.share == 0 ? 0 : account.shortest / (1 - random_.unit() * (1 - account.shortest / longest));
}

const CostModel& SizeSchedule::costs(bool is_for_device_check) const {
  return checks_on_device_ && is_for_device_check ? gpu_costs_ : host_costs_;
}

std::optional<SizeTurn> SizeSchedule::next(bool allows_huge) const {
  for (const SizeClass size : {SizeClass::huge, SizeClass::large, SizeClass::middling, SizeClass::long_axis}) {
    const Account& account = accounts_[static_cast<size_t>(size)];
    if (account.share == 0 || account.share * total_ - account.spent < account.wanted) continue;
    if (size == SizeClass::huge && !(allows_huge && checks_on_device_)) continue;
    return SizeTurn{.size = size,
                    .seconds = account.wanted,
                    .costs = costs(true),
                    .host_costs = checks_on_device_ ? std::optional(host_costs_) : std::nullopt,
                    .multiprocessors = multiprocessors_};
  }
  return std::nullopt;
}

void SizeSchedule::spend(SizeClass size, double seconds) {
  Account& account = accounts_[static_cast<size_t>(size)];
  account.spent += seconds;
  total_ += seconds;
  plan_turn(account);
}

void SizeSchedule::pass(const SizeTurn& turn) {
  Account& account = accounts_[static_cast<size_t>(turn.size)];
  if (account.wanted == account.longest) account.spent += account.wanted;
  account.wanted = std::min(2 * account.wanted, account.longest);
}

void SizeSchedule::learn_speed(Work work, int64_t cases, double seconds) {
  constexpr double kKept = 0.9;
  const double others = gpu_costs_.per_case * static_cast<double>(cases) + gpu_costs_.per_element * work.elements;
  timed_seconds_ = kKept * timed_seconds_ + std::max(seconds - others, 0.0);
  timed_products_ = kKept * timed_products_ + work.products;
  gpu_costs_.per_product = std::max(timed_seconds_ / timed_products_, kQuickestProduct);
}

}  // namespace tilefuzz
