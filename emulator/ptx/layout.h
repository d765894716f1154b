// Where one kernel's instructions, registers, constants and variables lie.
#pragma once

#include <map>
#include <optional>
#include <unordered_map>

#include "emulator/ptx/registers.h"

namespace tilefuzz::emu::ptx {

struct Warp;

// The addresses of a module's global and constant variables, by symbol.
using VariableAddresses = std::unordered_map<u32, u64>;

class Layout {
 public:
  struct Register {
    u32 index;                  // A row, or a predicate's number.
    bool is_temporary = false;  // It shares its row, and is always written before it is read.
    int watch = -1;             // Its place in Warp::issue_times, if it may be written asynchronously.
  };
  // A register that is set as a warp starts: a special one, or an address in shared memory.
  struct Preset {
    Value value;
    u64 (*compute)(const Warp& warp, int lane, u64 argument);
    u64 argument;
  };
  struct Placed {
    const Function* function;
    u32 first_site;
    Value return_site;
  };

  // Throws Stop.
  Layout(const Module& module, const Function& kernel, VariableAddresses variables);

  [[nodiscard]] const Register& find_register(u32 symbol) const { return registers_.at(symbol); }
  // In its own space. Throws Stop for one that cannot be read.
  [[nodiscard]] u64 address_of(u32 symbol) const;
  [[nodiscard]] const Placed& placed(const Function& function) const;

  Value constant(u64 bits, bool is_wide);
  Value preset(decltype(Preset::compute) compute, u64 argument, bool is_wide);

  const Module& module;
  std::vector<Placed> functions;  // The kernel is the first.
  Rows constants;
  std::vector<Preset> presets;
  std::array<u32, 2> rows{1, 2};      // Narrow and wide.
  std::array<u32, 2> lasting_rows{};  // Those below these start as garbage.
  u32 predicates = 2;
  u32 watched = 0;
  u64 argument_bytes = 0;
  u64 local_bytes = 0;
  u64 static_shared_bytes = 0;
  u64 dynamic_shared_start = 0;
  bool has_tensor_memory = false;

 private:
  void add_function(const Function& function, std::vector<const Function*>& callers);
  void place_variables();
  void place_registers();
  u32 add_rows(int bits);

  VariableAddresses addresses_;
  std::unordered_map<u32, Register> registers_;
  std::map<std::pair<u64, bool>, u32> constant_rows_;
};

}  // namespace tilefuzz::emu::ptx
