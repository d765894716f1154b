// Steps the waves of one workgroup, and checks each instruction before it runs.
#pragma once

#include "emulator/amdgpu/program.h"
#include "emulator/amdgpu/wave.h"

namespace tilefuzz::emu {

// What every workgroup of a launch shares.
struct Dispatch {
  Program& program;
  const Kernel& kernel;
  const Launch& launch;
  GlobalRaces& global;
  u32 threads;
  u32 lds_bytes;
  u32 scratch_bytes;
  std::vector<u32> user_sgprs;
  const Instruction* entry;
  Program::RegisterEnds registers;
};

std::unique_ptr<Workgroup> make_workgroup(const Dispatch& dispatch);

}  // namespace tilefuzz::emu
