#include "fuzz/search/corpus.h"

#include <fmt/format.h>

#include <unordered_map>

#include "base/errors.h"
#include "base/random.h"
#include "base/text.h"
#include "fuzz/search/relations.h"

namespace tilefuzz {
namespace {

constexpr size_t kNameDigits = 16;

bool was_drawn(const fs::path& path) {
  const std::string name = path.stem();
  return name.size() == kNameDigits && name.find_first_not_of("0123456789abcdef") == std::string::npos;
}

fs::path folder_for(const fs::path& corpus, const std::string& target, const std::string& arch) {
  return corpus / fs::path(target).stem() / arch;
}

// A case is for any campaign, whatever fault this one has. With no name, it is named by its content.
fs::path save(const fs::path& folder, const StoredCase& c, const std::string& name = {}) {
  const std::string text = c.for_corpus().text();
  const fs::path path = folder / ((name.empty() ? hash_of(text).substr(0, kNameDigits) : name) + ".json");
  fs::create_directories(folder);
  if (!fs::exists(path)) write_file(path, text);
  return path;
}

std::vector<uint32_t> features_in(const Case& c, const Space& space) {
  return features_of(c, space, relations_of(c, space));
}

}  // namespace

bool is_same_target(const std::string& a, const std::string& b) {
  return fs::path(a).filename() == fs::path(b).filename();
}

Corpus::Corpus(fs::path folder, const Space& space, const std::string& target)
    : folder_(std::move(folder)), space_(space) {
  if (folder_.empty()) return;
  for (const fs::path& path : find_case_files(folder_)) {
    bool for_this_arch = true;
    try {
      const CaseFile file(path);
      if (!is_same_target(file.target(), target)) continue;
      for_this_arch = file.arch() == space.arch();
      entries_.push_back({.path = path, .c = file.read(space), .is_for_this_arch = for_this_arch});
      if (for_this_arch) learn(features_in(entries_.back().c, space));
    } catch (const BadInput& error) {
      // Another campaign may have pruned it since it was listed.
      if (for_this_arch && fs::exists(path))
        problems_.push_back(fmt::format("left out of the corpus: {}", error.what()));
    }
  }
}

bool Corpus::learn(const std::vector<uint32_t>& features) {
  const size_t before = features_.size();
  features_.insert(features.begin(), features.end());
  return features_.size() > before;
}

std::vector<Case> Corpus::to_replay(const std::function<bool(uint64_t)>& takes, uint64_t seed) const {
  std::multimap<std::pair<bool, uint64_t>, const Case*> ordered;
  for (const Entry& entry : entries_) {
    const uint64_t key = std::stoull(hash_of(space_.build_key_at(space_.point_of(entry.c))).substr(0, 15), nullptr, 16);
    if (entry.is_for_this_arch && takes(key))
      ordered.emplace(std::pair(was_drawn(entry.path), Random::mix(key + seed)), &entry.c);
  }
  std::vector<Case> cases;
  cases.reserve(ordered.size());
  for (const auto& each : ordered) cases.push_back(*each.second);
  return cases;
}

std::optional<fs::path> Corpus::offer(const Case& c, const std::vector<uint32_t>& features) {
  if (folder_.empty() || !learn(features)) return std::nullopt;
  try {
    return save(folder_for(folder_, c.target, c.arch), StoredCase(c));
  } catch (const std::system_error& error) {
    problems_.push_back(fmt::format("nothing more is added to the corpus: {}", error.what()));
    folder_.clear();
    return std::nullopt;
  }
}

// Two campaigns that pruned at once could each count on a case that the other removes.
int64_t Corpus::prune(const fs::path& folder, const Space& space, const std::string& target,
                      const std::set<std::string>& added) {
  if (added.empty()) return 0;
  const std::optional<Descriptor> lock = lock_folder(folder, true);
  std::vector<Entry> entries = Corpus(folder, space, target).entries_;
  std::erase_if(entries, [](const Entry& entry) { return !entry.is_for_this_arch; });
  std::ranges::stable_sort(entries, std::greater{},
                           [](const Entry& e) { return e.c.problem.outputs() * (e.c.problem.k + 16); });
  std::unordered_map<uint32_t, int64_t> holders;
  for (const Entry& entry : entries) {
    for (const uint32_t feature : features_in(entry.c, space)) ++holders[feature];
  }
  int64_t removed = 0;
  for (const Entry& entry : entries) {
    if (!added.contains(entry.path)) continue;
    const std::vector<uint32_t> features = features_in(entry.c, space);
    if (std::ranges::any_of(features, [&](uint32_t feature) { return holders[feature] == 1; })) continue;
    if (std::error_code error; !fs::remove(entry.path, error)) continue;
    for (const uint32_t feature : features) --holders[feature];
    ++removed;
  }
  return removed;
}

void Corpus::keep_finding(const fs::path& folder, const Finding& finding) {
  if (finding.inline_case.empty()) return;
  save(folder_for(folder, finding.target, finding.arch), finding.inline_case, "finding-" + finding.id);
}

}  // namespace tilefuzz
