#include "emulator/ptx/late_reads.h"

#include <algorithm>
#include <set>

namespace tilefuzz::emu::ptx {
namespace {

using RegisterNames = std::set<std::string_view>;

void add_names(std::span<const Node> nodes, RegisterNames& names) {  // NOLINT(misc-no-recursion)
  for (const Node& node : nodes) {
    if (!node.name.empty()) names.insert(node.name);
    add_names(node.items, names);
  }
}

bool writes_any(const Statement& s, const RegisterNames& names) {
  RegisterNames written;
  add_names(std::span(s.operands).first(1), written);
  return std::ranges::any_of(written, [&](std::string_view name) { return names.contains(name); });
}

bool has_word(const Statement& s, std::string_view start) {
  return std::ranges::any_of(s.words, [&](std::string_view word) { return word.starts_with(start); });
}

bool is_shared_load(const Statement& s) {
  return s.words[0] == "ldmatrix" || (s.words[0] == "ld" && has_word(s, "shared") && !has_word(s, "acquire"));
}

// Each is taken to wait for the reads before it, or else to hide what came before.
bool ends_the_search(const Statement& s) {
  constexpr std::array<std::string_view, 7> kOpcodes{"fence", "membar", "bar", "barrier", "bra", "call", "ret"};
  const bool is_syncwarp = s.words.size() > 1 && s.words[0] == "bar" && s.words[1] == "warp";
  return s.words.empty() || (std::ranges::count(kOpcodes, s.words[0]) > 0 && !is_syncwarp);
}

// Reads end in order, so none is under way before one whose result has been used. A mov is no use.
size_t find_first_late_read(std::span<const Instruction> code, size_t arrival) {
  RegisterNames used;
  size_t first = arrival;
  for (size_t site = arrival; !ends_the_search(*code[site].statement); --site) {
    const Statement& s = *code[site].statement;
    if (is_shared_load(s) && !s.operands.empty()) {
      if (writes_any(s, used)) break;
      first = site;
    }
    const bool is_idle_move = s.words[0] == "mov" && !s.operands.empty() && !writes_any(s, used);
    if (!is_idle_move) add_names(s.operands, used);
    add_names(s.guard, used);
    if (site == 0) break;
  }
  return first;
}

}  // namespace

void mark_late_reads(std::span<Instruction> code) {
  for (size_t site = 0; site < code.size(); ++site) {
    const std::vector<std::string_view>& words = code[site].statement->words;
    if (words.size() < 2 || words[0] != "mbarrier" || words[1] != "arrive") continue;
    const size_t first = find_first_late_read(code, site);
    if (first == site) continue;
    code[site].execute = [arrive = code[site].execute, first, site](Warp& w, u32 lanes) {
      arrive(w, lanes);
      w.races().outlast_arrival(w.wave, static_cast<u32>(first), static_cast<u32>(site));
    };
  }
}

}  // namespace tilefuzz::emu::ptx
