// The other names by which people know our keys and values.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace tilefuzz {

// Equal for two spellings of one word: "F16", "fp16" and "torch.float16"; "page-end" and "page_end".
std::string canonical_name(std::string_view word);

// The one of `names` that `word` spells, or else `word` itself.
template <class Names>
std::string resolve_alias(std::string_view word, const Names& names) {
  if (std::ranges::find(names, word) != std::ranges::end(names)) return std::string(word);
  const auto found = std::ranges::find(names, canonical_name(word), canonical_name);
  return found == std::ranges::end(names) ? std::string(word) : std::string(*found);
}

}  // namespace tilefuzz
