#include "fuzz/diagnosis/region.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <set>

#include "base/text.h"

namespace tilefuzz {
namespace {

using Test = Region::Test;
using Form = Test::Form;

// Those that may hold just `wanted`, the likeliest first.
std::vector<Test> candidates(const std::set<int64_t>& wanted, int64_t extent, int64_t tile) {
  std::vector<int64_t> blocks{tile};
  for (auto block = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(extent))); block > 0; block /= 2)
    blocks.push_back(block);
  std::vector<Test> tests{{}};
  for (const int64_t block : blocks) tests.push_back({.form = Form::tail, .period = block});
  for (int64_t period = 2; period <= extent / 2; ++period) {
    Test& test = tests.emplace_back(Test{.form = Form::periodic, .period = period, .low = period, .high = 0});
    for (const int64_t v : wanted) {
      test.low = std::min(test.low, v % period);
      test.high = std::max(test.high, v % period);
    }
  }
  for (const int64_t block : {int64_t{1}, tile}) tests.push_back({.form = Form::last_block, .period = block});
  tests.push_back({.form = Form::range, .low = *wanted.begin()});
  tests.push_back({.form = Form::range, .low = *wanted.begin(), .high = *wanted.rbegin()});
  return tests;
}

std::string bounds(const std::string& x, int64_t low, int64_t high, int64_t most) {
  if (low == high) return fmt::format("{} == {}", x, low);
  if (low == 0) return fmt::format("{} < {}", x, high + 1);
  return high == most ? fmt::format("{} >= {}", x, low) : fmt::format("{} <= {} < {}", low, x, high + 1);
}

}  // namespace

bool Test::holds(int64_t v, int64_t extent) const {
  if (form == Form::tail) return v >= extent / period * period;
  if (form == Form::last_block) return v >= (extent - 1) / period * period;
  if (form == Form::periodic) v %= period;
  return v >= low && v <= high;
}

std::optional<Region> Region::fit(std::span<const Coordinates> inside, std::span<const Coordinates> outside,
                                  const Coordinates& extents, const Coordinates& tile) {
  Region region;
  for (size_t axis = 0; axis < kVariables; ++axis) {
    std::set<int64_t> wanted;
    std::set<int64_t> seen;
    for (const Coordinates& at : inside) wanted.insert(at[axis]);
    for (const Coordinates& at : outside) seen.insert(at[axis]);
    seen.insert(wanted.begin(), wanted.end());
    const std::vector<Test> tests = candidates(wanted, extents[axis], tile[axis]);
    const auto found = std::ranges::find_if(tests, [&](const Test& test) {
      return std::ranges::all_of(seen, [&](int64_t v) { return test.holds(v, extents[axis]) == wanted.contains(v); });
    });
    if (found == tests.end()) return std::nullopt;
    region.tests_[axis] = *found;
  }
  const bool is_exact = std::ranges::none_of(outside, [&](const Coordinates& at) { return region.holds(at, extents); });
  return is_exact ? std::optional(region) : std::nullopt;
}

bool Region::holds(const Coordinates& at, const Coordinates& extents) const {
  for (size_t axis = 0; axis < kVariables; ++axis) {
    if (!tests_[axis].holds(at[axis], extents[axis])) return false;
  }
  return true;
}

std::string Region::text() const {
  constexpr VariableNames kExtents{"BATCH", "M", "N", "K"};
  std::vector<std::string> parts;
  for (size_t axis = 0; axis < kVariables; ++axis) {
    const Test& t = tests_[axis];
    const char* v = kTermNames[axis];
    if (t.form == Form::tail) parts.push_back(fmt::format("{} >= {} / {} * {}", v, kExtents[axis], t.period, t.period));
    if (t.form == Form::last_block) {
      parts.push_back(t.period == 1 ? fmt::format("{} == {} - 1", v, kExtents[axis])
                                    : fmt::format("{} >= ({} - 1) / {} * {}", v, kExtents[axis], t.period, t.period));
    }
    if (t.form == Form::periodic)
      parts.push_back(bounds(fmt::format("{} % {}", v, t.period), t.low, t.high, t.period - 1));
    if (t.form == Form::range) parts.push_back(bounds(v, t.low, t.high, INT64_MAX));
  }
  return join_words(parts);
}

}  // namespace tilefuzz
