// What a target declares, as plain data.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/gpus.h"
#include "harness/space/target_kind.h"

namespace tilefuzz {

struct Declaration {
  struct Rule {
    std::string expression;
    std::string reason;
    bool checked;  // By the target itself, so that cases may break it.
  };
  using Pairs = std::vector<std::pair<std::string, std::string>>;

  std::string name;
  TargetKind kind = TargetKind::kernel;
  std::string unavailable;         // What this machine lacks, by the target's own account.
  std::vector<std::string> archs;  // Names, and patterns such as "sm_80+". A family or a feature is spelt out.
  Pairs choices;
  Pairs defines;
  std::vector<Rule> rules;
  std::vector<std::string> build_keys;
  std::vector<std::string> run_keys;      // Those of the config that do not change the code.
  std::vector<std::string> derived_keys;  // Those that rules make follow from the others. No report names them.
  std::vector<std::string> family_keys;   // Configs that agree in these are cheap to compile together.
  std::vector<std::string> config_names;  // Those in the source that each config then needs its own of.
  Pairs numerics;
  int64_t alignment = 256;
  bool keeps_to_stream = false;      // A library that launches only on the stream that it is given.
  int64_t host_bound_executors = 0;  // The most that may share a GPU, where its host code sets the pace.
  std::vector<std::string> libraries;
  std::map<std::string, std::string> faults;

  // One call of tf_api::declare. `kind` starts as a kernel or a library, and the words refine it. Throws BadInput.
  void add(std::string_view what, const std::string& first, const std::string& second);

  [[nodiscard]] bool is_library() const { return !traits_of(kind).has_build; }
  [[nodiscard]] bool builds_each_case() const { return traits_of(kind).builds_each_case; }
  [[nodiscard]] bool has_host_code() const { return traits_of(kind).has_host_code; }
  [[nodiscard]] bool needs_gpu() const { return traits_of(kind).needs_gpu; }
  [[nodiscard]] bool chooses_kernels() const { return is_library() || needs_gpu(); }
  [[nodiscard]] bool shares_compiles() const { return has_host_code() && !config_names.empty(); }
  [[nodiscard]] bool may_use_own_streams() const {
    return (is_library() || has_host_code() || needs_gpu()) && !keeps_to_stream;
  }

  [[nodiscard]] bool supports(std::string_view arch) const;
  // With "sm_80+" spelt out as the architectures known today.
  [[nodiscard]] std::vector<std::string> known_archs() const;
};

}  // namespace tilefuzz
