// A target as the rest of tilefuzz sees it: a declaration, and a command that starts a host for its code.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/process.h"
#include "harness/space/space.h"
#include "harness/target/code.h"

namespace tilefuzz {

struct Target {
  std::string name;    // As case files record it: a built-in name, or a path.
  std::string folder;  // Where its relative paths start.
  std::vector<std::string> host_command;
  std::vector<std::string> host_environment;
  fs::path python_file;        // Empty for a target in C or C++.
  std::string arch_at_import;  // The emulated GPU that a Python target sees as it declares itself, if any.
  Declaration declaration;

  // Starts a host, and asks it for the declaration. Throws BadInput for a target's own mistakes.
  void load_declaration();

  // Empty where this machine has the libraries that it declares; else which is missing.
  [[nodiscard]] std::string missing_library() const;

  // The error for a mistake in the target's own code.
  [[nodiscard]] BadInput mistake(const std::string& what) const;
};

// A running host that answers questions. It is started at the first, and dies with the thread that asked it.
class TargetHost {
 public:
  explicit TargetHost(const Target& target);
  ~TargetHost();

  // These throw BadInput for a target's own mistakes; `code` also throws CaseEnded and Cancelled.
  Declaration declaration();
  Code code(const Space& space, const Point& point, int sm_count, const Cancel& cancel);

  // What it has printed.
  std::string output();

 private:
  class Running;
  Running& running();

  const Target& target_;
  std::unique_ptr<Running> running_;
};

}  // namespace tilefuzz
