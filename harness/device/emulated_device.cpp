#include <fmt/format.h>

#include <cstring>

#include "base/errors.h"
#include "emulator/amdgpu/program.h"
#include "emulator/byte_reader.h"
#include "emulator/checks/garbage.h"
#include "emulator/pages.h"
#include "emulator/ptx/program.h"
#include "emulator/ptx/tensor_map.h"
#include "emulator/stop.h"
#include "harness/device/device.h"
#include "harness/space/declaration.h"
#include "reference/problem/problem.h"

namespace tilefuzz {
namespace {

using emu::Memory;
static_assert(Memory::kFirstFreeRegion + Emulator::kSlots <= Memory::kRegions);

Result result_of(const emu::Stop& stop) {
  using Reason = emu::Stop::Reason;
  const std::string where = stop.where.empty() ? "" : "at " + stop.where;
  switch (stop.reason) {
    case Reason::out_of_bounds: return Result::failure(Kind::out_of_bounds, stop.what(), where);
    case Reason::race: return Result::failure(Kind::race, stop.what(), where);
    case Reason::uninitialized: return Result::failure(Kind::uninitialized, stop.what(), where);
    case Reason::illegal_instruction: return Result::failure(Kind::illegal_instruction, stop.what(), where);
    case Reason::hang: return Result::failure(Kind::hang, stop.what(), where);
    case Reason::trap:
    case Reason::bad_call:
    case Reason::bad_launch: return Result::failure(Kind::crash, stop.what(), where);
    case Reason::unsupported: break;
  }
  return {.status = Status::unrunnable, .reason = stop.what(), .detail = where};
}

struct EmulatedModule final : Device::Module {
  explicit EmulatedModule(std::unique_ptr<emu::Executable> code) : code(std::move(code)) {}
  std::unique_ptr<emu::Executable> code;
};

std::unique_ptr<emu::Executable> load_code(const std::string& arch, const std::string& image, const std::string& ptx) {
  if (sm_of(arch) != 0) {
    if (ptx.empty()) emu::unsupported("SASS: a cubin runs only on hardware, unless its PTX is given too");
    return emu::ptx::load(ptx, sm_of(arch));
  }
  auto program = std::make_unique<emu::Program>(image);
  const std::string& built_for = program->object().arch;
  if (built_for != arch) throw BadInput(fmt::format("its code object is for {}, not for {}", built_for, arch));
  return program;
}

class EmulatedDevice final : public Emulator {
 public:
  explicit EmulatedDevice(std::string arch) : arch_(std::move(arch)) {}

  // A slot straddles a multiple of 4 GiB, as a real buffer may, so that a lost carry in an address shows.
  AddressRange map_slot(int slot, uint64_t bytes) override {
    constexpr int64_t kPage = 4096;
    const auto size = static_cast<uint64_t>(round_up(static_cast<int64_t>(bytes) + 1, 2 * kPage));
    Slot& s = slots_.at(slot);
    if (s.bytes.size() < size + Memory::kOverhang) s.bytes = emu::Pages(size + Memory::kOverhang);
    s.data = s.bytes.data();
    s.address = Memory::middle_of(Memory::kFirstFreeRegion + slot) - size / 2;
    return {.address = s.address, .size = size};
  }

  uint64_t borrow(int slot, std::span<std::byte> bytes) override {
    slots_.at(slot) = {.address = Memory::middle_of(Memory::kFirstFreeRegion + slot), .data = bytes.data()};
    return slots_[slot].address;
  }

  void confine(int /*slot*/, const std::string& name, AddressRange buffer, bool writable) override {
    memory_.map({.name = name,
                 .address = buffer.address,
                 .size = buffer.size,
                 .data = host(buffer.address),
                 .writable = writable});
  }

  void release_buffers() override {
    for (int slot = 0; slot < kSlots; ++slot) memory_.unmap(Memory::kFirstFreeRegion + slot);
    for (Slot& slot : slots_) {
      if (slot.bytes.size() > kMostKeptBytes) slot = {};
    }
    probe_.reset();
  }

