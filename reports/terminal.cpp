#include "reports/terminal.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"
#include "reports/coverage.h"
#include "reports/finding_text.h"
#include "reports/gaps.h"
#include "reports/layout.h"

namespace tilefuzz {
namespace {

bool is_compile_only(const TargetSummary& target) { return target.execution == Execution::none; }

// The commonest first.
std::string render_reasons(const Named<int64_t>& reasons) {
  constexpr int64_t kMostShown = 8;
  std::vector<std::pair<int64_t, std::string>> sorted;
  sorted.reserve(reasons.size());
  for (const auto& [reason, count] : reasons) sorted.emplace_back(count, reason);
  std::ranges::sort(sorted, std::greater{});
  const int64_t shown = std::min<int64_t>(std::ssize(sorted), kMostShown);
  std::string text;
  for (int64_t i = 0; i < shown; ++i)
    text += fmt::format("{}: {}\n", counted(sorted[i].first, "case"), sorted[i].second);
  if (shown < std::ssize(sorted))
    text += fmt::format("and {} in summary.json", counted(std::ssize(sorted) - shown, "more reason"));
  return text;
}

std::string render_counts(const TargetSummary& target, bool with_speed) {
  std::string text = render_target_and_device(target) + ": ";
  if (!is_compile_only(target)) text += counted(target.cases, "case") + " judged over ";
  text += counted(target.configs, "config");
  if (with_speed && target.cases > 0) {
    const double seconds = std::max(target.seconds.value_or(0), 0.01);
    const double rate = static_cast<double>(target.cases) / seconds;
    text += rate < 10 ? fmt::format(", {:.2g} a second", rate) : fmt::format(", {:.0f} a second", rate);
  }
  if (target.failed != 0) text += fmt::format("; {} failed", target.failed);
  return text + "\n";
}

std::string render_shapes(const TargetSummary& target) {
  if (target.cases == 0 || !target.median_shape) return {};
  return fmt::format(
      "the case of median size was {}\n"
      "reached {} of {} edge cases, such as m = tile + 1 or k = 0; report.html names the rest",
      fmt::join(*target.median_shape, " x "), target.count_edge_cases(), target.relations.size());
}

std::string render_code(const TargetSummary& target) {
  const CodeSummary& code = target.code;
  if (!code.was_inspected && is_compile_only(target))
    return labelled("code", "not inspected: the target handed over no compiled code");
  std::string text;
  if (code.instruction_found != 0) {
    text += labelled("code", fmt::format("{} of {} hold the matrix instruction that they claim", code.instruction_found,
                                         counted(target.configs, "config")));
  } else if (is_compile_only(target)) {
    text += labelled("code", "no claim of a matrix instruction was confirmed");
  }
  if (code.use_scratch != 0) {
    text +=
        labelled("scratch", fmt::format("in {}; at most {} bytes a lane, in\n{}", counted(code.use_scratch, "config"),
                                        code.most_scratch_bytes, wrapped(split(code.most_scratch_in, ' '), " ")));
  } else if (is_compile_only(target)) {
    text += labelled("scratch", "none");
  }
  return text;
}

std::string render_corpus(const CorpusSummary& corpus) {
  if (corpus.cases == 0 && corpus.added == 0) return {};
  return fmt::format("{} of {} replayed; {} added, once {} were pruned", corpus.replayed, counted(corpus.cases, "case"),
                     corpus.added, corpus.pruned);
}

std::string render_target(const TargetSummary& target, const Summary& summary) {
  const bool with_coverage = has_coverage(summary);
  std::string text = render_counts(target, with_coverage);
  text += labelled("refused", render_reasons(target.why_refused));
  text += labelled("unrunnable", render_reasons(target.why_unrunnable));
  text += labelled("unchecked", render_reasons(target.why_unchecked));
  if (with_coverage)
    text += labelled("shapes", render_shapes(target)) + labelled("sizes", render_sizes(target)) + render_code(target);
  text += labelled("lines", render_line_counts(target.coverage, summary.command == RunKind::fuzz));
  if (const size_t kernels = target.coverage.kernels.size(); kernels > 1)
    text += labelled("kernels", fmt::format("{} were launched; report.html names them", kernels));
  text += labelled("corpus", render_corpus(target.corpus));
  if (target.skipped != 0) {
    text += labelled("skipped",
                     counted(target.skipped, "case") + " like those that hung or crashed, of which only a few are run");
  }
  if (target.unchecked_outputs != 0) {
    text += labelled("outputs", fmt::format("{} checked; {} too imprecise to judge", target.checked_outputs,
                                            target.unchecked_outputs));
  }
  for (const Hazard& hazard : target.hazards) text += labelled("hazard", render_hazard(hazard));
  if (!target.hazards.empty())
    text += labelled("", "Hazards break a rule, and were not seen to do harm. They fail a run only with --strict.");
  text += labelled("not tested", fmt::format("{}", fmt::join(list_not_tested(target, with_coverage), "\n")));
  for (const std::string& note : target.notes) text += labelled("note", note);
  return text;
}

std::string render_comparison(const DeviceComparison& against) {
  return fmt::format("Against {} ({}): {} equal bit for bit, {} different, {} not compared.\n", against.device,
                     name_of(against.execution), counted(against.equal, "case"), against.different.size(),
                     against.not_compared.size());
}

std::string render_known(const KnownOutcome& outcome) {
  const std::string name = id_and_title(outcome.known.id, outcome.known.title);
  if (outcome.status == KnownStatus::fails) return fmt::format("Known, and still fails: {}\n", name);
  if (outcome.status == KnownStatus::passes) return fmt::format("Known, and NO LONGER FAILS: {}\n", name);
  return fmt::format("Known, and not checked ({}): {}\n", outcome.why_unchecked, name);
}

}  // namespace

std::string render_target_and_device(const TargetSummary& target) {
  if (is_compile_only(target)) return fmt::format("{} for {} (compiled, not run)", target.target, target.arch);
  if (target.execution == Execution::emulated) return fmt::format("{} on {} (emulated)", target.target, target.device);
  return fmt::format("{} on {} (hardware: {}, {})", target.target, target.device, target.model, target.arch);
}

std::string render_progress(const TargetSummary& target, double seconds, int64_t findings, bool shrinking) {
  std::string line =
      fmt::format("{:5.0f}s  {} on {}: {} ({:.0f}/s), {}, {}", seconds, fs::path(target.target).filename().string(),
                  target.device, counted(target.cases, "case"), static_cast<double>(target.cases) / seconds,
                  counted(target.configs, "config"), counted(findings, "finding"));
  if (target.refused != 0) line += fmt::format(", {} refused", target.refused);
  if (target.unrunnable != 0) line += fmt::format(", {} unrunnable", target.unrunnable);
  return shrinking ? line + ", shrinking" : line;
}

std::string render_hazard(const Hazard& hazard) {
  return fmt::format("{} {}, in {}: {}", name_of(hazard.kind), hazard.site.text, counted(hazard.cases, "case"),
                     hazard.reason);
}

std::string render_headline(const Summary& summary) {
  const int64_t count = std::ssize(summary.findings);
  const std::string noun = summary.known.empty() ? "finding" : "new finding";
  std::string text = fmt::format("{} in {} and {:.1f} s", count == 0 ? "No " + noun + "s" : counted(count, noun),
                                 counted(summary.cases, "case"), summary.seconds);
  if (summary.compile_only.value_or(false)) text += ", since --compile-only runs no kernel";
  if (!summary.runs.empty()) text += ", from " + counted(std::ssize(summary.runs), "run");
  if (summary.seed) text += fmt::format(", with --seed {}", *summary.seed);
  if (summary.shard) text += fmt::format(" --shard {}/{}", summary.shard->index, summary.shard->count);
  if (summary.interrupted) text += " (stopped early)";
  return text;
}

std::string render_summary(const Summary& summary) {
  std::string text;
  for (const TargetSummary& target : summary.targets) text += render_target(target, summary);
  if (summary.against) text += render_comparison(*summary.against);
  for (const KnownOutcome& outcome : summary.known) text += render_known(outcome);
  text += render_headline(summary) + (summary.findings.empty() ? ".\n" : ":\n");
  for (const Finding& finding : summary.findings) text += fmt::format("  {}\n", finding.title);
  return text;
}

}  // namespace tilefuzz
