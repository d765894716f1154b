// Turns a target's code into what a device loads, through the disk cache.
#pragma once

#include "base/errors.h"
#include "harness/target/code.h"

namespace tilefuzz {

// Throws CaseEnded with a compile-error, or Cancelled; and CannotCheck where the machine is to blame, not the code.
Binary compile(const Code& code, const std::string& arch, const Cancel& cancel = {});

// Throws CannotCheck where this machine cannot compile even an empty kernel for `arch`.
void require_compiler(const std::string& arch);

}  // namespace tilefuzz
