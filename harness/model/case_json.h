// A case as its file holds it. docs/formats.md describes that, and CaseFile reads it back.
#pragma once

#include "base/json_file.h"
#include "harness/model/case.h"

namespace tilefuzz {

constexpr int kCaseFormat = 1;

Json to_json(const Case& c);
Json to_json(const Value& value);

}  // namespace tilefuzz
