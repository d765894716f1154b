// The findings of one run, shared by all its processes: an append-only file that has no name.
#pragma once

#include <set>

#include "fuzz/triage/signature.h"
#include "harness/model/known_finding.h"

namespace tilefuzz {

class Journal {
 public:
  struct Entry {
    KnownFinding identity;           // What it is recognised by, whether it is known or new.
    std::optional<Finding> finding;  // A known one has none, unless this run has shrunk it again.
    bool settled = false;            // Else it is being shrunk, or its shrinker was killed, or an earlier run left it.
    // Sets of conditions by which a later failure is taken for this one: its signature's, and any learnt since.
    std::vector<Signature> matchers;
    int64_t repeats = 0;

    // These are of a known one.
    bool known = false;
    KnownStatus status = KnownStatus::unchecked;
    std::string why_unchecked = "its target did not run";
    std::set<std::string> checked_on;  // Architectures.
  };

  explicit Journal(int fd);

  // In the order that they were first seen.
  const std::vector<Entry>& read();
  // The same, as a summary lists them.
  std::vector<Finding> new_findings();
  std::vector<KnownOutcome> known_outcomes();
  int64_t count_new(bool only_settled);

  void add_known(const KnownFinding& known);
  // `replaces` is the id under which it was recorded before, if any.
  void record(const Finding& finding, bool settled, const std::string& replaces = {});
  // It stays as it is, and is not shrunk any further.
  void settle(const std::string& id);
  void withdraw(const std::string& id);
  void set_status(const std::string& id, const std::string& arch, KnownStatus status, const std::string& why_unchecked);
  void add_matcher(const std::string& id, const Signature& matcher);
  void count_repeat(const std::string& id);

  // One process shrinks at a time: two would most likely be shrinking the same bug.
  class Lock {
   public:
    explicit Lock(const Journal& journal);
    ~Lock();
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;

   private:
    int fd_;
  };

 private:
  struct Event;

  void append(Event event) const;
  void apply(const Event& event);

  Descriptor file_;
  size_t offset_ = 0;
  std::vector<Entry> entries_;
};

}  // namespace tilefuzz
