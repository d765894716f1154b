#include "harness/space/declaration.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>

#include "base/errors.h"
#include "harness/model/value.h"

namespace tilefuzz {
namespace {

// A later declaration of a name replaces an earlier one, so that shared code can set defaults.
void put(Declaration::Pairs& pairs, const std::string& name, const std::string& text) {
  const auto found = std::ranges::find(pairs, name, &Declaration::Pairs::value_type::first);
  if (found == pairs.end()) {
    pairs.emplace_back(name, text);
  } else {
    found->second = text;
  }
}

// The words may come in any order. A library has no build for the last two to change.
TargetKind refined(TargetKind kind, std::string_view word) {
  using enum TargetKind;
  const TargetTraits traits = traits_of(kind);
  if (word == "needs_gpu") return traits.has_build ? jit_library : gpu_library;
  if (!traits.has_build || traits.needs_gpu) return kind;
  if (word == "host_code") return traits.builds_each_case ? jit_host_code : host_code;
  return traits.has_host_code ? jit_host_code : jit_kernel;
}

// "sm_90" is the same hardware as "sm_90a".
bool matches(std::string_view pattern, std::string_view arch) {
  if (sm_of(pattern) == 0) return pattern == arch;
  return pattern.ends_with('+') ? sm_of(arch) >= sm_of(pattern) : sm_of(arch) == sm_of(pattern);
}

}  // namespace

int sm_of(std::string_view arch) {
  int sm = 0;
  if (arch.starts_with("sm_")) std::from_chars(arch.data() + 3, arch.data() + arch.size(), sm);
  return sm;
}

void Declaration::add(std::string_view what, const std::string& first, const std::string& second) {
  if (what == "name") {
    name = first;
  } else if (what == "arch") {
    if (sm_of(first) == 0 && !first.starts_with("gfx") && first != kHostArch) {
      throw BadInput(
          fmt::format("'{}' is not an architecture. They are written as gfx942, sm_90a, sm_80+ or cpu.", first));
    }
    archs.push_back(first);
  } else if (what == "choice") {
    put(choices, first, second);
  } else if (what == "define") {
    put(defines, first, second);
  } else if (what == "rule" || what == "checked_rule") {
    rules.push_back({.expression = first, .reason = second, .checked = what != "rule"});
  } else if (what == "build_key") {
    build_keys.push_back(first);
  } else if (what == "run_key") {
    run_keys.push_back(first);
  } else if (what == "needs_gpu" || what == "host_code" || what == "builds_each_case") {
    kind = refined(kind, what);
  } else if (what == "numerics") {
    put(numerics, first, second);
  } else if (what == "alignment") {
    alignment = as_integer(parse_value(first));
    if (alignment < 1 || alignment > 4096 || !std::has_single_bit(static_cast<uint64_t>(alignment))) {
      throw BadInput(fmt::format("the alignment {} is not a power of two up to 4096", first));
    }
  } else if (what == "library") {
    libraries.push_back(first);
  } else if (what == "unavailable") {
    unavailable = first;
  } else if (what == "fault") {
    faults[first] = second;
  } else {
    throw BadInput(fmt::format("it declares '{}', which this tilefuzz does not know. Use a later one.", what));
  }
}

bool Declaration::supports(std::string_view arch) const {
  return std::ranges::any_of(archs, [&](const std::string& pattern) { return matches(pattern, arch); });
}

std::vector<std::string> Declaration::known_archs() const {
  std::vector<std::string> known;
  for (const std::string& pattern : archs) {
    if (!pattern.ends_with('+')) {
      known.push_back(pattern);
      continue;
    }
    for (const char* arch : {"sm_75", "sm_80", "sm_86", "sm_87", "sm_89", "sm_90a", "sm_100a", "sm_103a", "sm_110a",
                             "sm_120a", "sm_121a"}) {
      if (matches(pattern, arch)) known.emplace_back(arch);
    }
  }
  return known;
}

}  // namespace tilefuzz
