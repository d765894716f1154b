// A PTX module as it is written, with its names resolved (PTX ISA, chapters 4, 5 and 11).
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "emulator/bits.h"
#include "emulator/scheduler.h"

namespace tilefuzz::emu::ptx {

// `shared` is the thread's own CTA's, and `cluster` any CTA's.
enum class Space : u8 { generic, global, constant, argument, local, shared, cluster };

struct Symbol {
  enum class Kind : u8 { reg, variable, label, function, undeclared };

  Kind kind = Kind::undeclared;  // As a special register is.
  std::string_view name;
  int bits = 0;  // Of a register. A predicate has 1.
  Space space = Space::generic;
  u64 size = 0;
  u64 alignment = 1;
  bool is_extern = false;
  bool is_readable = true;  // False where its initialiser holds addresses.
  std::vector<std::byte> initial;
  u32 index = 0;  // A label's statement, or a function's place in the module.
};

// An operand.
struct Node {
  enum class Kind : u8 { name, integer, single, real, sink, list, address };

  Kind kind = Kind::integer;
  bool negated = false;
  u32 symbol = 0;
  u64 value = 0;  // A number's bits, or what is added to a name or an address.
  std::string_view name;
  std::vector<Node> items;  // Of {a, b}, (a, b), a|b, or [base, more].
};

// What a .loc says.
struct Location {
  u32 file = 0;
  u32 line = 0;    // Zero where there is none.
  u32 caller = 0;  // Of inlined code: its index in the module's calls.
};

struct Statement {
  std::string_view text;
  std::vector<std::string_view> words;  // The opcode, then its modifiers. Empty where it could not be read.
  std::vector<Node> guard;              // One, or none.
  std::vector<Node> operands;
  u32 scope = 0;
  u32 ptx_line = 0;
  Location location;
};

struct Function {
  std::string_view name;
  bool is_kernel = false;
  bool is_defined = false;
  std::vector<u32> results;
  std::vector<u32> parameters;
  std::vector<Statement> body;
  Dim3 cluster{};         // Zeros where it requires none.
  Dim3 required_block{};  // The same.
  u64 most_threads = 1024;
};

struct Module {
  std::string_view target;
  std::vector<Symbol> symbols;
  std::vector<Function> functions;
  std::map<u32, std::string_view> files;
  std::vector<Location> calls{1};  // That were inlined. The first stands for none.
};

// The module points into the text. Throws DamagedCode.
Module parse(std::string_view text);

// Calls `visit` on each name in some operands.
template <class Nodes, class Visit>
void for_each_name(Nodes& nodes, const Visit& visit) {
  for (auto& node : nodes) {
    if (node.kind == Node::Kind::name) visit(node);
    for_each_name(node.items, visit);
  }
}

}  // namespace tilefuzz::emu::ptx
