#include "harness/compile/check_kernels.h"

#include "base/text.h"
#include "harness/compile/compile.h"
#include "harness/target/wire.h"

namespace tilefuzz {
namespace {

const std::map<std::string, std::string>& check_files() {
  static const std::map<std::string, std::string> kFiles{
#include "check_kernels.inc"
  };
  return kFiles;
}

}  // namespace

std::shared_ptr<const Built> build_check_kernels(const std::string& arch, const Cancel& cancel) {
  Code code{.name = "kernels.cu", .bytes = check_files().at("kernels.cu")};
  code.headers["harness/device/seeded/arguments.h"] = check_files().at("arguments.h");
  for (const std::string name : {"recipe.h", "bytes.h", "exact.h"})
    code.headers["reference/inputs/v2/" + name] = check_files().at(name);
  return std::make_shared<const Built>(Built{.packed = pack(compile(code, arch, cancel))});
}

std::string recipe_source() {
  std::string source;
  for (const std::string& line : split(check_files().at("recipe.h") + check_files().at("bytes.h"), '\n')) {
    if (!line.starts_with("#include") && line != "#pragma once") source += line + '\n';
  }
  return source;
}

}  // namespace tilefuzz
