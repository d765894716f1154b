// A hang costs the watchdog's whole limit, and a crash a new executor. Once such a bug is found, the cases that would
// only meet it again are throttled, so that it does not take the time of the others.
#pragma once

#include <map>

#include "fuzz/triage/recogniser.h"

namespace tilefuzz {

class Throttle {
 public:
  Throttle(Recogniser& recogniser, Journal& journal) : recogniser_(recogniser), journal_(journal) {}

  // Removes most cases that meet the conditions of a hang or a crash, where most of those that ran have failed.
  // Returns how many.
  int64_t thin_out(std::vector<Case>& cases);
  void learn(const Case& c, const Result& result);

 private:
  struct Record {
    int64_t ran = 0;
    int64_t failed = 0;
    int64_t turns = 0;
  };
  Record* record_for(const Case& c);

  Recogniser& recogniser_;
  Journal& journal_;
  std::vector<Journal::Entry> costly_;
  std::map<std::string, Record> records_;
};

}  // namespace tilefuzz
