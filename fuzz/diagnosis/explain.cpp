#include "fuzz/diagnosis/explain.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/process.h"
#include "fuzz/diagnosis/boundary.h"
#include "fuzz/diagnosis/plain_view.h"
#include "fuzz/diagnosis/probe_sizes.h"
#include "fuzz/diagnosis/rule.h"
#include "fuzz/diagnosis/sm_counts.h"
#include "fuzz/diagnosis/variant_search.h"
#include "fuzz/diagnosis/wrong_rows.h"
#include "harness/model/evidence.h"
#include "harness/model/size_limits.h"
#include "harness/run/output_map.h"
#include "harness/run/probes.h"
#include "harness/run/recording.h"

namespace tilefuzz {
namespace {

constexpr std::chrono::seconds kTimeToDiagnose{30};

ProbeCase probe_case_of(Runner& runner, const Case& c) {
  return {
      .problem = c.problem,
      .measure = [&runner, c](const Operands& x,
                              std::optional<double> prefill) { return measure(runner, c, x, prefill); },
      .measure_with_zero_padding =
          [&runner, c](const Operands& x, std::optional<double> prefill) {
            return measure(runner, c, x, prefill, Padding::zeros);
          },
      .room = std::min(c.inputs.sizing.room_in(c.problem.d.type), power_of_two(c.inputs.sizing.accumulator_bits) - 1)};
}

std::string shape_of(const Case& c) { return fmt::format("{} x {} x {}", c.problem.m, c.problem.n, c.problem.k); }

// What the probes saw in the case that is shown, and then in the larger one.
std::vector<std::string> table_of(const Diagnosis& diagnosis, const Case& shown, const Case& fitted) {
  std::vector<std::string> rows = diagnosis.shown_table;
  if (diagnosis.fitted_table.empty() || diagnosis.fitted_table == rows) return rows;
  if (fitted.problem != shown.problem) rows.push_back(fmt::format("At {}, which fails too:", shape_of(fitted)));
  rows.insert(rows.end(), diagnosis.fitted_table.begin(), diagnosis.fitted_table.end());
  return rows;
}

void diagnose(Runner& runner, const Failure& failure, Finding& finding, Json& outputs) {
  constexpr int64_t kMostOutputs = 1 << 18;
  constexpr double kMostElements = 1 << 22;
  const Case& shown = failure.c;
  const auto [fitted, fresh] = choose_probe_cases(runner, shown);
  if (fitted.problem.outputs() > kMostOutputs || count_elements(fitted.problem) > kMostElements) {
    if (!gives_wrong_values(failure.symptom.kind)) return;
    if (const std::vector<std::string> sentences = describe_wrong_rows(runner, shown); !sentences.empty())
      finding.diagnosis = {.rule = sentences, .fitted_on = shape_of(shown), .checked_on = shape_of(shown)};
    return;
  }
  const Geometry g = runner.space().geometry_at(runner.space().point_of(fitted));
  if (gives_wrong_values(failure.symptom.kind)) outputs = map_outputs(runner, fitted, OutputDetail::excerpt);
  const std::optional<std::string> variant =
      shown.problem.is_plain() && shown.inputs.encoding != Encoding::exact_far_scales
          ? std::nullopt
          : find_variant(runner, std::array{shown, fitted, fresh}, g.tile_m);
  if (variant) {
    finding.diagnosis = {.rule = {*variant}, .fitted_on = shape_of(shown), .checked_on = shape_of(fresh)};
    return;
  }
  const auto names_a_tensor = [&] {
    const bool applies = !shown.problem.is_plain() && gives_wrong_values(failure.symptom.kind);
    const auto sentence = applies ? find_faulty_tensor(runner, std::array{shown, fresh}) : std::nullopt;
    if (sentence)
      finding.diagnosis = {.rule = {*sentence}, .fitted_on = shape_of(shown), .checked_on = shape_of(fresh)};
    return sentence.has_value();
  };
  const auto view_of = [&](const Case& c) { return plain_view(probe_case_of(runner, c)); };
  const auto [of_shown, of_fitted, of_fresh] = std::array{view_of(shown), view_of(fitted), view_of(fresh)};
  if (!of_shown || !of_fitted || !of_fresh) {
    if (gives_wrong_values(failure.symptom.kind) && !names_a_tensor())
      finding.diagnosis = {
          .unfinished =
              "It is none of the common slips, and the probes for a wrong index cannot be put to this operation."};
    return;
  }
  const ProbeCases cases{.shown = *of_shown, .fitted = *of_fitted, .fresh = *of_fresh};
  if (!gives_wrong_values(failure.symptom.kind)) {
    if (const std::optional<std::string> sentence = find_suspect(cases, g.tile_m))
      finding.diagnosis = {.rule = {*sentence}, .fitted_on = shape_of(shown), .checked_on = shape_of(fresh)};
    return;
  }
  const Diagnosis diagnosis = find_rule(cases, {1, g.tile_m, g.tile_n, g.tile_k});
  if (diagnosis.sentences.empty() && names_a_tensor()) return;
  finding.diagnosis = {.rule = diagnosis.sentences,
                       .table = table_of(diagnosis, shown, fitted),
                       .fitted_on = shape_of(diagnosis.holds_for_fresh ? fitted : shown),
                       .checked_on = shape_of(diagnosis.holds_for_fresh ? fresh : shown),
                       .holds_for_case = diagnosis.holds_for_shown};
}

}  // namespace

void explain(Runner& runner, const Space& space, const Failure& failure, Finding& finding, const fs::path& out) {
  const Cancel cancel = runner.cancel();
  Json recording;
  Json outputs;
  try {
    // Even when time is up, these two are worth a moment more.
    const Clock::time_point soon = Clock::now() + std::chrono::seconds(1);
    runner.set_cancel([cancel, soon] { return cancel && cancel() && Clock::now() > soon; });
    recording = record(runner, failure.c, finding.kind);
    add_line(finding.detail, describe_sm_counts(runner, failure));
    runner.set_cancel(cancel);
    if (finding.shrunk && finding.kind != Kind::hang) find_boundary(runner, space, failure, finding);
    const Clock::time_point deadline =
        Clock::now() + kTimeToDiagnose * (runner.target().declaration.has_host_code() ? 4 : 1);
    runner.set_cancel([cancel, deadline] { return (cancel && cancel()) || Clock::now() > deadline; });
    if (shows_in_outputs(failure.symptom)) diagnose(runner, failure, finding, outputs);
  } catch (const CaseEnded& ended) {
    if (gives_wrong_values(finding.kind))
      finding.diagnosis = {.unfinished = "A probe did not run to its end: " + ended.result.reason};
  } catch (const Cancelled&) {
    const bool is_too_slow = !cancel || !cancel();
    if (gives_wrong_values(finding.kind))
      finding.diagnosis = {.unfinished =
                               is_too_slow ? "The kernel runs too slowly here for a diagnosis."
                                           : "Time ran out before a diagnosis: `tilefuzz minimize` goes on from here."};
  }
  runner.set_cancel(cancel);
  save_evidence(recording, outputs, finding, out);
}

}  // namespace tilefuzz
