#include "harness/model/summary_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/errors.h"
#include "base/text.h"
#include "harness/model/json_field.h"

namespace tilefuzz {

// These are static because JsonField's templates would not find them in an unnamed namespace.

static void transfer(const JsonField& field, ValueCounts& counts) {
  field.required("cases", counts.judged);
  field.required("refused", counts.refused);
}

// One word for each: its hash, then "i" if it holds its instruction, and "s" if it uses scratch.
static void transfer(const JsonField& field, std::vector<CodeSummary::Build>& builds) {
  std::vector<std::string> words;
  words.reserve(builds.size());
  for (const CodeSummary::Build& build : builds)
    words.push_back(build.hash + (build.holds_instruction ? "i" : "") + (build.uses_scratch ? "s" : ""));
  std::string text = fmt::format("{}", fmt::join(words, " "));
  transfer(field, text);
  if (!field.is_reading()) return;

  for (const std::string& word : split(text, ' ')) {
    if (word.empty()) continue;
    builds.push_back({.hash = word.substr(0, word.find_first_of("is")),
                      .holds_instruction = word.find('i') != std::string::npos,
                      .uses_scratch = word.ends_with('s')});
  }
}

static void transfer(const JsonField& field, CodeSummary& code) {
  field.optional("inspected", code.was_inspected);
  field.required("instruction_found", code.instruction_found);
  field.required("use_scratch", code.use_scratch);
  field.required("most_scratch_bytes", code.most_scratch_bytes);
  field.text_or_null("most_scratch_in", code.most_scratch_in);
  field.optional("keys", code.builds);
}

static void transfer(const JsonField& field, CorpusSummary& corpus) {
  field.optional("cases", corpus.cases);
  field.optional("replayed", corpus.replayed);
  field.optional("added", corpus.added);
  field.optional("pruned", corpus.pruned);
}

static void transfer(const JsonField& field, TargetSummary::Shape& shape) {
  if (field.open_list(shape.size()) != shape.size()) field.reject("a list of M, N and K");
  for (size_t axis = 0; axis < shape.size(); ++axis) transfer(field.item(axis), shape[axis]);
}

static void transfer(const JsonField& field, Hazard& hazard) {
  field.required("kind", hazard.kind);
  field.required("site", hazard.site);
  field.required("reason", hazard.reason);
  field.required("cases", hazard.cases);
  field.optional("inline_case", hazard.first_case, !hazard.first_case.empty());
  // It names a file.
  if (hazard.site.id.find_first_not_of("0123456789abcdef") != std::string::npos)
    field.member("site").member("id").reject("hexadecimal");
}

static void transfer(const JsonField& field, Reach& reach) {
  field.required("m", reach.largest_m);
  field.required("n", reach.largest_n);
  field.required("k", reach.largest_k);
  field.required("tiles", reach.most_tiles);
  field.required("k_steps", reach.most_k_steps);
  field.required("empty_k", reach.has_empty_k);
}

static void transfer(const JsonField& field, BandCounts& band) {
  field.required("cases", band.cases);
  field.required("seconds", band.seconds);
}

static void transfer(const JsonField& field, SizeShares& sizes) {
  field.required("small", sizes.bands[0]);
  field.required("middling", sizes.bands[1]);
  field.required("large", sizes.bands[2]);
  field.required("multiprocessors", sizes.multiprocessors);
}

static void transfer(const JsonField& field, ConfigCount& configs) {
  field.required("count", configs.count);
  field.required("exact", configs.is_exact);
}

static void transfer(const JsonField& field, Limits& limits) {
  field.required("unrunnable", limits.unrunnable);
  field.required("refused", limits.refused);
}

static void transfer(const JsonField& field, TargetSummary& target) {
  field.required("target", target.target);
  field.required("arch", target.arch);
  field.required("execution", target.execution);
  field.required("device", target.device);
  field.required("model", target.model);
  field.required("cases", target.cases);
  field.required("configs", target.configs);
  field.required("failed", target.failed);
  field.required("refused", target.refused);
  field.required("unrunnable", target.unrunnable);
  field.optional("unchecked", target.unchecked);
  const JsonField reasons = field.member("reasons");
  reasons.required("refused", target.why_refused);
  reasons.required("unrunnable", target.why_unrunnable);
  reasons.required("unchecked", target.why_unchecked);
  const JsonField outputs = field.member("outputs");
  outputs.required("checked", target.checked_outputs);
  outputs.required("unchecked", target.unchecked_outputs);
  field.required("left_unchecked", target.left_unchecked);
  field.optional("median_shape", target.median_shape);
  field.optional("reach", target.reach);
  field.optional("sizes", target.sizes);
  field.optional("legal_configs", target.legal_configs);
  field.optional("pins", target.pins);
  field.optional("hazards", target.hazards);
  field.optional("unfinished", target.unfinished);
  field.required("relations", target.relations);
  field.optional("values", target.values);
  field.required("code", target.code);
  field.optional("coverage", target.coverage);
  field.optional("skipped", target.skipped);
  field.optional("corpus", target.corpus);
  field.required("notes", target.notes);
  field.optional("seconds", target.seconds, target.seconds.has_value());
}

static void transfer(const JsonField& field, Shard& shard) {
  field.required("index", shard.index);
  field.required("count", shard.count);
  if (shard.count < 1 || shard.count > Shard::kMost)
    field.member("count").reject(fmt::format("from 1 to {}", Shard::kMost));
}

static void transfer(const JsonField& field, MergedRun& run) {
  field.required("folder", run.folder);
  field.required("cases", run.cases);
  field.optional("seed", run.seed);
  field.optional("shard", run.shard);
  field.optional("interrupted", run.interrupted);
  field.required("of", run.targets);
}

static void transfer(const JsonField& field, DeviceComparison::Entry& entry) {
  field.required("case", entry.case_path);
  field.required("reason", entry.reason);
}

static void transfer(const JsonField& field, DeviceComparison& comparison) {
  field.required("device", comparison.device);
  field.required("execution", comparison.execution);
  field.required("equal", comparison.equal);
  field.required("different", comparison.different);
  field.required("not_compared", comparison.not_compared);
}

static void transfer(const JsonField& field, RunKind& command) { field.word(kRunKindNames, command); }

// The list "lost" ends with a sentence for each missing shard. Those follow from the runs, and so are not kept.
static void transfer_merged_runs(const JsonField& field, Summary& summary) {
  const bool is_merge = summary.command == RunKind::merge;
  std::vector<std::string> lost = summary.lost_runs();
  field.optional("lost", lost, is_merge);
  field.optional("runs", summary.runs, is_merge);
  lost.resize(lost.size() - std::min(lost.size(), summary.missing_shards().size()));
  summary.damaged_runs = std::move(lost);
}

static void transfer(const JsonField& field, Summary& summary) {
  field.optional("command", summary.command);
  field.required("cases", summary.cases);
  field.required("seconds", summary.seconds);
  field.required("targets", summary.targets);
  field.required("findings", summary.findings);
  field.optional("known", summary.known);
  field.optional("version", summary.version);
  field.optional("limits", summary.limits, summary.command == RunKind::fuzz || summary.command == RunKind::merge);
  field.optional("seed", summary.seed, summary.seed.has_value());
  field.optional("interrupted", summary.interrupted, summary.command == RunKind::fuzz);
  field.optional("shard", summary.shard, summary.shard.has_value());
  field.optional("compile_only", summary.compile_only, summary.compile_only.has_value());
  const bool has_ended = summary.compile_only.has_value();
  field.optional("unavailable", summary.unavailable, has_ended || summary.command == RunKind::merge);
  field.optional("error", summary.error, summary.error.has_value());
  field.optional("against", summary.against, summary.against.has_value());
  transfer_merged_runs(field, summary);
}

// A merge copies these files.
static void require_files_within_folder(const Finding& finding) {
  for (const fs::path name :
       {finding.case_path, finding.original_path, finding.evidence_path, finding.reproducer_path}) {
    if (name.is_absolute() || std::ranges::count(name, "..") > 0)
      throw BadInput("it names a file outside its folder: " + name.string());
  }
}

Summary read_summary(const fs::path& path) {
  try {
    const Json file = read_json(path, 256);
    const JsonField root = JsonField::reading(file);
    if (!root.has("format")) throw BadInput("it is not a summary: it lacks the key 'format'");
    require_format(file, kSummaryFormat);
    Summary summary;
    transfer(root, summary);
    for (Finding& finding : summary.findings) {
      require_files_within_folder(finding);
      // The first release's summaries name a finding's case file, and do not hold it.
      if (finding.inline_case.empty())
        finding.inline_case = StoredCase::read_if_there(path.parent_path() / finding.case_path);
    }
    return summary;
  } catch (const BadInput& error) {
    throw BadInput(fmt::format("{} cannot be used: {}", path.string(), error.what()));
  } catch (const std::system_error& error) {
    throw BadInput(fmt::format("{} cannot be read: {}", path.string(), error.code().message()));
  }
}

Json to_json(Summary summary) {
  Json file{{"format", kSummaryFormat}};
  transfer(JsonField::writing(file), summary);
  return file;
}

void write_summary(const Summary& summary, const fs::path& path) { write_file(path, dump(to_json(summary))); }

}  // namespace tilefuzz
