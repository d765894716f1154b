// Finds two workgroups of one launch that write different values to the same byte, with nothing to order them.
#pragma once

#include <cstdlib>
#include <map>
#include <memory>
#include <span>

#include "emulator/checks/bytes.h"
#include "emulator/memory.h"
#include "emulator/pages.h"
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

  class Stores;
  // One of an instruction's Stores.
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

  // The buffer that was last written.
  struct OpenBuffer {
    uint64_t address = 0;
    uint64_t size = 0;
    std::byte* data = nullptr;
    Cell* cells = nullptr;
  };

  // Logs a write, and makes its buffer the open one. False for a stray write, which is then done with.
  bool open(const Writer& writer, uint64_t address, std::span<const std::byte> bytes, int lane);
  Cell* cells_of(const Memory::Buffer& buffer);
  void report(uint64_t dword, uint32_t changed, int lane) const;

  bool is_on_ = checks_races();
  Memory& memory_;
  Dim3 grid_;
  DescribeSite describe_;
  StoreLog* log_;
  std::map<uint32_t, uint32_t> logged_sites_;
  std::array<std::unique_ptr<Cell, Free>, Memory::kRegions> cells_;
  std::map<uint64_t, Pages> huge_cells_;  // By region.
  OpenBuffer open_;
};

// One instruction's stores. It copies what they share, so that a loop over lanes has that in registers.
class OutputRaces::Stores {
 public:
  Stores(OutputRaces& races, const Writer& writer)
      : races_(races),
        writer_(writer),
        open_(races.open_),
        // What is written after an acquire may be ordered before a later atomic in ways that are not followed.
        stamp_{
            .workgroup = writer.workgroup, .site = writer.site, .is_atomic = writer.is_atomic || writer.has_acquired},
        is_on_(races.is_on_),
        logs_(races.log_ != nullptr) {}

  // Stores the bytes in global memory.
  [[gnu::always_inline]] void write(uint64_t address, std::span<const std::byte> bytes, int lane) {
    uint64_t offset = address - open_.address;
    if (offset >= open_.size || bytes.size() > open_.size - offset || logs_) [[unlikely]] {
      if (!races_.open(writer_, address, bytes, lane)) return;
      open_ = races_.open_;
      offset = address - open_.address;
    }
    std::byte* place = open_.data + offset;
    if (is_on_) {
      for_each_piece(offset, bytes.size(), [&]<int kCount>(Piece<kCount> piece) __attribute__((always_inline)) {
        const Dwords<kCount> changed = piece.changed(place, bytes.data());
        for (int i = 0; i < kCount; ++i) write_dword(piece.dword() + i, changed[i], lane);
      });
    }
    copy_few(bytes, place);
  }

 private:
  [[gnu::always_inline]] void write_dword(uint64_t dword, uint32_t changed, int lane) const {
    if (changed == 0) return;
    Cell& cell = open_.cells[dword];
    Cell now = stamp_;
    now.bytes = changed;
    if (cell.bytes != 0) {
      if (cell.workgroup == now.workgroup) {
        now.bytes |= cell.bytes;
      } else if ((cell.bytes & changed) != 0 && !writer_.has_acquired && !(writer_.is_atomic && cell.is_atomic)) {
        races_.report(dword, changed, lane);
      }
    }
    cell = now;
  }

  OutputRaces& races_;
  const Writer& writer_;
  OpenBuffer open_;
  Cell stamp_;
  bool is_on_;
  bool logs_;
};

}  // namespace tilefuzz::emu
