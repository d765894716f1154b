#include "harness/target/code.h"

#include <fmt/format.h>

#include <utility>

#include "base/errors.h"
#include "base/text.h"

namespace tilefuzz {

namespace {

void replace_once(Code& code, const std::string& name, const std::string& before, const std::string& after) {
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

}  // namespace

void apply_fault(Code& code, const std::string& name, const std::string& patch) {
  std::string before;
  std::string after;
  for (const std::string& line : split(patch, '\n')) {
    if (line.starts_with("@@") && !before.empty())
      replace_once(code, name, std::exchange(before, ""), std::exchange(after, ""));
    if (line.starts_with('-')) before += line.substr(1) + '\n';
    if (line.starts_with('+')) after += line.substr(1) + '\n';
  }
  replace_once(code, name, before, after);
}

}  // namespace tilefuzz
