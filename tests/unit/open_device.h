#pragma once

#include <map>

#include "emulator/runtime/emulated_gpu.h"
#include "harness/device/device.h"

namespace tilefuzz {

// As on a GPU, a kernel can reach the whole of a slot, and the host's memory that is shared with it.
class OpenDevice final : public Device {
 public:
  explicit OpenDevice(const std::string& arch = "sm_80") : emulator_(open_emulator(arch)) {}

  AddressRange map_slot(int slot, uint64_t bytes) override {
    const int place = places_.try_emplace(slot, places_.size()).first->second;
    const AddressRange range = emulator_->map_slot(place, bytes);
    emulator_->confine(place, "a slot", range, BufferUse::output);
    return range;
  }
  uint64_t share(std::span<std::byte> bytes) override {
    constexpr int kLast = emu::EmulatedGpu::kSlots - 1;
    const uint64_t address = emulator_->gpu().borrow(kLast, bytes);
    emulator_->confine(kLast, "the region", {.address = address, .size = bytes.size()}, BufferUse::output);
    return address;
  }
  void upload(uint64_t address, std::span<const std::byte> bytes) override { emulator_->upload(address, bytes); }
  void download(uint64_t address, std::span<std::byte> bytes) override { emulator_->download(address, bytes); }
  void fill(AddressRange range, std::byte value) override { emulator_->fill(range, value); }
  std::unique_ptr<Module> load(const std::string& image, const std::string& ptx) override {
    return image.find(".version") < 1000 ? emulator_->load({}, image) : emulator_->load(image, ptx);
  }
  void launch(Module& module, const tf_launch& launch, const Schedule& /*schedule*/) override {
    emulator_->launch(module, launch, {.seed = 1, .instruction_budget = 100'000'000});
  }
  void synchronize() override {}
  [[nodiscard]] std::span<const emu::Report> reports() const override { return emulator_->reports(); }

  void flip(uint64_t address) {
    std::byte byte{};
    download(address, {&byte, 1});
    fill({.address = address, .size = 1}, ~byte);
  }

 private:
  std::unique_ptr<Emulator> emulator_;
  std::map<int, int> places_;
};

}  // namespace tilefuzz
