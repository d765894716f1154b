// Finds two workgroups of one launch that write different values to the same byte, with nothing to order them.
#pragma once

#include <cstdlib>
#include <map>
#include <memory>
#include <span>

#include "emulator/checks/bytes.h"
#include "emulator/memory.h"
#include "emulator/scheduler.h"
#include "emulator/store_log.h"

namespace tilefuzz::emu {

class OutputRaces {
 public:
  struct Writer {
    uint32_t workgroup = 0;  // Counted through the grid.
    uint32_t site = 0;
    bool is_atomic = false;
    // It has read a flag or a counter in a way that sees other workgroups. Which of them set it is not followed.
    bool has_acquired = false;
    uint32_t member = 0;  // The workgroup as a StoreLog counts it.
    uint32_t wave = 0;
  };

  OutputRaces(Memory& memory, const Dim3& grid, DescribeSite describe, StoreLog* log)
      : memory_(memory), grid_(grid), describe_(std::move(describe)), log_(log) {}

  // Stores the bytes in global memory. Throws Stop.
  void write(const Writer& writer, uint64_t address, std::span<const std::byte> bytes, int lane);

 private:
  struct Cell {
    uint32_t workgroup;
    uint32_t site : 27;
    uint32_t is_atomic : 1;
    uint32_t bytes : 4;
  };
  struct Free {
    void operator()(Cell* cells) const { std::free(cells); }
  };

  Cell* cells_of(const Memory::Buffer& buffer);

  bool is_on_ = checks_races();
  Memory& memory_;
  Dim3 grid_;
  DescribeSite describe_;
  StoreLog* log_;
  std::map<uint32_t, uint32_t> logged_sites_;
  std::array<std::unique_ptr<Cell, Free>, Memory::kRegions> cells_;
};

}  // namespace tilefuzz::emu
