// One run of a compiler, and the names that its outcome has in the cache.
#pragma once

#include <optional>

#include "base/errors.h"
#include "harness/compile/toolchain.h"
#include "harness/model/result.h"

namespace tilefuzz {

struct CompileFailed : CaseEnded {
  CompileFailed(Result result, std::string log) : CaseEnded(std::move(result)), log(std::move(log)) {}

  std::string log;
};

// Gives its output. Throws CompileFailed or Cancelled; and CannotCheck where the machine is to blame.
std::string run_compiler(const Code& code, const Toolchain& toolchain, const std::string& arch, const Cancel& cancel);

// Nothing unless the target takes that error for a refusal.
std::optional<std::string> refusal_in(const std::string& error, const Code& code);

struct CacheKeys {
  std::string output;
  std::string refusal;
};
// Nothing for code whose included files cannot be told.
std::optional<CacheKeys> cache_keys(const Code& code, const Toolchain& toolchain, const std::string& arch);

}  // namespace tilefuzz
