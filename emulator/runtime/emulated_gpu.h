// One emulated GPU: its memory, and launches on it. Races and stray accesses are reported, and the kernel runs on.
// What it cannot run on from is thrown as Stop.
#pragma once

#include <memory>
#include <span>

#include "base/gpus.h"
#include "emulator/checks/garbage.h"
#include "emulator/checks/global_races.h"
#include "emulator/executable.h"
#include "emulator/pages.h"
#include "emulator/runtime/device_types.h"

namespace tilefuzz::emu {

class EmulatedGpu {
 public:
  // Their addresses end below those at which Linux puts a program's own memory.
  static constexpr int kSlots = 72;

  explicit EmulatedGpu(std::string arch) : arch_(std::move(arch)), row_(gpu_of(arch_)) {}

  [[nodiscard]] const std::string& arch() const { return arch_; }
  [[nodiscard]] const Gpu& row() const { return row_; }

  [[nodiscard]] static bool owns(uint64_t address);
  // At least `bytes` of memory. It is the slot's until the next call.
  AddressRange map_slot(int slot, uint64_t bytes);
  // Makes a slot of the host's own memory, and gives its address.
  uint64_t borrow(int slot, std::span<std::byte> bytes);
  // Says which bytes of a slot are its buffer. An access to any other is reported.
  void confine(const std::string& name, AddressRange buffer, BufferUse use);
  // And forgets the reports.
  void release_buffers();
  // The slots from this one on keep their bytes when the buffers are released.
  void keep_slots_from(int first) { first_kept_slot_ = first; }
  void forget_reports() { memory_.reports.clear(); }
  [[nodiscard]] const std::vector<Report>& reports() const { return memory_.reports.all(); }

  // Anywhere in a slot, unchecked.
  std::byte* host(uint64_t address);
  // Throws Stop unless they lie in one buffer.
  std::byte* bytes_at(AddressRange range, Access access);

  // `ptx` is what a cubin was assembled from. Throws DamagedCode too, as for code of another architecture.
  [[nodiscard]] std::unique_ptr<Executable> load(const std::string& code, const std::string& ptx) const;
  // `schedule` fills in the rest of `launch`.
  void launch(Executable& executable, Launch launch, const Schedule& schedule);
  // Until the buffers are released, it has so many and not as many as the real GPU.
  void set_multiprocessors(int count) { multiprocessors_ = count; }
  // From now on, until they are given null.
  void log_stores(StoreLog* log) { stores_ = log; }
  void log_coverage(Coverage* coverage) { coverage_ = coverage; }

 private:
  struct Slot {
    uint64_t address = 0;
    std::byte* data = nullptr;
    Pages bytes;  // Unless they are borrowed.
  };

  std::string arch_;
  Gpu row_;
  int multiprocessors_ = row_.multiprocessors;
  std::array<Slot, kSlots> slots_;
  int first_kept_slot_ = kSlots;
  Memory memory_;
  GlobalRaces global_{memory_};
  StoreLog* stores_ = nullptr;
  Coverage* coverage_ = nullptr;
  std::unique_ptr<GarbageProbe> probe_;  // It lasts as long as the buffers.
};

}  // namespace tilefuzz::emu
