// A case file is refused as bad input, or it reads as a case that is written and read back unchanged.
#include "harness/space/case_file.h"

#include <nlohmann/json.hpp>

#include "base/errors.h"
#include "harness/target/host.h"
#include "kernels/builtin.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace tilefuzz;
  static const Space kSpace(read_declaration(kernels::kMfma), "gfx950");
  Case c;
  try {
    c = CaseFile(parse_json({data, size}), "case.json").read(kSpace);
  } catch (const BadInput&) {
    return 0;
  }
  if (CaseFile(to_json(c), "case.json").read(kSpace) != c) std::abort();
  return 0;
}
