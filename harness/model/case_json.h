// A case as its file holds it. docs/formats.md describes that, and CaseFile reads it back.
#pragma once

#include "base/json_file.h"
#include "harness/model/case.h"

namespace tilefuzz {

constexpr int kCaseFormat = 1;
// It stands in the problem, and is no key of a space.
constexpr const char* kRoutingSeedKey = "routing_seed";

Json to_json(const Case& c);
Json to_json(const Value& value);

}  // namespace tilefuzz
