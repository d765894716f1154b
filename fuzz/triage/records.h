// A file that several processes append to, with one JSON object on a line.
#pragma once

#include <nlohmann/json.hpp>
#include "base/files.h"
#include "base/json_file.h"

namespace tilefuzz {

struct Record {
  Json json;
  size_t end;  // The offset just after it.
};

inline void append_record(const Descriptor& file, const Json& json) {
  file.write_all("\n" + json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n");
}

// Those that are whole. A writer may have been killed within a line.
inline std::vector<Record> read_records(const Descriptor& file, size_t offset) {
  const std::string text = file.read_from(offset);
  std::vector<Record> records;
  for (size_t start = 0, end = text.find('\n'); end != std::string::npos;
       start = end + 1, end = text.find('\n', start)) {
    if (end == start) continue;
    Json json = Json::parse(std::string_view(text).substr(start, end - start), nullptr, false);
    if (json.is_object()) records.push_back({.json = std::move(json), .end = offset + end + 1});
  }
  return records;
}

}  // namespace tilefuzz
