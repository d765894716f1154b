// Runs a few lines of PTX, on the emulator or on a GPU.
#pragma once

#include <string>
#include <vector>

#include "harness/model/result.h"

namespace tilefuzz {

struct PtxRun {
  std::string device = "emu:sm_90a";
  uint32_t threads = 32;
  uint32_t ctas = 1;  // In one cluster.
  uint64_t seed = 0;
  std::string functions;
  std::vector<std::string>* hazards = nullptr;  // Gets them.
};

// A kernel's body may use the registers %r0 to %r99, %rd0 to %rd9 and %p0 to %p9, and these:
//   %data, the address of the data; %own, that of word %t; %t, the thread; %p0, true in thread 0; %warp; %rank;
//   %smem, the address of 16 KiB of shared memory; %mine, that of its word %t; %bar, that of room for mbarriers.
// It may wait for a phase of an mbarrier with WAIT(address, parity). Throws CaseEnded.
std::vector<uint32_t> run_ptx(const std::string& body, std::vector<uint32_t> data, const PtxRun& how = {});
std::vector<uint32_t> run_ptx_module(const std::string& text, std::vector<uint32_t> data, const PtxRun& how);

// How it ends, given 1024 words of zeros.
Result result_of_ptx(const std::string& body, const PtxRun& how = {});

// The address that the data has on the emulator.
uint64_t emulated_data_address();

}  // namespace tilefuzz
