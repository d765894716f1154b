// Branches, calls, barriers, waits, and what only matters to timing.
#include "emulator/amdgpu/opcodes.h"
#include "emulator/amdgpu/program.h"
#include "emulator/amdgpu/wave.h"
#include "emulator/stop.h"

namespace tilefuzz::emu {
namespace {

template <class Condition>
void branch(OpcodeTable& table, const std::string& name, Condition /*condition*/) {
  table.add(name, {[](Wave& wave, const Instruction& in) {
              if (Condition{}(wave)) wave.next = wave.group->program.at(branch_target(in));
            }});
}

void signal_barrier(Wave& wave) {
  wave.has_signalled = true;
  wave.group->races.release(wave.number, wave.group->barrier);
}

// A barrier waits for no counter. On gfx942, another wave's store overtakes a read that was issued before it:
// https://github.com/triton-lang/triton/issues/11696.
void signal_barrier_and_go_on(Wave& wave) {
  signal_barrier(wave);
  Group& group = *wave.group;
  wave.counters.for_each_lds_read([&](const WaitCounters::Load& read) {
    group.races.outlast_barrier(read.access, wave.number, group.program.site_of(read.instruction));
  });
}

// RDNA4 splits the barrier in two. That of the workgroup is number -1.
void require_workgroup_barrier(const Instruction& in) {
  if (static_cast<i16>(in.operands[0].bits) != -1) unsupported("named barriers");
}

void add_barriers(OpcodeTable& table) {
  table.add("s_endpgm", {[](Wave& wave, const Instruction&) {
              signal_barrier(wave);  // A wave that has ended holds no other up.
              wave.group->races.retire(wave.number);
              wave.state = Wave::State::ended;
            }});
  table.add("s_barrier", {[](Wave& wave, const Instruction&) {
              signal_barrier_and_go_on(wave);
              wave.state = Wave::State::at_barrier;
            }});
  table.add("s_barrier_signal", {[](Wave& wave, const Instruction& in) {
              require_workgroup_barrier(in);
              signal_barrier_and_go_on(wave);
            }});
  table.add("s_barrier_wait", {[](Wave& wave, const Instruction& in) {
              require_workgroup_barrier(in);
              wave.state = Wave::State::at_barrier;
            }});
}

// The count is the last operand. Before RDNA4, LDS and scalar loads share a counter.
template <Counter... kCounters>
void wait(Wave& wave, const Instruction& in) {
  (wave.wait_for(kCounters, in.operands[in.operand_count - 1].bits), ...);
}

void wait_for_stores(Wave& wave, i64 left) {
  if (left == 0 && wave.has_stores_in_flight) wave.drain_stores();
}

void add_waits(OpcodeTable& table) {
  for (const char* name : {"s_waitcnt_vscnt", "s_wait_storecnt"}) {
    table.add(name, {[](Wave& wave, const Instruction& in) {
                wait_for_stores(wave, in.operands[in.operand_count - 1].bits);
              }});
  }
  table.add("s_waitcnt", {[](Wave& wave, const Instruction& in) {
              wave.wait_for(Counter::vector_memory, in.operands[0].bits);
              if (!wave.features.has(Feature::store_counter)) wait_for_stores(wave, in.operands[0].bits);
              wait<Counter::lds, Counter::scalar_memory>(wave, in);
            }});
  table.add("s_waitcnt_vmcnt", {wait<Counter::vector_memory>});
  table.add("s_waitcnt_lgkmcnt", {wait<Counter::lds, Counter::scalar_memory>});
  table.add("s_wait_loadcnt", {wait<Counter::vector_memory>});
  table.add("s_wait_dscnt", {wait<Counter::lds>});
  table.add("s_wait_kmcnt", {wait<Counter::scalar_memory>});
  table.add("s_wait_loadcnt_dscnt", {[](Wave& wave, const Instruction& in) {
              wave.wait_for(Counter::vector_memory, in.operands[0].bits >> 8 & 63);
              wave.wait_for(Counter::lds, in.operands[0].bits & 63);
            }});
  table.add("s_wait_storecnt_dscnt", {[](Wave& wave, const Instruction& in) {
              wait_for_stores(wave, in.operands[0].bits >> 8 & 63);
              wave.wait_for(Counter::lds, in.operands[0].bits & 63);
            }});
}

}  // namespace

void add_control_ops(OpcodeTable& table) {
  branch(table, "s_branch", [](const Wave&) { return true; });
  branch(table, "s_cbranch_scc0", [](const Wave& wave) { return !wave.scc; });
  branch(table, "s_cbranch_scc1", [](const Wave& wave) { return wave.scc; });
  branch(table, "s_cbranch_vccz", [](const Wave& wave) { return wave.vcc() == 0; });
  branch(table, "s_cbranch_vccnz", [](const Wave& wave) { return wave.vcc() != 0; });
  branch(table, "s_cbranch_execz", [](const Wave& wave) { return wave.exec() == 0; });
  branch(table, "s_cbranch_execnz", [](const Wave& wave) { return wave.exec() != 0; });

  table.add("s_getpc_b64",
            {[](Wave& wave, const Instruction& in) { wave.set_scalar(in.operands[0], in.address + 4); }});
  table.add("s_setpc_b64", {[](Wave& wave, const Instruction& in) {
              wave.next = wave.group->program.at(wave.scalar<u64>(in.operands[0]));
            }});
  table.add("s_swappc_b64", {[](Wave& wave, const Instruction& in) {
              wave.next = wave.group->program.at(wave.scalar<u64>(in.operands[1]));
              wave.set_scalar(in.operands[0], in.address + 4);
            }});

  add_barriers(table);
  add_waits(table);
  table.add("s_trap", {[](Wave&, const Instruction&) { throw Stop(Stop::Reason::trap, "the kernel trapped"); }});

  table.add("s_set_gpr_idx_on", {[](Wave& wave, const Instruction& in) {
              const u32 index = wave.scalar<u32>(in.operands[0]) & 0xff;
              wave.s[kM0] = (wave.s[kM0] & ~0xf0ffU) | wave.scalar<u32>(in.operands[1]) << 12 | index;
              wave.indexes_registers = true;
            }});
  table.add("s_set_gpr_idx_off", {[](Wave& wave, const Instruction&) { wave.indexes_registers = false; }});

  // The one message that a compute kernel sends gives its registers back early.
  table.add("s_sendmsg", {.execute =
                              [](Wave&, const Instruction& in) {
                                if (!in.text.ends_with("(MSG_DEALLOC_VGPRS)")) unsupported(in.text);
                              },
                          .ignores_operands = true});

  // There are no caches and no pipeline, so these change no value. The checks know the fences among them.
  for (const char* name : {"s_nop",
                           "v_nop",
                           "s_sleep",
                           "s_setprio",
                           "s_clause",
                           "s_delay_alu",
                           "s_wait_alu",
                           "s_waitcnt_depctr",
                           "s_waitcnt_expcnt",
                           "buffer_wbinvl1",
                           "buffer_wbinvl1_vol",
                           "buffer_invl2",
                           "s_wait_expcnt",
                           "s_wait_samplecnt",
                           "s_wait_bvhcnt",
                           "s_set_inst_prefetch_distance",
                           "s_icache_inv",
                           "s_dcache_inv",
                           "s_dcache_wb",
                           "buffer_inv",
                           "buffer_wbl2",
                           "buffer_gl0_inv",
                           "buffer_gl1_inv",
                           "global_inv",
                           "global_wb"}) {
    table.add(name, {.execute = do_nothing, .ignores_operands = true});
  }
}

}  // namespace tilefuzz::emu
