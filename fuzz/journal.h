// The findings of one run, shared by all its processes: an append-only file that has no name.
#pragma once

#include <map>
#include <nlohmann/json.hpp>

#include "fuzz/signature.h"
#include "harness/finding.h"

namespace tilefuzz {

class Journal {
 public:
  struct Entry {
    Json summary;
    bool settled = false;  // Else it is still being shrunk.
    // Sets of conditions by which a later failure is taken for this one: its signature's, and any learnt since.
    std::vector<Signature> matchers;
    int64_t repeats = 0;
  };

  explicit Journal(int fd);

  // In the order that they were first seen.
  const std::vector<Entry>& read();

  // `replaces` is the id under which it was recorded before, if any.
  void record(const Finding& finding, bool settled, const std::string& replaces = {});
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
