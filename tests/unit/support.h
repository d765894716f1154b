#pragma once

#include <set>
#include <string>
#include <vector>

#include "harness/space/space.h"
#include "harness/target/target.h"
#include "tests/unit/catch.h"

namespace tilefuzz {

using Table = std::vector<std::vector<std::string>>;

// The rows of a tab-separated file, without its comments and its heading.
Table read_table(const fs::path& path);
// The same of a file in ../shared, which holds data that nobody on this project wrote. Skips the test where it is
// absent.
Table read_shared_table(const std::string& name);

const Target& builtin_target(const std::string& name);
Space builtin_space(const std::string& name, const std::string& arch);

// The simplest legal case with these values.
Case case_with(const Space& space, const std::map<std::string, Value>& values);

}  // namespace tilefuzz
