// The host's side of tilefuzz/abi.h.
#pragma once

#include <tilefuzz/abi.h>

#include <deque>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "harness/space/space.h"

// One call of a target's function. Each phase overrides what may be asked in it; the rest throw BadInput.
struct tf_call {  // NOLINT(readability-identifier-naming)
  virtual ~tf_call() = default;

  // Calls the function, then throws whatever stopped it: CaseEnded, BadInput or CannotCheck.
  void invoke(void (*function)(const tf_api*, tf_call*));

  virtual void declare(const std::string& what, const std::string& first, const std::string& second);
  virtual tilefuzz::Value evaluate(const std::string& expression);
  virtual void code(const std::string& what, const std::string& name, std::string_view data);
  virtual tf_tensor tensor(const std::string& name);
  virtual void* upload(const std::string& name, std::string_view data, bool is_writable);
  virtual void* workspace(uint64_t bytes);
  virtual void launch(const tf_launch& launch, const tf_launch_options& options);
  virtual void* symbol(const std::string& name);
  virtual const std::string& note(const std::string& name);
  virtual void preparing(bool is_preparing);

  std::exception_ptr error;
  std::deque<std::string> texts;  // Handed to the target.
};

namespace tilefuzz {

// `why` is TF_REFUSED, TF_FAILED or TF_MISTAKE.
[[noreturn]] void throw_stop(int why, const std::string& message);

// A space, with the expressions that its target has asked about.
class Evaluator {
 public:
  explicit Evaluator(Space space) : space_(std::move(space)) {}

  [[nodiscard]] const Space& space() const { return space_; }
  const Expression& compile(const std::string& text);
  // The same, where it may read `sm_count`. One that does is compiled anew each time, and lasts until the next.
  const Expression& compile(const std::string& text, const std::function<int()>& read_sm_count);
  // By all of them so far.
  [[nodiscard]] const KeySet& keys_read() const { return keys_read_; }

 private:
  Space space_;
  std::unordered_map<std::string, Expression> compiled_;
  std::optional<Expression> with_sm_count_;
  KeySet keys_read_;
};

}  // namespace tilefuzz
