// The emulator as a Device: its stops become results.
#include <algorithm>

#include "base/errors.h"
#include "emulator/byte_reader.h"
#include "emulator/ptx/tensor_map.h"
#include "emulator/runtime/emulated_gpu.h"
#include "emulator/stop.h"
#include "harness/device/device.h"

namespace tilefuzz {
namespace {

struct EmulatedModule final : Device::Module {
  explicit EmulatedModule(std::unique_ptr<emu::Executable> code) : code(std::move(code)) {}
  std::unique_ptr<emu::Executable> code;
};

emu::Executable& code_of(Device::Module& module) { return *static_cast<EmulatedModule&>(module).code; }

class EmulatedDevice final : public Emulator {
 public:
  explicit EmulatedDevice(const std::string& arch) : gpu_(arch) {}

  emu::EmulatedGpu& gpu() override { return gpu_; }

  AddressRange map_slot(int slot, uint64_t bytes) override { return gpu_.map_slot(slot, bytes); }
  void confine(int /*slot*/, const std::string& name, AddressRange buffer, BufferUse use) override {
    gpu_.confine(name, buffer, use);
  }
  void set_sm_count(int count) override { gpu_.set_multiprocessors(count); }
  void release_buffers() override { gpu_.release_buffers(); }

  void upload(uint64_t address, std::span<const std::byte> bytes) override {
    std::ranges::copy(bytes, gpu_.host(address));
  }
  void download(uint64_t address, std::span<std::byte> bytes) override {
    std::copy_n(gpu_.host(address), bytes.size(), bytes.begin());
  }
  void fill(AddressRange range, std::byte value) override {
    emu::fill_lazily({gpu_.host(range.address), range.size}, value);
  }

  std::unique_ptr<Module> load(const std::string& image, const std::string& ptx) override {
    try {
      return std::make_unique<EmulatedModule>(gpu_.load(image, ptx));
    } catch (const emu::DamagedCode& error) {
      throw BadInput(error.what());
    } catch (const emu::Stop& stop) {
      throw CaseEnded(result_of(stop));
    }
  }

  void launch(Module& module, const tf_launch& launch, const Schedule& schedule) override {
    try {
      gpu_.launch(code_of(module),
                  {.kernel = launch.kernel,
                   .grid = std::to_array(launch.grid),
                   .block = std::to_array(launch.block),
                   .dynamic_shared_bytes = launch.shared_bytes,
                   .arguments = {static_cast<const std::byte*>(launch.arguments), launch.argument_bytes},
                   .allows_large_clusters = schedule.has_launch_options()},
                  schedule);
    } catch (const emu::Stop& stop) {
      if (stop.reason == emu::Stop::Reason::bad_call) throw BadInput(stop.what());
      throw CaseEnded(result_of(stop));
    }
  }

  void* find_symbol(const std::string& name) override {
    if (name != "cuTensorMapEncodeTiled" || !gpu_.row().has(Feature::tma)) return nullptr;
    return reinterpret_cast<void*>(emu::ptx::encode_tensor_map);
  }

  void log_stores(emu::StoreLog* log) override { gpu_.log_stores(log); }
  void log_coverage(emu::Coverage* coverage) override { gpu_.log_coverage(coverage); }
  [[nodiscard]] std::span<const emu::Report> reports() const override { return gpu_.reports(); }
  void synchronize() override {}

 private:
  emu::EmulatedGpu gpu_;
};

}  // namespace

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

std::unique_ptr<Emulator> open_emulator(const std::string& arch) { return std::make_unique<EmulatedDevice>(arch); }

}  // namespace tilefuzz
