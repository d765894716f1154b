#include "fuzz/triage/known.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.h"
#include "harness/space/case_file.h"

namespace tilefuzz {
namespace {

// A folder may hold cases that pass beside those that fail.
std::vector<KnownFinding> read_one_file(const fs::path& path, bool is_in_folder) {
  try {
    if (std::optional<std::vector<KnownFinding>> known = read_known_file(path)) return std::move(*known);
    if (is_in_folder) return {};
    throw BadInput("it is a case that records no finding. `tilefuzz minimize` writes one that does.");
  } catch (const BadInput& error) {
    throw BadInput(fmt::format("bad file of known findings {}: {}", path.string(), error.what()));
  } catch (const std::system_error& error) {
    throw BadInput(fmt::format("cannot read the known findings {}: {}", path.string(), error.code().message()));
  }
}

}  // namespace

std::vector<KnownFinding> read_known(const std::vector<std::string>& paths) {
  std::vector<KnownFinding> known;
  for (const fs::path given : paths) {
    const bool is_folder = fs::is_directory(given);
    for (const fs::path& path : is_folder ? find_case_files(given) : std::vector{given}) {
      for (KnownFinding& entry : read_one_file(path, is_folder)) {
        if (!is_known(known, entry.id)) known.push_back(std::move(entry));
      }
    }
  }
  return known;
}

bool is_known(const std::vector<KnownFinding>& known, const std::string& id) {
  return std::ranges::count(known, id, &KnownFinding::id) > 0;
}

}  // namespace tilefuzz
