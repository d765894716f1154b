// Branches, calls, barriers, and what only matters to timing.
#include "emulator/amdgpu/opcodes.h"
#include "emulator/amdgpu/program.h"
#include "emulator/amdgpu/wave.h"
#include "emulator/stop.h"

namespace tilefuzz::emu {
namespace {

template <class Condition>
void branch(OpcodeTable& table, const std::string& name, Condition /*condition*/) {
  table.add(name, {[](Wave& wave, const Instruction& in) {
              const i64 words = static_cast<i16>(in.operands[0].bits);
              if (Condition{}(wave)) wave.next = wave.program->at(in.address + 4 + 4 * words);
            }});
}

}  // namespace

void add_control_ops(OpcodeTable& table) {
  branch(table, "s_branch", [](const Wave&) { return true; });
  branch(table, "s_cbranch_scc0", [](const Wave& wave) { return !wave.scc; });
  branch(table, "s_cbranch_scc1", [](const Wave& wave) { return wave.scc; });
  branch(table, "s_cbranch_vccz", [](const Wave& wave) { return wave.pair(kVcc) == 0; });
  branch(table, "s_cbranch_vccnz", [](const Wave& wave) { return wave.pair(kVcc) != 0; });
  branch(table, "s_cbranch_execz", [](const Wave& wave) { return wave.exec() == 0; });
  branch(table, "s_cbranch_execnz", [](const Wave& wave) { return wave.exec() != 0; });

  table.add("s_getpc_b64",
            {[](Wave& wave, const Instruction& in) { wave.set_scalar(in.operands[0], in.address + 4); }});
  table.add("s_setpc_b64", {[](Wave& wave, const Instruction& in) {
              wave.next = wave.program->at(wave.scalar<u64>(in.operands[0]));
            }});
  table.add("s_swappc_b64", {[](Wave& wave, const Instruction& in) {
              wave.next = wave.program->at(wave.scalar<u64>(in.operands[1]));
              wave.set_scalar(in.operands[0], in.address + 4);
            }});

  table.add("s_endpgm", {[](Wave& wave, const Instruction&) { wave.state = Wave::State::ended; }});
  table.add("s_barrier", {[](Wave& wave, const Instruction&) { wave.state = Wave::State::at_barrier; }});
  table.add("s_trap", {[](Wave&, const Instruction&) { throw Stop(Stop::Reason::trap, "the kernel trapped"); }});

  table.add("s_set_gpr_idx_on", {[](Wave& wave, const Instruction& in) {
              const u32 index = wave.scalar<u32>(in.operands[0]) & 0xff;
              wave.s[kM0] = (wave.s[kM0] & ~0xf0ffU) | wave.scalar<u32>(in.operands[1]) << 12 | index;
              wave.indexes_registers = true;
            }});
  table.add("s_set_gpr_idx_off", {[](Wave& wave, const Instruction&) { wave.indexes_registers = false; }});

  // Every instruction completes before the next begins, and there are no caches: these have nothing left to do.
  for (const char* name : {"s_nop", "v_nop", "s_waitcnt", "s_sleep", "s_setprio", "s_icache_inv", "s_dcache_inv",
                           "s_dcache_wb", "buffer_inv", "buffer_wbl2"}) {
    table.add(name, {.execute = [](Wave&, const Instruction&) {}, .ignores_operands = true});
  }
}

}  // namespace tilefuzz::emu
