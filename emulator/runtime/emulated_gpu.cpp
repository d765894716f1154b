#include "emulator/runtime/emulated_gpu.h"

#include <fmt/format.h>

#include "emulator/amdgpu/program.h"
#include "emulator/byte_reader.h"
#include "emulator/ptx/program.h"
#include "emulator/stop.h"
#include "reference/problem/packing.h"
#include "reference/problem/problem.h"

namespace tilefuzz::emu {

static_assert(Memory::kFirstFreeRegion + EmulatedGpu::kSlots <= Memory::kRegions);

bool EmulatedGpu::owns(uint64_t address) { return Memory::region_of(address) - Memory::kFirstFreeRegion < kSlots; }

// A slot straddles a multiple of 4 GiB, as a real buffer may, so that a lost carry in an address shows.
AddressRange EmulatedGpu::map_slot(int slot, uint64_t bytes) {
  constexpr int64_t kPage = 4096;
  const auto size = static_cast<uint64_t>(round_up(static_cast<int64_t>(bytes) + 1, 2 * kPage));
  Slot& s = slots_.at(slot);
  if (s.bytes.size() < size + Memory::kOverhang) s.bytes = Pages(size + Memory::kOverhang);
  s.data = s.bytes.data();
  s.address = Memory::middle_of(Memory::kFirstFreeRegion + slot) - size / 2;
  return {.address = s.address, .size = size};
}

uint64_t EmulatedGpu::borrow(int slot, std::span<std::byte> bytes) {
  constexpr uint64_t kPage = 4096;
  const uint64_t address = Memory::middle_of(Memory::kFirstFreeRegion + slot) - bytes.size() / 2 / kPage * kPage;
  slots_.at(slot) = {.address = address, .data = bytes.data()};
  return slots_[slot].address;
}

void EmulatedGpu::confine(const std::string& name, AddressRange buffer, BufferUse use) {
  global_.forget(buffer.address);
  memory_.map({.name = name,
               .address = buffer.address,
               .size = buffer.size,
               .data = host(buffer.address),
               .writable = use != BufferUse::input,
               .is_scratch = use == BufferUse::scratch});
}

void EmulatedGpu::release_buffers() {
  constexpr size_t kMostKeptBytes = 2 << 20;  // So that one large case leaves no lasting mark.
  for (int slot = 0; slot < kSlots; ++slot) {
    memory_.unmap(Memory::kFirstFreeRegion + slot);
    global_.forget(Memory::middle_of(Memory::kFirstFreeRegion + slot));
  }
  for (Slot& slot : std::span(slots_).first(first_kept_slot_)) {
    if (slot.bytes.size() > kMostKeptBytes) slot = {};
  }
  probe_.reset();
  multiprocessors_ = row_.multiprocessors;
  memory_.reports.clear();
}

std::byte* EmulatedGpu::host(uint64_t address) {
  global_.synchronise();
  const Slot& slot = slots_.at(Memory::region_of(address) - Memory::kFirstFreeRegion);
  return slot.data + (address - slot.address);
}

std::byte* EmulatedGpu::bytes_at(AddressRange range, Access access) {
  global_.synchronise();
  return memory_.for_host(range.address, range.size, access);
}

std::unique_ptr<Executable> EmulatedGpu::load(const std::string& code, const std::string& ptx) const {
  if (row_.is_nvidia()) {
    if (ptx.empty()) unsupported("SASS: a cubin runs only on hardware, unless its PTX is given too");
    return ptx::load(ptx, row_);
  }
  auto program = std::make_unique<Program>(code);
  const std::string& built_for = program->object().arch;
  if (built_for != arch_) throw DamagedCode(fmt::format("its code object is for {}, not for {}", built_for, arch_));
  return program;
}

void EmulatedGpu::launch(Executable& executable, Launch launch, const Schedule& schedule) {
  if (schedule.first_zeroed >= 0 && !probe_)
    probe_ = std::make_unique<GarbageProbe>(schedule.first_zeroed, schedule.stops_at_zeroed);
  launch.schedule_seed = schedule.seed;
  launch.budget = schedule.instruction_budget;
  launch.probe = probe_.get();
  launch.stores = stores_;
  launch.cluster = schedule.cluster;
  launch.reverses_waves = schedule.is_varied;
  launch.multiprocessors = multiprocessors_;
  launch.overlaps_previous = schedule.overlaps_previous;
  memory_.reports.set_poison(schedule.is_varied ? std::byte{0} : kPoison);
  memory_.reports.begin_launch();
  const auto take_coverage = [&] {
    if (coverage_ == nullptr) return;
    coverage_->add_launch(launch.kernel, launch.grid, launch.block);
    executable.take_coverage(launch.kernel, *coverage_);
  };
  try {
    executable.launch(launch, global_);
  } catch (const Stop&) {
    take_coverage();
    throw;
  }
  take_coverage();
}

}  // namespace tilefuzz::emu
