// The findings of one run, shared by all its processes: an append-only file that has no name.
#pragma once

#include <nlohmann/json.hpp>
#include <set>

#include "fuzz/triage/signature.h"
#include "harness/model/finding.h"

namespace tilefuzz {

class Journal {
 public:
  struct Entry {
    Json summary;
    bool settled = false;  // Else it is being shrunk, or its shrinker was killed, or an earlier run left it.
    bool known = false;
    // Of a known one: whether its case "fails" or "passes", or else "unchecked", and why.
    std::string status = "unchecked";
    std::string why = "its target did not run";
    std::set<std::string> checked_on;  // Architectures.
    // Sets of conditions by which a later failure is taken for this one: its signature's, and any learnt since.
    std::vector<Signature> matchers;
    int64_t repeats = 0;

    // Its place in summary.json.
    [[nodiscard]] Json report() const;
  };

  explicit Journal(int fd);

  // In the order that they were first seen.
  const std::vector<Entry>& read();

  // `replaces` is the id under which it was recorded before, if any.
  void record(const Finding& finding, bool settled, const std::string& replaces = {});
  // A finding of another run.
  void carry_over(const Json& summary, bool known);
  void set_status(const std::string& id, const std::string& arch, const std::string& status,
                  const std::string& why = {});
  void record_as_it_is(const Json& summary);
  // Findings that are not known.
  int64_t count_new(bool only_settled);
  void withdraw(const std::string& id);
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
  void append(const Json& event) const;
  void apply(const Json& event);

  Descriptor file_;
  size_t offset_ = 0;
  std::vector<Entry> entries_;
};

}  // namespace tilefuzz
