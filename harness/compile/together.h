// Several configs of a template library in one compile. They share the cost of its headers, and of the templates that
// they have in common, which is most of what one costs alone.
#pragma once

#include <optional>
#include <span>

#include "base/errors.h"
#include "harness/target/code.h"

namespace tilefuzz {

// As many as this machine's memory has room for, with a compile on each core.
size_t most_compiled_together();

// It only fills the cache, with each config's part or its refusal. A config that it leaves out is compiled alone when
// it is asked for. `names` are those that each needs its own of. Throws Cancelled, or CannotCheck.
//
// An error in what they have in common is reported for one at a time. So it gives up at the second of the same, and
// gives the places of those that are left, which would most likely be refused too.
std::set<size_t> compile_together(std::span<const Code> codes, std::span<const std::string> names,
                                  const std::string& arch, const Cancel& cancel);

struct SharedLibraryPart {
  std::string library;
  std::string suffix;  // Of this config's names in it.
};
std::optional<SharedLibraryPart> find_part(const Code& code, const std::string& arch);

}  // namespace tilefuzz
