#include "fuzz/triage/journal.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "fuzz/triage/records.h"
#include "harness/model/json_field.h"

namespace tilefuzz {
namespace {

enum class Action : uint8_t {
  add_known,
  inherit,
  add,
  update,
  withdraw,
  set_status,
  set_site,
  add_effect,
  count_repeats
};
constexpr std::array<std::string_view, 9> kActionNames{
    "add_known", "inherit", "add", "update", "withdraw", "set_status", "set_site", "add_effect", "count_repeats"};
constexpr std::array<std::string_view, 4> kStandingNames{"covers", "being_measured", "dormant", "lapsed"};

// A lock of this kind belongs to the process, so it goes when its holder dies.
void set_lock(int fd, short type) {
  flock lock{.l_type = type, .l_whence = SEEK_SET, .l_start = 0, .l_len = 1};
  while (fcntl(fd, F_SETLKW, &lock) != 0 && errno == EINTR) {
  }
}

// Of several architectures, one that fails decides, and then one that passes.
void update_status(Journal::Entry& entry, KnownStatus status, const std::string& why_unchecked) {
  if (entry.status == KnownStatus::fails) return;
  if (entry.status == KnownStatus::passes && status == KnownStatus::unchecked) return;
  entry.status = status;
  entry.why_unchecked = why_unchecked;
}

void take_finding(Journal::Entry& entry, const Finding& finding) {
  const KnownFinding before = std::exchange(entry.identity, KnownFinding::of(finding));
  entry.identity.note = before.note;
  entry.identity.scope.other_sites = before.scope.other_sites;
  for (const std::string& effect : before.scope.effects) {
    if (std::ranges::count(finding.scope.effects, effect) == 0) entry.identity.scope.effects.push_back(effect);
  }
  entry.finding = finding;
}

}  // namespace

// One line of the file: a call of one of the journal's functions, with its arguments.
struct Journal::Event {
  Action action = Action::add;
  std::string key;
  KnownFinding known;
  Finding finding;
  bool settled = false;
  std::string arch;
  KnownStatus status = KnownStatus::unchecked;
  Standing standing = Standing::lapsed;
  std::string why_unchecked;
  Site site;
  Kind kind = Kind::mismatch;
  int64_t count = 0;

  void transfer(const JsonField& field) {
    field.member("action").word(kActionNames, action);
    field.required("key", key);
    if (action == Action::add_known) field.required("known", known);
    if (action == Action::inherit || action == Action::add || action == Action::update) {
      field.required("finding", finding);
      field.required("settled", settled);
    }
    if (action == Action::set_status) {
      field.required("arch", arch);
      field.required("status", status);
      field.member("standing").word(kStandingNames, standing);
      field.required("why", why_unchecked);
    }
    if (action == Action::set_site) field.required("site", site);
    if (action == Action::add_effect) field.required("kind", kind);
    if (action == Action::count_repeats) field.required("count", count);
  }
};

Journal::Standing Journal::Entry::standing_on(const std::string& arch) const {
  if (!known) return Standing::covers;
  const auto found = standings.find(arch);
  return found == standings.end() ? Standing::lapsed : found->second;
}

Journal::Journal(int fd) : file_(fcntl(fd, F_DUPFD_CLOEXEC, 0)) {}

void Journal::append(Event event) const {
  Json json;
  event.transfer(JsonField::writing(json));
  append_record(file_, json);
}

const std::vector<Journal::Entry>& Journal::read() {
  for (const Record& record : read_records(file_, offset_)) {
    offset_ = record.end;
    Event event;
    event.transfer(JsonField::reading(record.json));
    apply(event);
  }
  return entries_;
}

void Journal::apply(const Event& event) {
  auto entry = std::ranges::find(entries_, event.key, &Entry::key);
  if (entry == entries_.end()) {
    if (event.action != Action::add_known && event.action != Action::inherit && event.action != Action::add) return;
    entry = entries_.insert(entries_.end(), Entry{.key = event.key});
  }
  switch (event.action) {
    case Action::add_known: *entry = {.key = event.key, .identity = event.known, .settled = true, .known = true}; break;
    case Action::inherit:
    case Action::add:
    case Action::update:
      take_finding(*entry, event.finding);
      entry->revision = ++events_;
      entry->settled = event.settled;
      entry->inherited = event.action == Action::inherit;
      break;
    case Action::withdraw: entries_.erase(entry); break;
    case Action::set_status:
      entry->standings[event.arch] = event.standing;
      update_status(*entry, event.status, event.why_unchecked);
      break;
    case Action::set_site: entry->identity.scope.site = event.site; break;
    case Action::add_effect: entry->identity.scope.add_effect(event.kind); break;
    case Action::count_repeats:
      entry->repeats += event.count;
      entry->status = KnownStatus::fails;
      break;
  }
}

const Journal::Entry* Journal::find(const std::string& key) {
  const auto found = std::ranges::find(read(), key, &Entry::key);
  return found == entries_.end() ? nullptr : &*found;
}

std::vector<Finding> Journal::new_findings() {
  std::vector<Finding> findings;
  for (const Entry& entry : read()) {
    if (entry.known || !entry.finding) continue;
    Finding& finding = findings.emplace_back(*entry.finding);
    finding.repeats = entry.repeats;
    finding.scope = entry.identity.scope;
  }
  return findings;
}

std::vector<KnownOutcome> Journal::known_outcomes() {
  std::vector<KnownOutcome> outcomes;
  for (const Entry& entry : read()) {
    if (!entry.known) continue;
    outcomes.push_back({.known = entry.identity,
                        .status = entry.status,
                        .why_unchecked = entry.why_unchecked,
                        .repeats = entry.repeats,
                        .found_again = entry.finding});
    if (std::optional<Finding>& again = outcomes.back().found_again) again->scope = entry.identity.scope;
  }
  return outcomes;
}

int64_t Journal::count_new(bool only_settled) {
  return std::ranges::count_if(read(), [&](const Entry& e) { return !e.known && (e.settled || !only_settled); });
}

void Journal::add_known(const KnownFinding& known) {
  append({.action = Action::add_known, .key = "known " + known.id, .known = known});
}

void Journal::inherit(const Finding& finding) {
  append({.action = Action::inherit, .key = finding.case_path, .finding = finding});
}

std::string Journal::add(const Finding& finding, bool settled) {
  append({.action = Action::add, .key = finding.case_path, .finding = finding, .settled = settled});
  return finding.case_path;
}

void Journal::update(const std::string& key, const Finding& finding) {
  append({.action = Action::update, .key = key, .finding = finding, .settled = true});
}

void Journal::withdraw(const std::string& key) { append({.action = Action::withdraw, .key = key}); }

void Journal::set_status(const std::string& key, const std::string& arch, KnownStatus status, Standing standing,
                         const std::string& why_unchecked) {
  append({.action = Action::set_status,
          .key = key,
          .arch = arch,
          .status = status,
          .standing = standing,
          .why_unchecked = why_unchecked});
}

void Journal::set_site(const std::string& key, const Site& site) {
  append({.action = Action::set_site, .key = key, .site = site});
}

void Journal::add_effect(const std::string& key, Kind kind) {
  append({.action = Action::add_effect, .key = key, .kind = kind});
}

void Journal::count_repeats(const std::string& key, int64_t count) {
  append({.action = Action::count_repeats, .key = key, .count = count});
}

Journal::Lock::Lock(const Journal& journal) : fd_(journal.file_.fd()) { set_lock(fd_, F_WRLCK); }

Journal::Lock::~Lock() { set_lock(fd_, F_UNLCK); }

}  // namespace tilefuzz
