#include "fuzz/journal.h"

#include <fcntl.h>

#include <cerrno>

#include "harness/system/text.h"

namespace tilefuzz {
namespace {

// A lock of this kind belongs to the process, so it goes when its holder dies.
void set_lock(int fd, short type) {
  flock lock{.l_type = type, .l_whence = SEEK_SET, .l_start = 0, .l_len = 1};
  while (fcntl(fd, F_SETLKW, &lock) != 0 && errno == EINTR) {
  }
}

}  // namespace

Journal::Journal(int fd) : file_(fcntl(fd, F_DUPFD_CLOEXEC, 0)) {}

const std::vector<Journal::Entry>& Journal::read() {
  std::string text = file_.read_from(offset_);
  text.resize(text.rfind('\n') + 1);
  offset_ += text.size();
  for (const std::string& line : split(text, '\n')) {
    if (!line.empty()) apply(Json::parse(line));
  }
  return entries_;
}

void Journal::apply(const Json& event) {
  const auto entry = std::ranges::find(entries_, event["id"], [](const Entry& e) { return e.summary["id"]; });
  if (event["event"] == "record") {
    Entry& recorded = entry != entries_.end() ? *entry : entries_.emplace_back();
    recorded.summary = event["summary"];
    recorded.settled = event["settled"];
  } else if (entry == entries_.end()) {
    return;
  } else if (event["event"] == "withdraw") {
    entries_.erase(entry);
  } else if (event["event"] == "repeat") {
    ++entry->repeats;
  } else {
    Signature& matcher = entry->matchers.emplace_back(Signature{.target = event["target"], .kind = event["kind"]});
    for (const Json& condition : event["conditions"]) matcher.conditions.push_back({condition[0], condition[1]});
  }
}

void Journal::append(const Json& event) const {
  file_.write_all(event.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n");
}

void Journal::record(const Finding& finding, bool settled, const std::string& replaces) {
  append({{"event", "record"},
          {"id", replaces.empty() ? finding.id : replaces},
          {"summary", finding.summary()},
          {"settled", settled}});
}

void Journal::withdraw(const std::string& id) { append({{"event", "withdraw"}, {"id", id}}); }
void Journal::count_repeat(const std::string& id) { append({{"event", "repeat"}, {"id", id}}); }

void Journal::add_matcher(const std::string& id, const Signature& matcher) {
  Json conditions = Json::array();
  for (const Condition& condition : matcher.conditions)
    conditions.push_back(Json::array({condition.key, condition.expression}));
  append({{"event", "matcher"},
          {"id", id},
          {"target", matcher.target},
          {"kind", matcher.kind},
          {"conditions", conditions}});
}

Journal::Lock::Lock(const Journal& journal) : fd_(journal.file_.fd()) { set_lock(fd_, F_WRLCK); }

Journal::Lock::~Lock() { set_lock(fd_, F_UNLCK); }

}  // namespace tilefuzz
