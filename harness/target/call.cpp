#include "harness/target/call.h"

#include <fmt/format.h>

#include "base/errors.h"
#include "base/text.h"
#include "harness/model/result.h"
#include "harness/model/sm_count.h"

namespace tilefuzz {
namespace {

[[noreturn]] void out_of_phase(const char* what, const char* phases) {
  throw BadInput(fmt::format("it asks for {}, which only {} may do", what, phases));
}

// No exception crosses the boundary: the first is kept for tf_call::invoke, and the target sees a zero.
template <class Body>
auto guarded(tf_call* call, const Body& body) noexcept -> decltype(body()) {
  try {
    if (!call->error) return body();
  } catch (...) {
    call->error = std::current_exception();
  }
  return {};
}

// For a function that has no result: 1 where it succeeded.
template <class Body>
int succeeds(tf_call* call, const Body& body) noexcept {
  return guarded(call, [&] {
    body();
    return 1;
  });
}

std::string text_or_empty(const char* text) { return text != nullptr ? text : ""; }
std::string_view bytes_at(const void* data, uint64_t size) { return {static_cast<const char*>(data), size}; }

constexpr tf_api kApi{
    .size = sizeof(tf_api),
    .stop = [](tf_call* call, int why,
               const char* message) { guarded(call, [&]() -> int { throw_stop(why, text_or_empty(message)); }); },
    .declare =
        [](tf_call* call, const char* what, const char* first, const char* second) {
          return succeeds(call,
                          [&] { call->declare(text_or_empty(what), text_or_empty(first), text_or_empty(second)); });
        },
    .number =
        [](tf_call* call, const char* expression, double* value) {
          return succeeds(call, [&] { *value = as_number(call->evaluate(text_or_empty(expression))); });
        },
    .text =
        [](tf_call* call, const char* expression) {
          return guarded(call, [&] {
            return call->texts.emplace_back(to_string(call->evaluate(text_or_empty(expression)))).c_str();
          });
        },
    .code =
        [](tf_call* call, const char* what, const char* name, const void* data, uint64_t bytes) {
          return succeeds(call, [&] { call->code(text_or_empty(what), text_or_empty(name), bytes_at(data, bytes)); });
        },
    .tensor = [](tf_call* call, const char* name,
                 tf_tensor* tensor) { return succeeds(call, [&] { *tensor = call->tensor(text_or_empty(name)); }); },
    .upload =
        [](tf_call* call, const char* name, const void* data, uint64_t bytes) {
          return guarded(call, [&] { return call->upload(text_or_empty(name), bytes_at(data, bytes), false); });
        },
    .workspace = [](tf_call* call, uint64_t bytes) { return guarded(call, [&] { return call->workspace(bytes); }); },
    .launch = [](tf_call* call, const tf_launch* launch) { return succeeds(call, [&] { call->launch(*launch, {}); }); },
    .stream = [](tf_call*) -> void* { return nullptr; },
    .symbol = [](tf_call* call,
                 const char* name) { return guarded(call, [&] { return call->symbol(text_or_empty(name)); }); },
    .note = [](tf_call* call,
               const char* name) { return guarded(call, [&] { return call->note(text_or_empty(name)).c_str(); }); },
    .preparing = [](tf_call* call, int is_preparing) { succeeds(call, [&] { call->preparing(is_preparing != 0); }); },
    .upload_writable =
        [](tf_call* call, const char* name, const void* data, uint64_t bytes) {
          return guarded(call, [&] { return call->upload(text_or_empty(name), bytes_at(data, bytes), true); });
        },
    .launch_with =
        [](tf_call* call, const tf_launch* launch, const tf_launch_options* options) {
          return succeeds(call, [&] { call->launch(*launch, *options); });
        },
};

}  // namespace

void throw_stop(int why, const std::string& message) {
  const size_t newline = std::min(message.find('\n'), message.size());
  const std::string first_line = message.substr(0, newline);
  if (why == TF_REFUSED) throw CaseEnded(Status::refused, first_line);
  if (why == TF_UNRUNNABLE) throw CaseEnded(Status::unrunnable, first_line);
  if (why == TF_UNCHECKED) throw CaseEnded(Status::unchecked, first_line);
  if (why == TF_FAILED) {
    Result crash = Result::failure(Kind::crash, first_line, std::string(trim(message.substr(newline))));
    crash.is_targets_own = true;
    throw CaseEnded(crash);
  }
  throw BadInput(message);
}

const Expression& Evaluator::compile(const std::string& text, const std::function<int()>& read_sm_count) {
  if (text.find(kSmCountName) == std::string::npos) return compile(text);
  try {
    with_sm_count_ = space_.compile(text, read_sm_count);
  } catch (const BadInput& error) {
    throw BadInput(fmt::format("it asks for '{}': {}", text, error.what()));
  }
  keys_read_ |= with_sm_count_->keys();
  return *with_sm_count_;
}

const Expression& Evaluator::compile(const std::string& text) {
  const auto found = compiled_.find(text);
  if (found != compiled_.end()) return found->second;
  try {
    const Expression& expression = compiled_.emplace(text, space_.compile(text)).first->second;
    keys_read_ |= expression.keys();
    return expression;
  } catch (const BadInput& error) {
    throw BadInput(fmt::format("it asks for '{}': {}", text, error.what()));
  }
}

}  // namespace tilefuzz

using tilefuzz::out_of_phase;

void tf_call::invoke(void (*function)(const tf_api*, tf_call*)) {
  function(&tilefuzz::kApi, this);
  if (error) std::rethrow_exception(error);
}

void tf_call::declare(const std::string& /*what*/, const std::string& /*first*/, const std::string& /*second*/) {
  out_of_phase("a declaration", "declare");
}
tilefuzz::Value tf_call::evaluate(const std::string& /*expression*/) { out_of_phase("a value", "build and run"); }
void tf_call::code(const std::string& /*what*/, const std::string& /*name*/, std::string_view /*data*/) {
  out_of_phase("device code", "build");
}
tf_tensor tf_call::tensor(const std::string& /*name*/) { out_of_phase("a tensor", "run"); }
void* tf_call::upload(const std::string& /*name*/, std::string_view /*data*/, bool /*is_writable*/) {
  out_of_phase("an upload", "run");
}
void* tf_call::workspace(uint64_t /*bytes*/) { out_of_phase("a workspace", "run"); }
void tf_call::launch(const tf_launch& /*launch*/, const tf_launch_options& /*options*/) {
  out_of_phase("a launch", "run");
}
void* tf_call::symbol(const std::string& /*name*/) { out_of_phase("a symbol", "run"); }
const std::string& tf_call::note(const std::string& /*name*/) { out_of_phase("a note", "run"); }
void tf_call::preparing(bool /*is_preparing*/) {}
