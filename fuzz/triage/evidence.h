// Every case that was tried for one bug, with its answer. No point is run twice.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>

#include "fuzz/triage/condition.h"
#include "fuzz/triage/probe.h"

namespace tilefuzz {

class Evidence {
 public:
  struct Tried {
    Case c;
    Point point;
    std::vector<int64_t> values;  // Of the quantities.
    Answer answer = Answer::no_verdict;
    bool is_confirmed = false;  // A pass holds under many seeds.

    [[nodiscard]] bool fails() const { return answer == Answer::same; }
    [[nodiscard]] bool passes() const { return answer == Answer::passed; }
    [[nodiscard]] bool meets(const Condition& condition) const { return condition.holds(values[condition.quantity]); }
    [[nodiscard]] bool meets(std::span<const Condition> conditions) const;
  };

  // `failing` is the first, at index 0.
  Evidence(const Space& space, const Case& failing);

  [[nodiscard]] const Space& space() const { return *space_; }
  [[nodiscard]] const std::vector<Quantity>& quantities() const { return *quantities_; }
  [[nodiscard]] size_t size() const { return tried_.size(); }
  [[nodiscard]] const Tried& operator[](size_t index) const { return tried_[index]; }
  [[nodiscard]] bool has(const Case& c) const { return indices_.contains(space_->point_of(c)); }
  // Whether its code has been asked for before.
  [[nodiscard]] bool has_build_of(const Case& c) const {
    return builds_.contains(space_->build_key_at(space_->point_of(c)));
  }

  // Gives its index.
  size_t ask(const Probe& probe, Case c);
  // Tries a pass under many seeds, unless that has been done. Returns whether it then fails.
  bool overturns(const Probe& probe, size_t index);
  // Takes in what another has tried, and gives the index that each of its cases has here.
  std::vector<size_t> add_all(const Evidence& other);

 private:
  size_t add(Case c, Answer answer);

  const Space* space_;
  std::shared_ptr<const std::vector<Quantity>> quantities_;
  std::deque<Tried> tried_;
  std::map<Point, size_t> indices_;
  std::set<std::string> builds_;
};

}  // namespace tilefuzz
