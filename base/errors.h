// The ways in which a command ends early. The message says what went wrong, with which input, and what to do next.
#pragma once

#include <exception>
#include <functional>
#include <stdexcept>

namespace tilefuzz {

// Bad usage or input, a target's own mistakes included: exit code 2.
struct BadInput : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// This machine lacks something, or failed: exit code 3.
struct CannotCheck : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A helper process was ended from outside. Its work is worth another try.
struct Killed : CannotCheck {
  using CannotCheck::CannotCheck;
};

// Time is up, or the user asked to stop. Thrown from a wait whose Cancel returned true.
struct Cancelled : std::exception {};
using Cancel = std::function<bool()>;

}  // namespace tilefuzz
