// The compile check: what can be said of built code without running it.
#pragma once

#include "harness/model/result.h"
#include "harness/target/code.h"

namespace tilefuzz {

// Throws CaseEnded, with a compile-error, where no module holds an instruction whose name starts with `instruction`.
Inspection inspect(const Binary& binary, const std::string& instruction);

}  // namespace tilefuzz
