// The findings of one run, shared by all its processes: an append-only file that has no name.
#pragma once

#include <set>

#include "base/files.h"
#include "harness/model/known_finding.h"

namespace tilefuzz {

class Journal {
 public:
  // What a known finding may do with failures on one architecture.
  enum class Standing : uint8_t {
    covers,          // It takes those within its scope.
    being_measured,  // It will, once it has a scope.
    dormant,         // Its case passes. It takes only a finding that turns out to have its id.
    lapsed,          // It takes none.
  };

  struct Entry {
    std::string key;                 // Unlike its id, this never changes.
    int64_t revision = 0;            // Of its identity.
    KnownFinding identity;           // What it is recognised by, whether it is known or new.
    std::optional<Finding> finding;  // A known one has none, unless this run has measured it again.
    bool settled = false;            // Else it waits for triage.
    bool inherited = false;          // From a run that was killed.
    int64_t repeats = 0;

    // These are of a known one.
    bool known = false;
    KnownStatus status = KnownStatus::unchecked;
    std::string why_unchecked = "its target did not run";
    std::map<std::string, Standing> standings;  // By architecture, once its case has been run there.

    [[nodiscard]] Standing standing_on(const std::string& arch) const;
  };

  explicit Journal(int fd);

  // In the order that they were first seen.
  const std::vector<Entry>& read();
  // The same, as a summary lists them.
  std::vector<Finding> new_findings();
  std::vector<KnownOutcome> known_outcomes();
  int64_t count_new(bool only_settled);
  // Valid until the next call of any function here.
  const Entry* find(const std::string& key);

  void add_known(const KnownFinding& known);
  void inherit(const Finding& finding);
  // Gives its key.
  std::string add(const Finding& finding, bool settled);
  // Settles it. Its repeats and effects are kept.
  void update(const std::string& key, const Finding& finding);
  void withdraw(const std::string& key);
  void set_status(const std::string& key, const std::string& arch, KnownStatus status, Standing standing,
                  const std::string& why_unchecked = {});
  void set_site(const std::string& key, const Site& site);
  void add_effect(const std::string& key, Kind kind);
  void count_repeats(const std::string& key, int64_t count = 1);

  // For one who reads, and then adds a finding only if there is none like it.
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
  int64_t events_ = 0;
  std::vector<Entry> entries_;
};

}  // namespace tilefuzz
