#include "reports/gaps.h"

#include <fmt/format.h>

#include "base/text.h"
#include "reports/coverage.h"
#include "reports/layout.h"

namespace tilefuzz {
namespace {

using Sentences = std::vector<std::string>;

std::string commonest(const Named<int64_t>& reasons) {
  if (reasons.empty()) return {};
  const std::string reason = std::ranges::max(reasons, {}, &Named<int64_t>::value_type::second).first;
  return ", most often because: " + reason.substr(0, reason.find('\n'));
}

std::string why_nothing(const TargetSummary& target, const Summary& summary) {
  const int64_t most = std::max({target.refused, target.unrunnable, target.unchecked});
  if (most > 0) {
    return commonest(most == target.unrunnable ? target.why_unrunnable
                     : most == target.refused  ? target.why_refused
                                               : target.why_unchecked);
  }
  const bool ran_out = summary.command == RunKind::fuzz && !summary.interrupted && !summary.error;
  return ran_out ? ", because time was up while its first cases were still compiling or running: raise --time" : "";
}

void add_shares(Sentences& sentences, const TargetSummary& target, const Limits& limits) {
  const int64_t drawn = target.cases + target.refused + target.unrunnable + target.unchecked;
  const auto add = [&](int64_t count, double limit, const char* verb, const char* option,
                       const Named<int64_t>& reasons) {
    if (100 * static_cast<double>(count) <= limit * static_cast<double>(drawn)) return;
    sentences.push_back(fmt::format("{}: {} of {} {} ({} allows {}%){}", target.target, count, counted(drawn, "case"),
                                    verb, option, limit, commonest(reasons)));
  };
  add(target.unrunnable, limits.unrunnable, "could not run", "--max-unrunnable", target.why_unrunnable);
  const char* verb = target.unchecked == 0 ? "were refused" : "were refused, or could not be judged";
  add(target.refused + target.unchecked, limits.refused, verb, "--max-refused",
      target.refused >= target.unchecked ? target.why_refused : target.why_unchecked);
}

void add_sizes(Sentences& sentences, const Reach& reach) {
  sentences.push_back(fmt::format("sizes over the largest that were judged: M = {}, N = {}, K = {}", reach.largest_m,
                                  reach.largest_n, reach.largest_k));
  Sentences counts;
  if (reach.most_tiles > 0) counts.push_back(fmt::format("more than {} of D", counted(reach.most_tiles, "tile")));
  if (reach.most_k_steps > 0)
    counts.push_back(fmt::format("more than {} along K", counted(reach.most_k_steps, "tile")));
  if (!counts.empty()) sentences.push_back(fmt::format("{}", fmt::join(counts, ", or ")));
  if (!reach.has_empty_k) sentences.emplace_back("K = 0");
}

void add_configs(Sentences& sentences, const TargetSummary& target) {
  if (!target.pins.empty()) sentences.push_back(fmt::format("what --set leaves out: {}", fmt::join(target.pins, " ")));
  if (!target.legal_configs || target.legal_configs->count <= target.configs) return;
  const ConfigCount& legal = *target.legal_configs;
  // An estimate has two digits.
  const std::string count =
      legal.is_exact ? std::to_string(legal.count)
                     : fmt::format("about {:.0f}", std::stod(fmt::format("{:.1e}", static_cast<double>(legal.count))));
  sentences.push_back(
      fmt::format("other configs: {} of {} {} tried", target.configs, count, target.configs == 1 ? "was" : "were"));
}

std::string untried_special_values(const TargetSummary& target) {
  const auto was_tried = [&](std::string_view value) {
    const auto key = std::ranges::find(target.values, "special_values", [](const auto& each) { return each.first; });
    return key != target.values.end() && std::ranges::any_of(key->second, [&](const auto& each) {
             return each.first == value && each.second.judged > 0;
           });
  };
  Sentences untried;
  if (!was_tried("nan")) untried.emplace_back("NaN");
  if (!was_tried("infinity")) untried.emplace_back("infinity");
  if (untried.empty()) return "the sign of a zero (-0) in the outputs";
  return fmt::format("{} in the inputs, and the sign of a zero (-0)", fmt::join(untried, " and "));
}

std::string unseen_races(const TargetSummary& target) {
  if (target.execution == Execution::hardware || target.arch == "cpu")
    return "races that left the outputs right in these runs: this device cannot see accesses";
  return "races that the emulator cannot see: those on global memory between the lanes of one wave, or between two "
         "volatile or atomic accesses";
}

}  // namespace

std::vector<std::string> list_not_checked(const Summary& summary) {
  Sentences sentences = summary.unavailable;
  for (std::string& sentence : summary.lost_runs()) sentences.push_back(std::move(sentence));
  if (summary.error) sentences.push_back(*summary.error);
  for (const TargetSummary& target : summary.targets) {
    const bool is_compile_only = target.execution == Execution::none;
    if (target.configs == 0) {
      sentences.push_back(target.target + (is_compile_only ? " built no config" : " judged no case") +
                          why_nothing(target, summary));
    } else if (summary.command == RunKind::replay && target.unrunnable != 0) {
      sentences.push_back(fmt::format("{} could not run {}", target.target, counted(target.unrunnable, "case")));
    } else if (has_coverage(summary) && !is_compile_only) {
      add_shares(sentences, target, summary.limits);
    }
    for (const std::string& sentence : target.unfinished) sentences.push_back(target.target + ": " + sentence);
  }
  return sentences;
}

std::vector<std::string> list_not_tested(const TargetSummary& target, bool with_coverage) {
  Sentences sentences;
  if (with_coverage && target.reach) add_sizes(sentences, *target.reach);
  if (with_coverage && target.configs > 0) add_configs(sentences, target);
  if (std::string lines = name_lines_never_run(target.coverage); !lines.empty()) sentences.push_back(std::move(lines));
  if (with_coverage && target.cases > 0) {
    sentences.push_back(untried_special_values(target));
    sentences.push_back(unseen_races(target));
  }
  for (const auto& each : target.left_unchecked) sentences.push_back(each.first);
  return sentences;
}

std::string render_sizes(const TargetSummary& target) {
  if (!target.sizes) return {};
  const Bands& bands = target.sizes->bands;
  double total = 0;
  for (const BandCounts& band : bands) total += band.seconds;
  const auto line = [&](SizeBand band, const std::string& what) {
    const BandCounts& counts = bands[static_cast<size_t>(band)];
    return fmt::format("{:.0f}% of the device's time: {} {}", total > 0 ? 100 * counts.seconds / total : 0,
                       counted(counts.cases, "case"), what);
  };
  return line(SizeBand::large, fmt::format("of over {} tiles of 128 x 128\n", target.sizes->multiprocessors)) +
         line(SizeBand::middling, "of middling size\n") + line(SizeBand::small, "of up to 2^18 elements");
}

}  // namespace tilefuzz
