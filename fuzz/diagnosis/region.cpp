#include "fuzz/diagnosis/region.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <set>

#include <map>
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
  // A last block that is moved back, to end where the axis does, covers these again.
  for (const int64_t block : blocks) tests.push_back({.form = Form::overlap, .period = block});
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
  if (form == Form::overlap) return extent % period != 0 && v >= extent - period && v < extent / period * period;
  if (form == Form::last_block) return v >= (extent - 1) / period * period;
  if (form == Form::periodic) v %= period;
  return v >= low && v <= high;
}

std::optional<Region> Region::fit(std::span<const Place> inside, std::span<const Place> outside,
                                  const Coordinates& tile) {
  Region region;
  for (size_t axis = 0; axis < kVariables; ++axis) {
    // By the extent, and the index along it.
    std::map<std::pair<int64_t, int64_t>, bool> is_wanted;
    std::set<int64_t> wanted;
    for (const Place& place : outside) is_wanted[{place.extents[axis], place.at[axis]}] = false;
    for (const Place& place : inside) {
      is_wanted[{place.extents[axis], place.at[axis]}] = true;
      wanted.insert(place.at[axis]);
    }
    const std::vector<Test> tests = candidates(wanted, is_wanted.rbegin()->first.first, tile[axis]);
    const auto found = std::ranges::find_if(tests, [&](const Test& test) {
      return std::ranges::all_of(
          is_wanted, [&](const auto& each) { return test.holds(each.first.second, each.first.first) == each.second; });
    });
    if (found == tests.end()) return std::nullopt;
    region.tests_[axis] = *found;
  }
  const bool is_exact = std::ranges::none_of(outside, [&](const Place& place) { return region.holds(place); });
  return is_exact ? std::optional(region) : std::nullopt;
}

bool Region::holds(const Place& place) const {
  for (size_t axis = 0; axis < kVariables; ++axis) {
    if (!tests_[axis].holds(place.at[axis], place.extents[axis])) return false;
  }
  return true;
}

std::string Region::text(Frame frame) const {
  const bool in_group = frame == Frame::group;
  const VariableNames names = in_group ? VariableNames{"group", "r", "n", "k"} : kTermNames;
  const VariableNames extents =
      in_group ? VariableNames{"GROUPS", "R", "N", "K"} : VariableNames{"BATCH", "M", "N", "K"};
  std::vector<std::string> parts;
  for (size_t axis = 0; axis < kVariables; ++axis) {
    const Test& t = tests_[axis];
    const char* v = names[axis];
    if (t.form == Form::tail) parts.push_back(fmt::format("{} >= {} / {} * {}", v, extents[axis], t.period, t.period));
    if (t.form == Form::overlap)
      parts.push_back(fmt::format("{0} - {1} <= {2} < {0} / {1} * {1}", extents[axis], t.period, v));
    if (t.form == Form::last_block) {
      parts.push_back(t.period == 1 ? fmt::format("{} == {} - 1", v, extents[axis])
                                    : fmt::format("{} >= ({} - 1) / {} * {}", v, extents[axis], t.period, t.period));
    }
    if (t.form == Form::periodic)
      parts.push_back(bounds(fmt::format("{} % {}", v, t.period), t.low, t.high, t.period - 1));
    if (t.form == Form::range) parts.push_back(bounds(v, t.low, t.high, INT64_MAX));
  }
  const bool names_row = in_group && tests_[kMIndex].form != Form::always;
  return join_words(parts) + (names_row ? " (m is row r of its group's R rows)" : "");
}

}  // namespace tilefuzz
