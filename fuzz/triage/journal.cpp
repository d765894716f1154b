#include "fuzz/triage/journal.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "harness/model/json_field.h"

namespace tilefuzz {
namespace {

enum class Action : uint8_t { add_known, record, settle, withdraw, set_status, add_matcher, count_repeat };
constexpr std::array<std::string_view, 7> kActionNames{"add_known",  "record",      "settle",      "withdraw",
                                                       "set_status", "add_matcher", "count_repeat"};

// A lock of this kind belongs to the process, so it goes when its holder dies.
void set_lock(int fd, short type) {
  flock lock{.l_type = type, .l_whence = SEEK_SET, .l_start = 0, .l_len = 1};
  while (fcntl(fd, F_SETLKW, &lock) != 0 && errno == EINTR) {
  }
}

// Those that it came with, and those of its matchers.
std::vector<Conditions> other_forms_of(const Journal::Entry& entry) {
  const std::optional<StoredSignature>& signature = entry.identity.signature;
  std::vector<Conditions> forms = entry.identity.other_forms;
  for (const Signature& matcher : entry.matchers) {
    Conditions form = matcher.expressions();
    if (signature && form == signature->conditions) continue;
    if (std::ranges::count(forms, form) == 0) forms.push_back(std::move(form));
  }
  return forms;
}

// Of several architectures, one that fails decides, and then one that passes.
void update_status(Journal::Entry& entry, KnownStatus status, const std::string& why_unchecked) {
  if (entry.status == KnownStatus::fails) return;
  if (entry.status == KnownStatus::passes && status == KnownStatus::unchecked) return;
  entry.status = status;
  entry.why_unchecked = why_unchecked;
}

}  // namespace

// One line of the file: a call of one of the journal's functions, with its arguments.
struct Journal::Event {
  Action action = Action::record;
  std::string id;
  KnownFinding known;
  Finding finding;
  bool settled = false;
  std::string arch;
  KnownStatus status = KnownStatus::unchecked;
  std::string why_unchecked;
  std::string target;
  Kind kind = Kind::mismatch;
  Conditions conditions;

  void transfer(const JsonField& field) {
    field.member("action").word(kActionNames, action);
    field.required("id", id);
    if (action == Action::add_known) field.required("known", known);
    if (action == Action::record) {
      field.required("finding", finding);
      field.required("settled", settled);
    }
    if (action == Action::set_status) {
      field.required("arch", arch);
      field.required("status", status);
      field.required("why", why_unchecked);
    }
    if (action == Action::add_matcher) {
      field.required("target", target);
      field.required("kind", kind);
      field.required("conditions", conditions);
    }
  }
};

Journal::Journal(int fd) : file_(fcntl(fd, F_DUPFD_CLOEXEC, 0)) {}

void Journal::append(Event event) const {
  Json json;
  event.transfer(JsonField::writing(json));
  file_.write_all("\n" + json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n");
}

const std::vector<Journal::Entry>& Journal::read() {
  std::string text = file_.read_from(offset_);
  text.resize(text.rfind('\n') + 1);
  offset_ += text.size();
  for (const std::string& line : split(text, '\n')) {
    const Json json = Json::parse(line, nullptr, false);
    if (!json.is_object()) continue;  // A writer may have been killed within a line.
    Event event;
    event.transfer(JsonField::reading(json));
    apply(event);
  }
  return entries_;
}

void Journal::apply(const Event& event) {
  auto entry = std::ranges::find_if(entries_, [&](const Entry& each) { return each.identity.id == event.id; });
  if (entry == entries_.end()) {
    if (event.action != Action::add_known && event.action != Action::record) return;
    entry = entries_.insert(entries_.end(), Entry{});
  }
  switch (event.action) {
    case Action::add_known: *entry = {.identity = event.known, .settled = true, .known = true}; break;
    case Action::record: {
      const std::string note = entry->identity.note;
      entry->identity = KnownFinding::of(event.finding);
      entry->identity.note = note;
      entry->finding = event.finding;
      entry->settled = event.settled;
      break;
    }
    case Action::settle: entry->settled = true; break;
    case Action::withdraw: entries_.erase(entry); break;
    case Action::set_status:
      entry->checked_on.insert(event.arch);
      update_status(*entry, event.status, event.why_unchecked);
      break;
    case Action::add_matcher: {
      Signature& matcher = entry->matchers.emplace_back(Signature{.target = event.target, .kind = event.kind});
      for (const std::string& expression : event.conditions) matcher.conditions.push_back(Condition::parse(expression));
      break;
    }
    case Action::count_repeat:
      ++entry->repeats;
      entry->status = KnownStatus::fails;
      break;
  }
}

std::vector<Finding> Journal::new_findings() {
  std::vector<Finding> findings;
  for (const Entry& entry : read()) {
    if (entry.known || !entry.finding) continue;
    Finding& finding = findings.emplace_back(*entry.finding);
    finding.repeats = entry.repeats;
    finding.other_forms = other_forms_of(entry);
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
    outcomes.back().known.other_forms = other_forms_of(entry);
  }
  return outcomes;
}

int64_t Journal::count_new(bool only_settled) {
  return std::ranges::count_if(read(), [&](const Entry& e) { return !e.known && (e.settled || !only_settled); });
}

void Journal::add_known(const KnownFinding& known) {
  append({.action = Action::add_known, .id = known.id, .known = known});
}

void Journal::record(const Finding& finding, bool settled, const std::string& replaces) {
  const std::string& id = replaces.empty() ? finding.id : replaces;
  append({.action = Action::record, .id = id, .finding = finding, .settled = settled});
}

void Journal::settle(const std::string& id) { append({.action = Action::settle, .id = id}); }

void Journal::withdraw(const std::string& id) { append({.action = Action::withdraw, .id = id}); }

void Journal::set_status(const std::string& id, const std::string& arch, KnownStatus status,
                         const std::string& why_unchecked) {
  append({.action = Action::set_status, .id = id, .arch = arch, .status = status, .why_unchecked = why_unchecked});
}

void Journal::add_matcher(const std::string& id, const Signature& matcher) {
  append({.action = Action::add_matcher,
          .id = id,
          .target = matcher.target,
          .kind = matcher.kind,
          .conditions = matcher.expressions()});
}

void Journal::count_repeat(const std::string& id) { append({.action = Action::count_repeat, .id = id}); }

Journal::Lock::Lock(const Journal& journal) : fd_(journal.file_.fd()) { set_lock(fd_, F_WRLCK); }

Journal::Lock::~Lock() { set_lock(fd_, F_UNLCK); }

}  // namespace tilefuzz
