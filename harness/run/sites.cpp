#include "harness/run/sites.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "harness/target/tensor_view.h"

namespace tilefuzz {
namespace {

// Known findings store ids that are made of these.
constexpr std::array kCheckNames{"race",          "racing stores",    "stray read", "stray write",
                                 "missing fence", "missing syncwarp", "allocation"};
constexpr size_t kSiteDigits = 16;

std::string lasting_name(const emu::Place& place, const Sources& sources) {
  std::string name = place.instruction;
  for (const emu::SourceLine& line : place.lines) name += sources.lasting_name(line) + "\n";
  return name;
}

std::string text_of(const emu::Place& place) {
  if (place.lines.empty()) return place.instruction;
  // Two sites often differ only in a call on the way. A template library's are too many to list.
  constexpr size_t kMostCalls = 4;
  std::vector<std::string> calls;
  std::ranges::transform(std::span(place.lines).subspan(1), std::back_inserter(calls), emu::in_brief);
  if (calls.size() > kMostCalls) calls = {calls.front(), "...", calls.back()};
  const std::string own = in_brief(place.lines.front());
  return calls.empty() ? own : fmt::format("{} (called from {})", own, fmt::join(calls, ", "));
}

Site site_of(const emu::Report& report, const Sources& sources) {
  std::vector<std::string> names;
  std::vector<std::string> texts;
  for (const emu::Place& place : report.places) {
    names.push_back(lasting_name(place, sources));
    if (texts.empty() || texts.back() != text_of(place)) texts.push_back(text_of(place));
  }
  std::ranges::sort(names);
  const std::string all = fmt::format("{}{}|{}|{}", kCheckNames[static_cast<size_t>(report.check)],
                                      report.is_hazard ? " (hazard)" : "", report.memory, fmt::join(names, "|"));
  const char* action = report.is_race() ? "on" : report.check == emu::Check::stray_read ? "reading" : "writing";
  return {.id = hash_of(all).substr(0, kSiteDigits),
          .text = fmt::format("{} {} {} {}", action, report.memory, texts.size() > 1 ? "between" : "at",
                              join_words(texts))};
}

// Which index has gone too far, where the buffer is a single matrix.
std::string locate_stray(const emu::Report& report, const Problem& problem) {
  const auto* role = std::ranges::find(kAllRoles, report.memory, [](Role each) { return info_of(each).title; });
  if (report.is_race() || role == kAllRoles.end() || report.offset < 0) return {};
  const tf_tensor t = describe(layout_of(*role, problem));
  const int64_t leading = std::max(t.row_stride, t.col_stride);
  if (t.matrices != 1 || leading == 0 || std::min(t.row_stride, t.col_stride) != 1) return {};
  const int64_t element = report.offset * 8 / t.bits;
  const bool by_rows = t.col_stride == 1 && (t.row_stride > 1 || t.cols == 1);
  const int64_t row = by_rows ? element / leading : element % leading;
  const int64_t col = by_rows ? element % leading : element / leading;
  return fmt::format(" It starts where {0}[{1}][{2}] would lie, and {0} is {3} x {4}.", report.memory, row, col, t.rows,
                     t.cols);
}

}  // namespace

Symptom symptom_of(const emu::Report& report, const Trial& trial) {
  const Sources none;
  return {.kind = report.is_race() ? Kind::race : Kind::out_of_bounds,
          .reason = report.what,
          .detail = "at " + report.where,
          .site = site_of(report, trial.code() != nullptr ? trial.code()->sources : none),
          .why = report.why + locate_stray(report, trial.problem()),
          .is_hazard = report.is_hazard};
}

}  // namespace tilefuzz
