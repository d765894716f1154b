// The table of opcodes. Each class of them has a file that adds its own.
#pragma once

#include <string>
#include <unordered_map>

#include "emulator/ptx/decoder.h"

namespace tilefuzz::emu::ptx {

using Decode = std::function<Execute(Decoder&)>;

// A name is an opcode with none or some of its first modifiers, as "cp.async.bulk". The longest that fits is taken.
using Opcodes = std::unordered_map<std::string, Decode>;

void add_arithmetic_ops(Opcodes& table);
void add_bit_ops(Opcodes& table);
void add_move_ops(Opcodes& table);
void add_convert_ops(Opcodes& table);
void add_lane_ops(Opcodes& table);
void add_control_ops(Opcodes& table);
void add_fence_ops(Opcodes& table);
void add_memory_ops(Opcodes& table);
void add_barrier_ops(Opcodes& table);
void add_mbarrier_ops(Opcodes& table);
void add_copy_ops(Opcodes& table);
void add_tensor_map_ops(Opcodes& table);
void add_fragment_ops(Opcodes& table);
void add_mma_ops(Opcodes& table);
void add_wgmma_ops(Opcodes& table);
void add_tensor_memory_ops(Opcodes& table);
void add_tcgen05_mma_ops(Opcodes& table);

// One that cannot be decoded stops the kernel when it is run, and not before.
Instruction decode(const Statement& statement, Layout& layout, const Layout::Placed& function, const Gpu& gpu);

inline void do_nothing(Warp& /*warp*/, u32 /*lanes*/) {}

}  // namespace tilefuzz::emu::ptx
