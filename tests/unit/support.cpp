#include "tests/unit/support.h"

#include "base/text.h"
#include "harness/space/solver.h"

namespace tilefuzz {

Table read_table(const fs::path& path) {
  Table rows;
  for (const std::string& line : split(trim(read_file(path)), '\n')) {
    if (!line.starts_with('#')) rows.push_back(split(line, '\t'));
  }
  rows.erase(rows.begin());
  return rows;
}

Table read_shared_table(const std::string& name) {
  const fs::path path = fs::path(SOURCE_DIR).parent_path() / "shared" / name;
  if (!fs::exists(path)) skip_test(path.string() + " is absent");
  return read_table(path);
}

const Target& builtin_target(const std::string& name) {
  static std::map<std::string, Target> targets;
  if (!targets.contains(name)) {
    targets[name] = {.name = name, .host_command = {BUILD_DIR "/tilefuzz", "__host", name}};
    targets[name].load_declaration();
  }
  return targets[name];
}

Space builtin_space(const std::string& name, const std::string& arch) {
  return {builtin_target(name).declaration, arch};
}

Case case_with(const Space& space, const std::map<std::string, Value>& values) {
  Solver solver(space);
  for (const auto& [name, value] : values) solver.fix(space.index_of(name), value);
  const std::optional<Point> point =
      solver.solve([&](size_t key, const Point&) { return Preference{.value = solver.domain(key).simplest()}; });
  if (!point) throw std::runtime_error("no legal case has these values");
  return space.moved_to({.target = space.declaration().name}, *point);
}

}  // namespace tilefuzz
