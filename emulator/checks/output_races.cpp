#include "emulator/checks/output_races.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>

#include "emulator/stop.h"

namespace tilefuzz::emu {

// From calloc, so that the untouched pages of a large workspace cost nothing.
OutputRaces::Cell* OutputRaces::cells_of(const Memory::Buffer& buffer) {
  std::unique_ptr<Cell, Free>& cells = cells_[Memory::region_of(buffer.address)];
  if (!cells) cells.reset(static_cast<Cell*>(std::calloc(buffer.size / 4 + 1, sizeof(Cell))));
  if (!cells) unsupported("the memory to follow the writes to " + buffer.name);
  return cells.get();
}

void OutputRaces::write(const Writer& writer, uint64_t address, std::span<const std::byte> bytes, int lane) {
  std::byte* place = memory_.at(address, bytes.size(), Access::write, lane);
  const Memory::Buffer& buffer = memory_.buffer_at(address);
  const uint64_t offset = address - buffer.address;
  if (log_ != nullptr && buffer.name == log_->buffer) [[unlikely]] {
    const auto [site, is_new] = logged_sites_.try_emplace(writer.site, log_->sites.size());
    if (is_new) log_->sites.push_back(describe_(writer.site));
    log_->stores.push_back(
        {offset, static_cast<uint32_t>(bytes.size()), writer.member, writer.wave, lane, site->second});
  }
  Cell* cells = cells_of(buffer);
  for_each_dword(offset, is_on_ ? bytes.size() : 0, [&](uint64_t dword, uint32_t covered) {
    Cell& cell = cells[dword];
    const uint32_t changed = changed_bytes(dword, covered, offset, place, bytes.data());
    if (changed == 0) return;
    const bool is_own = cell.workgroup == writer.workgroup;
    if ((cell.bytes & changed) != 0 && !is_own && !writer.has_acquired && !(writer.is_atomic && cell.is_atomic)) {
      throw Stop(Stop::Reason::race,
                 fmt::format("lane {} writes offset {} of {}, which workgroup ({}) gives another value at {}, with "
                             "nothing to order them",
                             lane, 4 * dword + std::countr_zero(cell.bytes & changed), buffer.name,
                             fmt::join(place_in(grid_, cell.workgroup), ", "), describe_(cell.site)));
    }
    // What is written after an acquire may be ordered before a later atomic in ways that are not followed.
    cell = {.workgroup = writer.workgroup,
            .site = writer.site,
            .is_atomic = writer.is_atomic || writer.has_acquired,
            .bytes = changed | (is_own ? cell.bytes : 0U)};
  });
  copy_few(bytes, place);
}

}  // namespace tilefuzz::emu
