// The commands that run saved cases: replay and minimize.
#include <fmt/format.h>

#include <list>

#include "base/text.h"
#include "cli/catalog.h"
#include "cli/commands.h"
#include "cli/common.h"
#include "fuzz/campaign/tally.h"
#include "fuzz/search/relations.h"
#include "fuzz/triage/known.h"
#include "fuzz/triage/triage.h"
#include "harness/run/comparison.h"
#include "harness/run/probes.h"
#include "harness/run/recording.h"

namespace tilefuzz {
namespace {

struct SavedCase {
  fs::path path;
  Case c;
  std::string finding_id;
};

// The cases of one target on one device. One that cannot run here has an obstacle instead of a device.
struct Group {
  const Target* target;
  std::string arch;
  std::optional<DeviceSpec> device;
  std::string obstacle;
  std::vector<SavedCase> cases;
};

// Reads every file before any is run, so that bad input never leaves a run half done.
class Groups {
 public:
  Groups(const std::vector<std::string>& paths, const std::string& device)
      : chosen_(device == "auto" ? std::nullopt : std::optional(DeviceSpec::find(device))) {
    for (const std::string& path : paths) {
      const std::vector<fs::path> files = fs::is_directory(path) ? find_case_files(path) : std::vector<fs::path>{path};
      if (files.empty()) throw BadInput(fmt::format("there is no case file (*.json) in {}", path));
      for (const fs::path& file : files) add(CaseFile(file));
    }
  }

  [[nodiscard]] const std::list<Group>& all() const { return groups_; }

 private:
  const Target& target_of(const CaseFile& file) {
    try {
      const std::string place = file.find_target_file();
      if (!targets_.contains(place)) targets_.emplace(place, open_target(file.target(), place));
      const Target& target = targets_.at(place);
      if (target.declaration.archs.empty()) throw CannotCheck(target.declaration.unavailable);
      if (target.declaration.supports(file.arch())) return target;
      throw BadInput(fmt::format("its arch is '{}', and {} runs on {}", file.arch(), target.name,
                                 join_words(target.declaration.archs)));
    } catch (const BadInput& error) {
      throw BadInput(fmt::format("bad case file {}: {}", file.path().string(), error.what()));
    }
  }

  Group& group_for(const Target& target, const std::string& arch, const std::string& illegal) {
    for (Group& group : groups_) {
      if (group.target == &target && group.arch == arch && illegal.empty() &&
          !group.obstacle.starts_with("it is not legal"))
        return group;
    }
    const std::optional<DeviceSpec> device = chosen_ ? chosen_ : choose_device(target, arch);
    std::string obstacle = device ? why_unavailable(target, device)
                                  : fmt::format("this machine has no {} GPU or emulator; --device names another", arch);
    if (!illegal.empty()) obstacle = "it is not legal there: " + illegal;
    return groups_.emplace_back(Group{.target = &target, .arch = arch, .device = device, .obstacle = obstacle});
  }

  // With --device, a case runs on another architecture than its own, if it is legal there.
  void add(const CaseFile& file) {
    const Target& target = target_of(file);
    Case c = file.read(Space(target.declaration, file.arch()));
    c.target = target.name;
    c.target_folder = target.folder;
    std::string illegal;
    if (chosen_ && target.declaration.supports(chosen_->arch)) {
      const Space space(target.declaration, chosen_->arch);
      illegal = space.why_illegal(space.point_of(c));
      c.arch = chosen_->arch;
    }
    group_for(target, c.arch, illegal)
        .cases.push_back({.path = file.path(), .c = std::move(c), .finding_id = file.finding_id()});
  }

