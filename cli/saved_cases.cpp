#include "cli/saved_cases.h"

#include <fmt/format.h>

#include "base/text.h"
#include "cli/catalog.h"
#include "cli/interrupt.h"
#include "fuzz/campaign/tally.h"
#include "fuzz/search/relations.h"
#include "harness/model/size_limits.h"
#include "harness/run/probes.h"

namespace tilefuzz {
namespace {

std::string indented(const std::string& text) {
  std::string lines;
  for (const std::string& line : split(text, '\n')) lines += line.empty() ? "" : "    " + line + "\n";
  return lines;
}

void print_result(const SavedCase& saved, const CaseGroup& group, const Result& result) {
  const std::string where = group.why_unrunnable.empty() && group.device
                                ? fmt::format(" on {} ({})", group.device->name(), name_of(group.device->execution()))
                                : "";
  if (!result.failed())
    fmt::print("{}: {}{}{}\n{}", saved.path.string(), name_of(result.status), where,
               result.reason.empty() ? "" : ": " + result.reason, indented(result.detail));
  for (const Symptom& symptom : result.symptoms) {
    fmt::print("{}: FAILED, {}{}: {}\n", saved.path.string(), name_of(symptom.kind), where, symptom.reason);
    fmt::print("{}{}", indented(symptom.detail), indented(symptom.why));
  }
  static_cast<void>(std::fflush(stdout));
}

TargetSummary summarise(const Tally& tally, const CaseGroup& group) {
  if (group.device) return tally.summary(*group.target, *group.device);
  // Nothing ran, on hardware or otherwise.
  TargetSummary summary =
      tally.summary(*group.target, {.api = DeviceSpec::Api::cuda, .arch = group.arch, .model = "absent"});
  summary.device = "no device";
  return summary;
}

}  // namespace

SavedCases::SavedCases(const std::vector<std::string>& paths, const std::string& device)
    : chosen_(device == "auto" ? std::nullopt : std::optional(DeviceSpec::find(device))) {
  for (const std::string& path : paths) {
    const std::vector<fs::path> files = fs::is_directory(path) ? find_case_files(path) : std::vector<fs::path>{path};
    if (files.empty()) throw BadInput(fmt::format("there is no case file (*.json) in {}", path));
    for (const fs::path& file : files) add(CaseFile(file));
  }
}

const Target& SavedCases::target_of(const CaseFile& file) {
  try {
    const std::string place = file.find_target_file();
    const bool is_python = split_test_name(place).first.extension() == ".py";
    const std::pair key{place, is_python ? arch_at_import(chosen_, file.arch()) : ""};
    if (!targets_.contains(key)) targets_.emplace(key, open_target(file.target(), place, key.second));
    const Target& target = targets_.at(key);
    if (target.declaration.archs.empty()) throw CannotCheck(target.declaration.unavailable);
    if (target.declaration.supports(file.arch())) return target;
    throw BadInput(fmt::format("its arch is '{}', and {} runs on {}", file.arch(), target.name,
                               join_words(target.declaration.archs)));
  } catch (const BadInput& error) {
    throw BadInput(fmt::format("bad case file {}: {}", file.path().string(), error.what()));
  }
}

CaseGroup& SavedCases::group_for(const Target& target, const std::string& arch) {
  for (CaseGroup& group : groups_) {
    if (group.target == &target && group.arch == arch && !group.is_illegal) return group;
  }
  return add_group(target, arch);
}

CaseGroup& SavedCases::add_group(const Target& target, const std::string& arch) {
  const std::optional<DeviceSpec> device = chosen_ ? chosen_ : choose_device(target, arch);
  const std::string why = device ? why_unavailable(target, device)
                                 : fmt::format("this machine has no {} GPU or emulator; --device names another", arch);
  return groups_.emplace_back(CaseGroup{.target = &target, .arch = arch, .device = device, .why_unrunnable = why});
}

// With --device, a case runs on another architecture than its own, if it is legal there.
void SavedCases::add(const CaseFile& file) {
  const Target& target = target_of(file);
  Case c = file.read(Space(target.declaration, file.arch()));
  c.target = target.name;
  c.target_folder = target.folder;
  std::string why_illegal;
  if (chosen_ && target.declaration.supports(chosen_->arch)) {
    const Space space(target.declaration, chosen_->arch);
    why_illegal = space.why_illegal(space.point_of(c));
    c.arch = chosen_->arch;
  }
  CaseGroup& group = why_illegal.empty() ? group_for(target, c.arch) : add_group(target, c.arch);
  const std::string excess = check_host_size(c.problem);
  if (!excess.empty() && !file.names_inputs_version() && (!group.device || group.device->emulated())) {
    throw BadInput(fmt::format("bad case file {}: the problem is too large: {}. Only a GPU takes more.",
                               file.path().string(), excess));
  }
  if (!why_illegal.empty()) {
    group.is_illegal = true;
    group.why_unrunnable = "it is not legal there: " + why_illegal;
  }
  group.cases.push_back({.path = file.path(), .c = std::move(c), .finding_id = file.finding_id()});
}

TargetSummary run_group(const CaseGroup& group, const RunOptions& options, const OnResult& on_result) {
  Tally tally;
  if (!group.why_unrunnable.empty() || !group.device) {
    tally.unrunnable[group.why_unrunnable] = std::ssize(group.cases);
    for (const SavedCase& saved : group.cases)
      print_result(saved, group, {.status = Status::unrunnable, .reason = group.why_unrunnable});
    return summarise(tally, group);
  }
  Session session(*group.target, *group.device, parse_duration(options.watchdog, "--watchdog"));
  session.runner.set_strict(options.strict);
  for (size_t i = 0; i < group.cases.size(); ++i) {
    for (size_t ahead = i; ahead < std::min(group.cases.size(), i + available_cores() + 1); ++ahead)
      session.runner.prefetch(group.cases[ahead].c);
    const SavedCase& saved = group.cases[i];
    Result result{.status = Status::unrunnable, .reason = "the run was interrupted"};
    try {
      session.runner.set_cancel(interrupted);
      result = session.runner.run(saved.c);
      for (Symptom& symptom : result.symptoms) locate_uninitialized(session.runner, saved.c, symptom);
    } catch (const Cancelled&) {
      tally.unrunnable[result.reason] = static_cast<int64_t>(group.cases.size() - i);
      break;
    }
    tally.count(session.space, saved.c, result, relations_of(saved.c, session.space));
    print_result(saved, group, result);
    on_result(session, saved, result);
  }
  session.executor.note_output(tally.notes);
  return summarise(tally, group);
}

}  // namespace tilefuzz
