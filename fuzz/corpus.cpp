#include "fuzz/corpus.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "fuzz/relations.h"
#include "harness/errors.h"
#include "harness/system/text.h"

namespace tilefuzz {

Corpus::Corpus(fs::path folder, const Space& space, const std::string& target) : folder_(std::move(folder)) {
  if (folder_.empty()) return;
  for (const fs::path& path : find_case_files(folder_)) {
    bool for_this_arch = true;
    try {
      const CaseFile file(path);
      if (fs::path(file.target()).filename() != fs::path(target).filename()) continue;
      for_this_arch = file.arch() == space.arch();
      const Case& c = seeds_.emplace_back(file.read(space));
      if (for_this_arch) learn(features_of(c, space, relations_of(c, space)));
    } catch (const BadInput& error) {
      if (for_this_arch) problems_.push_back(fmt::format("left out of the corpus: {}", error.what()));
    }
  }
}

bool Corpus::learn(const std::vector<uint32_t>& features) {
  const size_t before = features_.size();
  features_.insert(features.begin(), features.end());
  return features_.size() > before;
}

void Corpus::offer(const Case& c, const std::vector<uint32_t>& features) {
  if (folder_.empty() || !learn(features)) return;
  // A seed is for any campaign, whatever fault this one has.
  Case seed = c;
  seed.faults.clear();
  seed.target_folder.clear();
  const std::string text = dump(to_json(seed));
  const fs::path folder = folder_ / fs::path(c.target).stem() / c.arch;
  try {
    fs::create_directories(folder);
    write_file(folder / (hash_of(text).substr(0, 16) + ".json"), text);
  } catch (const std::system_error& error) {
    problems_.push_back(fmt::format("nothing more is added to the corpus: {}", error.what()));
    folder_.clear();
  }
}

}  // namespace tilefuzz
