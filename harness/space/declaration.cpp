#include "harness/space/declaration.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <regex>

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

bool is_arch(const std::string& word) { return gpu_of(word).vendor != Vendor::none || word == kHostArch; }

}  // namespace

void Declaration::add(std::string_view what, const std::string& first, const std::string& second) {
  if (what == "name") {
    name = first;
  } else if (what == "arch") {
    for (const std::string& arch : expand_archs({first})) {
      if (!is_arch(arch)) {
        throw BadInput(fmt::format(
            "'{}' is not an architecture. They are written as gfx942, sm_90a, sm_80+ or cpu, or as a family or a "
            "feature, such as rdna3 or wgmma.",
            arch));
      }
      if (std::ranges::find(archs, arch) == archs.end()) archs.push_back(arch);
    }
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
  } else if (what == "derived_key") {
    derived_keys.push_back(first);
  } else if (what == "family_key") {
    family_keys.push_back(first);
  } else if (what == "config_name") {
    if (!std::regex_match(first, std::regex(R"([A-Za-z_]\w*)")))
      throw BadInput(fmt::format("compile_together renames identifiers, and '{}' is none", first));
    config_names.push_back(first);
  } else if (what == "needs_gpu" || what == "host_code" || what == "builds_each_case") {
    kind = refined(kind, what);
  } else if (what == "numerics") {
    put(numerics, first, second);
  } else if (what == "alignment") {
    alignment = as_integer(parse_value(first));
    if (alignment < 1 || alignment > 4096 || !std::has_single_bit(static_cast<uint64_t>(alignment))) {
      throw BadInput(fmt::format("the alignment {} is not a power of two up to 4096", first));
    }
  } else if (what == "keeps_to_stream") {
    keeps_to_stream = true;
  } else if (what == "host_bound") {
    host_bound_executors = as_integer(parse_value(first));
    if (host_bound_executors < 1) throw BadInput(fmt::format("host_bound takes 1 executor or more, and not {}", first));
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
  return std::ranges::any_of(archs, [&](const std::string& pattern) { return matches_arch(pattern, arch); });
}

std::vector<std::string> Declaration::known_archs() const {
  std::vector<std::string> known;
  for (const std::string& pattern : archs) {
    const std::vector<std::string> names = pattern.ends_with('+') ? listed_archs(pattern) : std::vector{pattern};
    known.insert(known.end(), names.begin(), names.end());
  }
  return known;
}

}  // namespace tilefuzz
