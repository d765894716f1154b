#include "emulator/checks/output_races.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>

#include "emulator/stop.h"

namespace tilefuzz::emu {

// Untouched pages cost nothing. calloc is the quicker, but gives no more than the machine has.
OutputRaces::Cell* OutputRaces::cells_of(const Memory::Buffer& buffer) {
  if (buffer.size > uint64_t{1} << 26) {
    const auto pages = huge_cells_.try_emplace(Memory::region_of(buffer.address), (buffer.size / 4 + 1) * sizeof(Cell));
    return reinterpret_cast<Cell*>(pages.first->second.data());
  }
  std::unique_ptr<Cell, Free>& cells = cells_[Memory::region_of(buffer.address)];
  if (!cells) cells.reset(static_cast<Cell*>(std::calloc(buffer.size / 4 + 1, sizeof(Cell))));
  if (!cells) unsupported("the memory to follow the writes to " + buffer.name);
  return cells.get();
}

void OutputRaces::write(const Writer& writer, uint64_t address, std::span<const std::byte> bytes, int lane) {
  Stores(*this, writer).write(address, bytes, lane);
}

bool OutputRaces::open(const Writer& writer, uint64_t address, std::span<const std::byte> bytes, int lane) {
  if (!memory_.allows(address, bytes.size(), Access::write)) {
    memory_.write_stray(address, bytes, lane);
    return false;
  }
  const Memory::Buffer& buffer = memory_.buffer_at(address);
  if (log_ != nullptr && buffer.name == log_->buffer) {
    const auto [site, is_new] = logged_sites_.try_emplace(writer.site, log_->sites.size());
    if (is_new) log_->sites.push_back(describe_(writer.site));
    log_->stores.push_back({address - buffer.address, static_cast<uint32_t>(bytes.size()), writer.member, writer.wave,
                            lane, site->second});
  }
  open_ = {.address = buffer.address, .size = buffer.size, .data = buffer.data, .cells = cells_of(buffer)};
  return true;
}

void OutputRaces::report(uint64_t dword, uint32_t changed, int lane) const {
  const Cell& cell = open_.cells[dword];
  const Memory::Buffer& buffer = memory_.buffer_at(open_.address);
  const uint64_t offset = 4 * dword + std::countr_zero(cell.bytes & changed);
  const size_t index = memory_.reports.add(Check::racing_stores, buffer.name, cell.site, [&](Report& report) {
    report.is_hazard = buffer.is_scratch;
    report.reaches_output = !buffer.is_scratch;
    report.what = fmt::format(
        "lane {} writes offset {} of {}, which workgroup ({}) gives another value at {}, with "
        "nothing to order them",
        lane, offset, buffer.name, fmt::join(place_in(grid_, cell.workgroup), ", "), describe_(cell.site));
    report.why = fmt::format("Two workgroups store to one element of {}, so it keeps the value of whichever runs last.",
                             buffer.name);
  });
  if (buffer.is_scratch) memory_.note_racing_stores(buffer.address + offset, index);
}

}  // namespace tilefuzz::emu