  void upload(uint64_t address, std::span<const std::byte> bytes) override { std::ranges::copy(bytes, host(address)); }
  void download(uint64_t address, std::span<std::byte> bytes) override {
    std::copy_n(host(address), bytes.size(), bytes.begin());
  }
  void fill(AddressRange range, std::byte value) override {
    emu::fill_lazily({host(range.address), range.size}, value);
  }

  std::unique_ptr<Module> load(const std::string& image, const std::string& ptx) override {
    try {
      return std::make_unique<EmulatedModule>(load_code(arch_, image, ptx));
    } catch (const emu::DamagedCode& error) {
      throw BadInput(error.what());
    } catch (const emu::Stop& stop) {
      throw CaseEnded(result_of(stop));
    }
  }

  void launch(Module& module, const tf_launch& launch, const Schedule& schedule) override {
    if (schedule.first_zeroed >= 0 && !probe_)
      probe_ = std::make_unique<emu::GarbageProbe>(schedule.first_zeroed, schedule.stops_at_zeroed);
    try {
      program_of(module).launch({.kernel = launch.kernel,
                                 .grid = std::to_array(launch.grid),
                                 .block = std::to_array(launch.block),
                                 .dynamic_shared_bytes = launch.shared_bytes,
                                 .arguments = {static_cast<const std::byte*>(launch.arguments), launch.argument_bytes},
                                 .schedule_seed = schedule.seed,
                                 .budget = schedule.instruction_budget,
                                 .probe = probe_.get(),
                                 .stores = stores_,
                                 .cluster = schedule.cluster},
                                memory_);
    } catch (const emu::Stop& stop) {
      if (stop.reason == emu::Stop::Reason::bad_call) throw BadInput(stop.what());
      throw CaseEnded(result_of(stop));
    }
  }

  std::byte* bytes_at(AddressRange range, bool writes) override {
    try {
      return memory_.at(range.address, range.size, writes ? emu::Access::write : emu::Access::read, Memory::kHost);
    } catch (const emu::Stop& stop) {
      throw CaseEnded(result_of(stop));
    }
  }

  std::vector<AddressRange> parameters(Module& module, const std::string& kernel) override {
    std::vector<AddressRange> places;
    try {
      for (const auto& [offset, size] : program_of(module).parameters(kernel))
        places.push_back({.address = offset, .size = size});
    } catch (const emu::Stop& stop) {
      if (stop.reason == emu::Stop::Reason::bad_call) throw BadInput(stop.what());
      throw CaseEnded(result_of(stop));
    }
    return places;
  }

  void* find_symbol(const std::string& name) override {
    return sm_of(arch_) >= 90 && name == "cuTensorMapEncodeTiled" ? reinterpret_cast<void*>(emu::ptx::encode_tensor_map)
                                                                  : nullptr;
  }

  void log_stores(emu::StoreLog* log) override { stores_ = log; }
  void synchronize() override {}
  void take_coverage(Module& module, LineCoverage& lines) override { program_of(module).take_coverage(lines); }

 private:
  static constexpr size_t kMostKeptBytes = 2 << 20;  // So that one large case leaves no lasting mark.

  struct Slot {
    uint64_t address = 0;
    std::byte* data = nullptr;
    emu::Pages bytes;  // Unless they are borrowed.
  };

  static emu::Executable& program_of(Module& module) { return *static_cast<EmulatedModule&>(module).code; }

  std::byte* host(uint64_t address) {
    const Slot& slot = slots_.at(Memory::region_of(address) - Memory::kFirstFreeRegion);
    return slot.data + (address - slot.address);
  }

  std::string arch_;
  std::array<Slot, kSlots> slots_;
  Memory memory_;
  emu::StoreLog* stores_ = nullptr;
  std::unique_ptr<emu::GarbageProbe> probe_;  // It lasts as long as the buffers.
};

}  // namespace

bool Emulator::owns(uint64_t address) { return Memory::region_of(address) - Memory::kFirstFreeRegion < kSlots; }

std::unique_ptr<Emulator> open_emulator(const std::string& arch) { return std::make_unique<EmulatedDevice>(arch); }

}  // namespace tilefuzz