  std::optional<DeviceSpec> chosen_;
  std::map<std::string, Target> targets_;
  std::list<Group> groups_;
};

void print_result(const SavedCase& saved, const Group& group, const Result& result) {
  const std::string where = group.obstacle.empty() && group.device
                                ? fmt::format(" on {} ({})", group.device->name(), group.device->execution())
                                : "";
  fmt::print("{}: {}{}{}\n", saved.path.string(),
             result.failed() ? fmt::format("FAILED, {}", name_of(result.kind)) : std::string(name_of(result.status)),
             where, result.reason.empty() ? "" : ": " + result.reason);
  for (const std::string& line : split(result.detail, '\n')) {
    if (!line.empty()) fmt::print("    {}\n", line);
  }
  static_cast<void>(std::fflush(stdout));
}

Json summarise(const Tally& tally, const Group& group) {
  if (group.device) return tally.summary(group.target->name, *group.device);
  // Nothing ran, on hardware or otherwise.
  Json summary =
      tally.summary(group.target->name, {.api = DeviceSpec::Api::cuda, .arch = group.arch, .model = "absent"});
  summary["device"] = "no device";
  return summary;
}

// Compares each case's output with that of a second device.
class SecondDevice {
 public:
  SecondDevice(const std::string& name, double watchdog_seconds)
      : device_(DeviceSpec::find(name)), watchdog_seconds_(watchdog_seconds) {}

  void compare(Session& first, const SavedCase& saved) {
    Comparison comparison{.outcome = Comparison::Outcome::not_compared,
                          .reason = why_unavailable(first.target, device_)};
    if (comparison.reason.empty()) {
      if (!session_ || session_->target.name != first.target.name)
        session_ = std::make_unique<Session>(first.target, device_, watchdog_seconds_);
      try {
        comparison = compare_devices(first, *session_, saved.c);
      } catch (const Cancelled&) {
        comparison.reason = "the run was interrupted";
      }
    }
    if (comparison.outcome == Comparison::Outcome::equal) {
      ++equal_;
      return;
    }
    const bool differs = comparison.outcome == Comparison::Outcome::different;
    fmt::print("    {}: {}\n", differs ? "DIFFERENT" : "not compared", comparison.reason);
    (differs ? different_ : not_compared_).push_back({{"case", saved.path}, {"reason", comparison.reason}});
  }

  [[nodiscard]] Json summary() const {
    return {{"device", device_.name()},
            {"execution", device_.execution()},
            {"equal", equal_},
            {"different", different_},
            {"not_compared", not_compared_}};
  }

