#include "base/json_file.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

#include "base/aliases.h"
#include "base/errors.h"

namespace tilefuzz {

// The parser would keep the last of two equal keys without a word, and recurse as deep as it is told.
Json parse_json(const std::string& text) {
  std::vector<std::set<std::string>> open_objects;
  const auto check = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth > 32) throw BadInput("it is nested too deeply");
    if (event == Json::parse_event_t::object_start) open_objects.emplace_back();
    if (event == Json::parse_event_t::object_end) open_objects.pop_back();
    if (event == Json::parse_event_t::key && !open_objects.back().insert(parsed.get<std::string>()).second) {
      throw BadInput(fmt::format("it has the key '{}' twice", parsed.get<std::string>()));
    }
    if (event == Json::parse_event_t::key && open_objects.back().size() > 4096)
      throw BadInput("it has an object with too many keys");
    return true;
  };
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) throw BadInput("it is UTF-16. Save it as UTF-8.");
  try {
    return Json::parse(text, check, true, true);
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    const bool ends_early =
        what.find("unexpected '}'") != std::string_view::npos || what.find("unexpected ']'") != std::string_view::npos;
    throw BadInput(fmt::format("it is not JSON: {}{}", what.substr(what.find("] ") + 2, 300),
                               ends_early ? ". Is there a comma after the last item?" : ""));
  }
}

Json read_json(const fs::path& path, uintmax_t most_mebibytes) {
  if (fs::file_size(path) > most_mebibytes << 20)
    throw BadInput(fmt::format("it is larger than {} MiB", most_mebibytes));
  return parse_json(read_file(path));
}

Json with_canonical_keys(const Json& object, const std::vector<std::string>& known) {
  if (!object.is_object()) return object;
  Json canonical = Json::object();
  for (const auto& [given, value] : object.items()) {
    const std::string key = resolve_alias(given, known);
    if (canonical.contains(key)) throw BadInput(fmt::format("it has the key '{}' twice", key));
    canonical[key] = value;
  }
  return canonical;
}

std::string dump(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n"; }

}  // namespace tilefuzz
