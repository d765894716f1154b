#include "emulator/ptx/layout.h"

#include <set>
#include <utility>

#include "emulator/ptx/warp.h"

namespace tilefuzz::emu::ptx {
namespace {

u64 align_up(u64 x, u64 alignment) { return (x + alignment - 1) / alignment * alignment; }

bool is_opcode(const Statement& s, std::string_view first, std::string_view second = {}) {
  return !s.words.empty() && s.words[0] == first && (second.empty() || (s.words.size() > 1 && s.words[1] == second));
}

// Calls visit(symbol, whether it stands where a destination does), sources first.
template <class Visit>
void for_each_symbol(const Statement& s, const Visit& visit) {
  const std::span operands(s.operands);
  const size_t first_source = !operands.empty() && operands[0].kind != Node::Kind::address ? 1 : 0;
  const auto sources = operands.subspan(first_source);
  const auto destinations = operands.first(first_source);
  for_each_name(s.guard, [&](const Node& node) { visit(node.symbol, false); });
  for_each_name(sources, [&](const Node& node) { visit(node.symbol, false); });
  for_each_name(destinations, [&](const Node& node) { visit(node.symbol, true); });
}

// The registers that wgmma and tcgen05.ld write, and those that they are moved to.
std::set<u32> find_watched(const std::vector<const Statement*>& code) {
  std::set<u32> watched;
  for (size_t before = SIZE_MAX; before != watched.size();) {
    before = watched.size();
    for (const Statement* s : code) {
      bool spreads = is_opcode(*s, "wgmma") || is_opcode(*s, "tcgen05", "ld");
      if (!spreads && (watched.empty() || !(is_opcode(*s, "mov") || is_opcode(*s, "selp")))) continue;
      for_each_symbol(*s, [&](u32 symbol, bool is_written) {
        if (!is_written) spreads |= watched.contains(symbol);
        if (is_written && spreads) watched.insert(symbol);
      });
    }
  }
  return watched;
}

// The registers that hold a wgmma's A, which it goes on reading until its wait.
std::set<u32> find_lent(const std::vector<const Statement*>& code) {
  std::set<u32> lent;
  for (const Statement* s : code) {
    if (is_opcode(*s, "wgmma", "mma_async") && s->operands.size() > 1 && s->operands[1].kind == Node::Kind::list)
      for_each_name(s->operands[1].items, [&](const Node& node) { lent.insert(node.symbol); });
  }
  return lent;
}

struct Life {
  size_t first;
  size_t last;
  bool is_local;  // It begins with a write, and no jump leads into it.
};

std::map<u32, Life> find_lives(const Module& module, const std::vector<const Statement*>& code,
                               const std::vector<Layout::Placed>& functions) {
  std::set<size_t> entries;
  for (const Layout::Placed& placed : functions) {
    entries.insert(placed.first_site);
    for (const Statement& s : placed.function->body) {
      for_each_symbol(s, [&](u32 symbol, bool) {
        if (module.symbols[symbol].kind == Symbol::Kind::label)
          entries.insert(placed.first_site + module.symbols[symbol].index);
      });
    }
  }
  std::map<u32, Life> lives;
  size_t entry = 0;
  for (size_t site = 0; site < code.size(); ++site) {
    if (entries.contains(site) || is_opcode(*code[site], "returned")) entry = site;
    for_each_symbol(*code[site], [&](u32 symbol, bool is_written) {
      if (module.symbols[symbol].kind != Symbol::Kind::reg) return;
      Life& life = lives.try_emplace(symbol, site, site, is_written && code[site]->guard.empty()).first->second;
      life.last = site;
      life.is_local &= life.first >= entry;
    });
  }
  return lives;
}

}  // namespace

Layout::Layout(const Module& module, const Function& kernel, VariableAddresses variables)
    : module(module), addresses_(std::move(variables)) {
  std::vector<const Function*> callers;
  add_function(kernel, callers);
  place_variables();
  place_registers();
}

void Layout::add_function(const Function& function, std::vector<const Function*>& callers) {
  // Each function has one frame.
  if (std::ranges::count(callers, &function) > 0) unsupported("recursion");
  if (!function.is_defined || std::ranges::count(functions, &function, &Placed::function) > 0) return;
  const size_t first = functions.empty() ? 0 : functions.back().first_site + functions.back().function->body.size();
  functions.push_back(
      {.function = &function, .first_site = static_cast<u32>(first), .return_site = {.row = add_rows(32)}});
  callers.push_back(&function);
  for (const Statement& s : function.body) {
    has_tensor_memory |= is_opcode(s, "tcgen05");
    if (!is_opcode(s, "call")) continue;
    for_each_symbol(s, [&](u32 symbol, bool) {
      const Symbol& callee = module.symbols[symbol];
      if (callee.kind == Symbol::Kind::function) add_function(module.functions[callee.index], callers);
    });
  }
  callers.pop_back();
}

void Layout::place_variables() {
  std::set<u32> used;
  for (const Placed& placed : functions) {
    used.insert(placed.function->parameters.begin(), placed.function->parameters.end());
    used.insert(placed.function->results.begin(), placed.function->results.end());
    for (const Statement& s : placed.function->body) for_each_symbol(s, [&](u32 symbol, bool) { used.insert(symbol); });
  }
  std::vector<u32> dynamic;
  for (const u32 index : used) {
    const Symbol& symbol = module.symbols[index];
    if (symbol.kind != Symbol::Kind::variable) continue;
    const auto place = [&](u64& size, u64 base) {
      addresses_[index] = base + align_up(size, symbol.alignment);
      size = align_up(size, symbol.alignment) + symbol.size;
    };
    if (symbol.space == Space::argument) place(argument_bytes, kArgumentsAddress);
    if (symbol.space == Space::local) place(local_bytes, 0);
    if (symbol.space == Space::shared && !symbol.is_extern) place(static_shared_bytes, kFirstSharedByte);
    if (symbol.space == Space::shared && symbol.is_extern) dynamic.push_back(index);
  }
  local_bytes = align_up(local_bytes, 16);
  // CUTLASS and Triton declare it 16-aligned, and yet lay 128-byte swizzles out from its start.
  dynamic_shared_start = kFirstSharedByte + align_up(static_shared_bytes, 1024);
  for (const u32 index : dynamic) addresses_[index] = dynamic_shared_start;
}

u32 Layout::add_rows(int bits) {
  u32& count = rows[bits > 32 ? 1 : 0];
  return std::exchange(count, count + (bits > 64 ? 2 : 1));
}

// Compilers name thousands of registers, most of which live for a few instructions. Sharing rows keeps a warp in cache.
void Layout::place_registers() {
  std::vector<const Statement*> code;
  for (const Placed& placed : functions) {
    for (const Statement& s : placed.function->body) code.push_back(&s);
  }
  const std::set<u32> asynchronous = find_watched(code);
  const std::set<u32> lent = find_lent(code);
  std::multimap<size_t, std::pair<u32, size_t>> temporaries;  // By their first site: the symbol, and its last.
  for (const auto& [symbol, life] : find_lives(module, code, functions)) {
    const int bits = module.symbols[symbol].bits;
    if (bits == 1) {
      registers_[symbol] = {.index = predicates++};
    } else if (asynchronous.contains(symbol)) {
      registers_[symbol] = {.index = add_rows(bits), .watch = static_cast<int>(watched++)};
    } else if (life.is_local && bits <= 64 && !lent.contains(symbol)) {
      temporaries.emplace(life.first, std::pair(symbol, life.last));
    } else {
      registers_[symbol] = {.index = add_rows(bits)};
    }
  }
  lasting_rows = rows;

  std::array<std::multimap<size_t, u32>, 2> pools;  // Rows, by the last site that needs them.
  for (const auto& [first, temporary] : temporaries) {
    const auto [symbol, last] = temporary;
    const int bits = module.symbols[symbol].bits;
    std::multimap<size_t, u32>& pool = pools[bits > 32 ? 1 : 0];
    const auto busy = pool.lower_bound(first);
    const u32 row = busy == pool.begin() ? add_rows(bits) : pool.extract(std::prev(busy)).mapped();
    pool.emplace(last, row);
    registers_[symbol] = {.index = row, .is_temporary = true};
  }
}

u64 Layout::address_of(u32 symbol) const {
  const auto found = addresses_.find(symbol);
  if (found == addresses_.end()) unsupported("the address of " + std::string(module.symbols[symbol].name));
  return found->second;
}

const Layout::Placed& Layout::placed(const Function& function) const {
  return *std::ranges::find(functions, &function, &Placed::function);
}

Value Layout::constant(u64 bits, bool is_wide) {
  const auto [entry, is_new] =
      constant_rows_.try_emplace({bits, is_wide}, is_wide ? constants.wide.size() : constants.narrow.size());
  if (is_new && is_wide) constants.wide.emplace_back().fill(bits);
  if (is_new && !is_wide) constants.narrow.emplace_back().fill(static_cast<u32>(bits));
  return {.row = entry->second, .bits = static_cast<u8>(is_wide ? 64 : 32), .is_constant = true};
}

Value Layout::preset(decltype(Preset::compute) compute, u64 argument, bool is_wide) {
  for (const Preset& p : presets) {
    if (p.compute == compute && p.argument == argument && p.value.is_wide() == is_wide) return p.value;
  }
  const u8 bits = is_wide ? 64 : 32;
  presets.push_back({.value = {.row = add_rows(bits), .bits = bits}, .compute = compute, .argument = argument});
  return presets.back().value;
}

}  // namespace tilefuzz::emu::ptx