 private:
  DeviceSpec device_;
  double watchdog_seconds_;
  std::unique_ptr<Session> session_;
  int64_t equal_ = 0;
  Json different_ = Json::array();
  Json not_compared_ = Json::array();
};

// Calls `on_result` for each case that was run.
template <class OnResult>
Json run_group(const Group& group, double watchdog_seconds, const OnResult& on_result) {
  Tally tally;
  if (!group.obstacle.empty() || !group.device) {
    tally.unrunnable[group.obstacle] = std::ssize(group.cases);
    for (const SavedCase& saved : group.cases)
      print_result(saved, group, {.status = Status::unrunnable, .reason = group.obstacle});
    return summarise(tally, group);
  }
  Session session(*group.target, *group.device, watchdog_seconds);
  for (size_t i = 0; i < group.cases.size(); ++i) {
    for (size_t ahead = i; ahead < std::min(group.cases.size(), i + available_cores() + 1); ++ahead)
      session.runner.prefetch(group.cases[ahead].c);
    const SavedCase& saved = group.cases[i];
    Result result{.status = Status::unrunnable, .reason = "the run was interrupted"};
    try {
      session.runner.set_cancel(interrupted);
      result = session.runner.run(saved.c);
      locate_uninitialized(session.runner, saved.c, result);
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

void keep(Session& session, Finding& finding, const fs::path& out) {
  finding.save(out);
  try {
    finding.save_evidence(
        out, {{"format", kEvidenceFormat}, {"recording", record(session.runner, finding.c, finding.result.kind)}});
  } catch (const Cancelled&) {
    return;
  }
  write_reproducer(finding.summary(), out);
}

// Sets the entry's status. False where the case fails in another way than is known.
bool take_as_known(Json& entry, const Result& result) {
  const std::string kind = entry["kind"];
  if (result.failed() && !kind.empty() && kind != name_of(result.kind)) return false;
  const bool is_gone = result.status == Status::passed && kind != name_of(Kind::nondeterministic);
  if (!result.failed() && (!is_gone || entry["status"] == "fails")) return true;
  entry["status"] = result.failed() ? "fails" : "passes";
  entry.erase("why");
  return true;
}

int exit_code(const Json& summary) {
  const Json against = summary.value("against", Json::object());
  if (!summary["findings"].empty() || !against.value("different", Json()).empty()) return kFindings;
  if (!against.value("not_compared", Json()).empty()) return kCannotCheck;
  const auto unchecked = [](const Json& target) { return target["cases"] == 0 || target["unrunnable"] != 0; };
  return std::ranges::any_of(summary["targets"], unchecked) ? kCannotCheck : kClean;
}

}  // namespace

int replay_command(const std::vector<std::string>& paths, const RunOptions& options, const std::string& against) {
  const Clock::time_point started = Clock::now();
  const double watchdog = parse_duration(options.watchdog, "--watchdog");
  const Groups groups(paths, options.device);
  const auto second = against.empty() ? nullptr : std::make_unique<SecondDevice>(against, watchdog);
  if (!options.out.empty()) require_writable_folder(options.out, "--out");

  Json known = read_known(options.known);
  for (Json& entry : known) entry.update({{"status", "unchecked"}, {"why", "its case did not run"}});

  Json targets = Json::array();
  Json findings = Json::array();
  for (const Group& group : groups.all()) {
    targets.push_back(run_group(group, watchdog, [&](Session& session, const SavedCase& saved, const Result& result) {
      if (second) second->compare(session, saved);
      if (Json* entry = find_known(known, saved.finding_id, to_json(saved.c));
          entry != nullptr && take_as_known(*entry, result))
        return;
      if (!result.failed()) return;
      Finding finding = describe_failure(session.space, saved.c, result, session.device.execution());
      finding.found_after_seconds = seconds_since(started);
      if (!options.out.empty()) keep(session, finding, options.out);
      findings.push_back(finding.summary());
      findings.back()["replayed"] = saved.path;
    }));
  }
  Json summary = make_summary("replay", seconds_since(started), targets, findings);
  summary["known"] = known;
  if (second) summary["against"] = second->summary();
  finish_run(summary, options.out);
  return exit_code(summary);
}

int minimize_command(const std::string& path, const RunOptions& options) {
  const Clock::time_point started = Clock::now();
  const double watchdog = parse_duration(options.watchdog, "--watchdog");
  if (fs::is_directory(path)) throw BadInput(fmt::format("{} is a folder, and minimize takes one case file", path));
  const Groups groups({path}, options.device);
  const fs::path out = options.out.empty() ? kDefaultOut : options.out;
  require_writable_folder(out, "--out");

  const Descriptor journal_file = Descriptor::anonymous_file();
  Journal journal(journal_file.fd());
  const Json target =
      run_group(groups.all().front(), watchdog, [&](Session& session, const SavedCase& saved, const Result& result) {
        if (!result.failed()) return;
        Triage(session.runner, journal, out, session.device.execution(), std::chrono::hours(24))
            .handle({.c = saved.c, .result = result, .after_seconds = seconds_since(started)}, interrupted);
      });
  Json findings = Json::array();
  for (const Journal::Entry& entry : journal.read()) {
    findings.push_back(entry.report());
    report_finding(entry.summary, out);
  }
  if (findings.empty()) fmt::print("The case does not fail, so there is nothing to minimize.\n");
  const Json summary = make_summary("minimize", seconds_since(started), Json::array({target}), findings);
  finish_run(summary, out);
  return exit_code(summary);
}

}  // namespace tilefuzz
