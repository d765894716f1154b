#include "harness/target/code.h"

#include <fmt/format.h>

#include "base/errors.h"
#include "base/text.h"

namespace tilefuzz {

void apply_fault(Code& code, const std::string& name, const std::string& patch) {
  std::string before;
  std::string after;
  for (const std::string& line : split(patch, '\n')) {
    if (line.starts_with('-')) before += line.substr(1) + '\n';
    if (line.starts_with('+')) after += line.substr(1) + '\n';
  }
  std::vector<std::string*> files{&code.bytes};
  for (auto& header : code.headers) files.push_back(&header.second);

  int matches = 0;
  for (std::string* file : files) {
    for (size_t at = file->find(before); !before.empty() && at != std::string::npos;
         at = file->find(before, at + after.size())) {
      file->replace(at, before.size(), after);
      ++matches;
    }
  }
  if (matches != 1)
    throw BadInput(fmt::format("the fault {} should match the source once, and matches {} times", name, matches));
}

}  // namespace tilefuzz
