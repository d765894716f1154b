// What a target declares, as plain data.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tilefuzz {

// For library targets that compute on the host.
inline constexpr const char* kHostArch = "cpu";

struct Declaration {
  struct Rule {
    std::string expression;
    std::string reason;
    bool checked;  // By the target itself, so that cases may break it.
  };
  using Pairs = std::vector<std::pair<std::string, std::string>>;

  std::string name;
  bool is_library = false;
  bool builds_each_case = false;  // Its code may depend on any key. The build key then only shapes the sweeps.
  bool has_host_code = false;     // Its source is built whole, into a shared library that launches the kernels.
  bool needs_gpu =
      false;  // Its library compiles and runs by itself. Its build gives no code, and only checks the case.
  std::string unavailable;  // What this machine lacks, by the target's own account.
  std::vector<std::string> archs;
  Pairs choices;
  Pairs defines;
  std::vector<Rule> rules;
  std::vector<std::string> build_keys;
  std::vector<std::string> run_keys;  // Those of the config that do not change the code.
  Pairs numerics;
  int64_t alignment = 256;
  std::vector<std::string> libraries;
  std::map<std::string, std::string> faults;

  // One call of tf_api::declare. Throws BadInput.
  void add(std::string_view what, const std::string& first, const std::string& second);

  [[nodiscard]] bool supports(std::string_view arch) const;
  // With "sm_80+" spelt out as the architectures known today.
  [[nodiscard]] std::vector<std::string> known_archs() const;
};

// 90 for "sm_90a"; 0 for what is not NVIDIA's.
int sm_of(std::string_view arch);

}  // namespace tilefuzz
