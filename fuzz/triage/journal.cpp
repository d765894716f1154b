#include "fuzz/triage/journal.h"

#include <fcntl.h>

#include <cerrno>

#include "base/text.h"

namespace tilefuzz {
namespace {

// A lock of this kind belongs to the process, so it goes when its holder dies.
void set_lock(int fd, short type) {
  flock lock{.l_type = type, .l_whence = SEEK_SET, .l_start = 0, .l_len = 1};
  while (fcntl(fd, F_SETLKW, &lock) != 0 && errno == EINTR) {
  }
}

}  // namespace

Json Journal::Entry::report() const {
  Json json = summary;
  json["repeats"] = repeats;
  Json& forms = json["other_forms"] = summary.value("other_forms", Json::array());
  for (const Signature& matcher : matchers) {
    Json conditions = Json::array();
    for (const Condition& condition : matcher.conditions) conditions.push_back(condition.expression);
    const bool is_signature = !summary["signature"].is_null() && conditions == summary["signature"]["conditions"];
    if (!is_signature && std::ranges::count(forms, conditions) == 0) forms.push_back(conditions);
  }
  if (known) json["status"] = status;
  if (known && status == "unchecked") json["why"] = why;
  return json;
}

Journal::Journal(int fd) : file_(fcntl(fd, F_DUPFD_CLOEXEC, 0)) {}

const std::vector<Journal::Entry>& Journal::read() {
  std::string text = file_.read_from(offset_);
  text.resize(text.rfind('\n') + 1);
  offset_ += text.size();
  for (const std::string& line : split(text, '\n')) {
    // A writer may have been killed within a line.
    if (const Json event = Json::parse(line, nullptr, false); event.is_object()) apply(event);
  }
  return entries_;
}

void Journal::apply(const Json& event) {
  const auto entry = std::ranges::find(entries_, event["id"], [](const Entry& e) { return e.summary["id"]; });
  if (event["event"] == "record") {
    Entry& recorded = entry != entries_.end() ? *entry : entries_.emplace_back();
    const Json note = recorded.known ? recorded.summary["note"] : Json();
    recorded.summary = event["summary"];
    if (recorded.known) recorded.summary["note"] = note;
    recorded.settled = event["settled"];
    recorded.known |= event.value("known", false);
  } else if (entry == entries_.end()) {
    return;
  } else if (event["event"] == "withdraw") {
    entries_.erase(entry);
  } else if (event["event"] == "repeat") {
    ++entry->repeats;
    entry->status = "fails";
  } else if (event["event"] == "status") {
    entry->checked_on.insert(event["arch"]);
    if (entry->status == "fails" || (entry->status == "passes" && event["status"] == "unchecked")) return;
    entry->status = event["status"];
    entry->why = event["why"];
  } else {
    Signature& matcher = entry->matchers.emplace_back(Signature{.target = event["target"], .kind = event["kind"]});
    for (const Json& condition : event["conditions"]) matcher.conditions.push_back(Condition::parse(condition));
  }
}

void Journal::append(const Json& event) const {
  file_.write_all("\n" + event.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n");
}

void Journal::record(const Finding& finding, bool settled, const std::string& replaces) {
  append({{"event", "record"},
          {"id", replaces.empty() ? finding.id : replaces},
          {"summary", finding.summary()},
          {"settled", settled}});
}

void Journal::carry_over(const Json& summary, bool known) {
  append({{"event", "record"}, {"id", summary["id"]}, {"summary", summary}, {"settled", known}, {"known", known}});
}

void Journal::record_as_it_is(const Json& summary) {
  append({{"event", "record"}, {"id", summary["id"]}, {"summary", summary}, {"settled", true}});
}

void Journal::set_status(const std::string& id, const std::string& arch, const std::string& status,
                         const std::string& why) {
  append({{"event", "status"}, {"id", id}, {"arch", arch}, {"status", status}, {"why", why}});
}

int64_t Journal::count_new(bool only_settled) {
  return std::ranges::count_if(read(), [&](const Entry& e) { return !e.known && (e.settled || !only_settled); });
}

void Journal::withdraw(const std::string& id) { append({{"event", "withdraw"}, {"id", id}}); }
void Journal::count_repeat(const std::string& id) { append({{"event", "repeat"}, {"id", id}}); }

void Journal::add_matcher(const std::string& id, const Signature& matcher) {
  Json conditions = Json::array();
  for (const Condition& condition : matcher.conditions) conditions.push_back(condition.expression);
  append({{"event", "matcher"},
          {"id", id},
          {"target", matcher.target},
          {"kind", matcher.kind},
          {"conditions", conditions}});
}

Journal::Lock::Lock(const Journal& journal) : fd_(journal.file_.fd()) { set_lock(fd_, F_WRLCK); }

Journal::Lock::~Lock() { set_lock(fd_, F_UNLCK); }

}  // namespace tilefuzz
