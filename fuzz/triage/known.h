// Known findings: those that are listed, and do not fail a run. docs/formats.md describes their file.
#pragma once

#include <string>
#include <vector>

#include "base/json_file.h"

namespace tilefuzz {

constexpr int kKnownFormat = 1;

// From known.json or summary.json files, findings' case files, or folders of those. Each entry has every key that
// known.json gives one, though only `id` need be written. Throws BadInput.
Json read_known(const std::vector<std::string>& paths);

// The known.json of a run: what was known and has not been seen to pass, and what is new.
Json known_after(const Json& summary);

// The entry for a failure that was replayed, or null. `id` is what its case file records, if anything.
Json* find_known(Json& known, const std::string& id, const Json& c);

}  // namespace tilefuzz
