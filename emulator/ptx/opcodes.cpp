#include "emulator/ptx/opcodes.h"

namespace tilefuzz::emu::ptx {
namespace {

const Opcodes& opcodes() {
  static const Opcodes kTable = [] {
    Opcodes table;
    for (const auto add :
         {add_arithmetic_ops, add_bit_ops, add_move_ops, add_convert_ops, add_lane_ops, add_control_ops, add_fence_ops,
          add_memory_ops, add_barrier_ops, add_mbarrier_ops, add_copy_ops, add_tensor_map_ops, add_fragment_ops,
          add_mma_ops, add_wgmma_ops, add_tensor_memory_ops, add_tcgen05_mma_ops}) {
      add(table);
    }
    return table;
  }();
  return kTable;
}

Execute decode_opcode(Decoder& d, const std::vector<std::string_view>& words) {
  constexpr size_t kLongestName = 5;
  const Decode* best = nullptr;
  size_t length = 0;
  std::string name;
  for (size_t i = 0; i < std::min(words.size(), kLongestName); ++i) {
    name.append(i == 0 ? "" : ".").append(words[i]);
    const auto found = opcodes().find(name);
    if (found == opcodes().end()) continue;
    best = &found->second;
    length = i + 1;
  }
  if (best == nullptr) d.fail();
  for (size_t i = 1; i < length; ++i) d.take(words[i]);
  Execute execute = (*best)(d);
  d.finish();
  return execute;
}

}  // namespace

Instruction decode(const Statement& statement, Layout& layout, const Layout::Placed& function, const Gpu& gpu) {
  Instruction in{.statement = &statement};
  try {
    Decoder d(layout, function, gpu, in);
    if (!statement.guard.empty()) in.guard = d.predicate(statement.guard[0]);
    in.execute = decode_opcode(d, statement.words);
    in.is_plain = !in.converges && in.watched_reads.empty() && in.watched_writes.empty();
  } catch (const Stop& stop) {
    in = {.execute = [stop](Warp&, u32) { throw Stop(stop); },
          .guard = in.guard,
          .is_known = false,
          .statement = &statement};
  }
  return in;
}

}  // namespace tilefuzz::emu::ptx
