// Turns a statement into an instruction. An opcode takes the modifiers that it knows, and one that is left over makes
// the instruction unsupported.
#pragma once

#include <climits>
#include <initializer_list>

#include "base/gpus.h"
#include "emulator/ptx/layout.h"
#include "emulator/ptx/scalar.h"
#include "emulator/ptx/warp.h"

namespace tilefuzz::emu::ptx {

// What every step reads lies in its first cache line.
struct alignas(64) Instruction {
  struct Use {
    Value value;
    u32 symbol;
  };

  Execute execute;
  Predicate guard;
  bool is_known = true;  // Else it stops the kernel.
  bool is_plain = true;  // It neither converges nor names a watched register.
  bool converges = false;
  bool has_members = false;  // Else the whole warp is waited for.
  bool moves = false;        // It only copies: ptxas gives its source and its destination one register.
  u16 copies_in_a_row = 0;   // From this one on: see Kernel::copies.
  Value members;
  std::vector<u32> watched_reads;
  std::vector<u32> watched_writes;
  std::vector<Use> lasting_reads;            // These may hold garbage.
  std::optional<std::array<Value, 2>> copy;  // To and from, if it is a plain mov between narrow rows.
  const Statement* statement = nullptr;
};

// Registers that an instruction writes asynchronously.
struct Results {
  std::vector<Value> values;
  std::vector<u32> watches;

  void mark(Warp& warp, u32 time) const {
    for (const u32 watch : watches) warp.issue_times[watch] = time;
  }
};

// An instruction's ordering and scope (PTX ISA, "Memory Consistency Model").
struct Ordering {
  bool is_atomic = false;
  // These two are for the whole device: within a cluster, barriers and flags are taken to need no fence.
  bool releases = false;
  bool acquires = false;
};

// Its functions throw Stop for what they do not understand.
class Decoder {
 public:
  using Words = std::initializer_list<std::string_view>;

  Decoder(Layout& layout, const Layout::Placed& function, const Gpu& gpu, Instruction& instruction);

  Layout& layout;
  const Layout::Placed& function;
  const Gpu& gpu;

  bool take(std::string_view word);
  // The place in `words` of the first modifier that is among them, or -1.
  int take_any(Words words);
  int require_any(Words words);
  // What follows `prefix` in the first modifier that has it.
  std::optional<std::string_view> take_prefixed(std::string_view prefix);
  void ignore(Words words);
  void ignore_cache_hints();
  Ordering take_ordering();
  std::optional<Scalar> take_type();
  Scalar type();
  Space space();
  // That of .v2, .v4 or .v8, else 1.
  int vector_width();
  // That of .x1 to .x128.
  int repeat_count();
  // M, N and K, as in .m16n8k16. Zero for one that it lacks.
  std::array<int, 3> shape();
  void require_hardware(bool is_there) const;
  void require_feature(Feature feature) const { require_hardware(gpu.has(feature)); }

  [[nodiscard]] size_t operands() const { return statement_.operands.size(); }
  [[nodiscard]] const Node& operand(size_t index) const;
  // The items of a list, or else the operand itself.
  [[nodiscard]] std::span<const Node> items(size_t index) const;
  [[nodiscard]] const Symbol* symbol(const Node& node) const;
  [[nodiscard]] bool is_predicate(const Node& node) const;
  [[nodiscard]] u64 immediate(size_t index) const;

  // The register may be wider than the type.
  Value source(const Node& node, Scalar type = kB32);
  Value source(size_t index, Scalar type = kB32) { return source(operand(index), type); }
  Value destination(const Node& node, Scalar type = kB32);
  Value destination(size_t index, Scalar type = kB32) { return destination(operand(index), type); }
  // Lists of registers of 32 bits.
  std::vector<Value> sources(size_t index, Scalar type = kB32);
  std::vector<Value> destinations(size_t index);
  Results results(size_t index);
  Predicate predicate(const Node& node);
  Predicate predicate_destination(const Node& node);
  Address address(size_t index, Space space);

  // The instruction waits for the whole warp, or for the lanes that an operand names.
  void converge();
  void converge_on(size_t index);
  void only_moves() { instruction_.moves = true; }
  void only_copies(Value to, Value from) { instruction_.copy = {to, from}; }

  void require(bool condition) const {
    if (!condition) fail();
  }
  [[noreturn]] void fail() const;
  void finish() const { require(words_.empty()); }

 private:
  const Statement& statement_;
  Instruction& instruction_;
  std::vector<std::string_view> words_;
};

}  // namespace tilefuzz::emu::ptx
