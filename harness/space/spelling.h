// The other ways in which people write our words.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "harness/space/value.h"

namespace tilefuzz {

// Equal for two spellings of one word: "F16", "fp16" and "torch.float16"; "page-end" and "page_end".
std::string spelling_key(std::string_view word);

// The one of `names` that `word` spells, or else `word` itself.
template <class Names>
std::string respell(std::string_view word, const Names& names) {
  if (std::ranges::find(names, word) != std::ranges::end(names)) return std::string(word);
  const auto found = std::ranges::find(names, spelling_key(word), spelling_key);
  return found == std::ranges::end(names) ? std::string(word) : std::string(*found);
}

// The same, among a domain's values.
Value respell_value(const Value& value, const Domain& domain);

}  // namespace tilefuzz
