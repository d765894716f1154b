// A device: CUDA, HIP or the emulator. Only the executor opens one.
#pragma once

#include <tilefuzz/abi.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/gpus.h"
#include "emulator/coverage.h"
#include "emulator/report.h"
#include "emulator/runtime/device_types.h"
#include "emulator/store_log.h"
#include "harness/model/execution.h"
#include "harness/model/result.h"

namespace tilefuzz {

namespace emu {
class EmulatedGpu;
class Stop;
}  // namespace emu

struct DeviceSpec {
  enum class Api : uint8_t { cuda, hip, emulator };
  Api api = Api::emulator;
  int index = 0;
  std::string arch;
  std::string model;
  int multiprocessors = 0;  // These three are of a real GPU.
  size_t memory_bytes = 0;
  int compute_mode = 0;        // Any other is for one process at most.
  bool compiles_only = false;  // Code is built for it, and never run.

  // "cuda[:N]", "hip[:N]" or "emu:ARCH", looked for on this machine. Throws BadInput where it is not there.
  static DeviceSpec find(const std::string& name);

  // Several between commas, as "cuda:0,cuda:1" or "cuda:0,1", or every GPU, as "cuda:all". None is there twice.
  static std::vector<DeviceSpec> find_all(const std::string& names, bool to_compile);

  // As `find`, except that "emu:ARCH" may name any architecture.
  static DeviceSpec to_compile_for(const std::string& name);

  [[nodiscard]] bool emulated() const { return api == Api::emulator; }
  [[nodiscard]] bool is_host() const { return arch == kHostArch; }
  [[nodiscard]] bool emulates_gpu() const { return emulated() && !is_host(); }
  [[nodiscard]] Gpu gpu() const { return gpu_of(arch); }
  [[nodiscard]] std::string name() const;
  // A GPU that the runtime shim plays is reached as a real one is, and its results are still "emulated".
  [[nodiscard]] Execution execution() const;
  // Whether the emulator runs its kernels, and has been told not to look for races.
  [[nodiscard]] bool skips_race_checks() const;
};

// In the order in which `auto` tries them: the GPUs, and then the host itself.
const std::vector<std::string>& emulated_archs();

// What goes wrong in a kernel is thrown as CaseEnded, and what goes wrong with the machine as CannotCheck.
class Device {
 public:
  class Module {
   public:
    virtual ~Module() = default;
  };

  virtual ~Device() = default;

  // At least `bytes` of memory, in whole pages, with an unmapped page on each side. It is the slot's until the next
  // call.
  virtual AddressRange map_slot(int slot, uint64_t bytes) = 0;
  // Says which bytes of a slot are the buffer. The emulator reports an access to any other.
  virtual void confine(int /*slot*/, const std::string& /*name*/, AddressRange /*buffer*/, BufferUse /*use*/) {}
  virtual void release_buffers() {}
  // What the target has been told. Until the buffers are released, the emulator has no more multiprocessors.
  virtual void set_sm_count(int /*count*/) {}
  // Opens host memory to kernels for good, and gives its address for them. Zero where the device cannot.
  virtual uint64_t share(std::span<std::byte> /*bytes*/) { return 0; }

  // Copies, fills and launches happen in order, and are done by the end of `synchronize`.
  using HostMemory = std::shared_ptr<std::byte[]>;  // NOLINT(modernize-avoid-c-arrays)
  virtual HostMemory allocate_host(uint64_t bytes) { return HostMemory(new std::byte[bytes]); }
  virtual void upload(uint64_t address, std::span<const std::byte> bytes) = 0;
  virtual void download(uint64_t address, std::span<std::byte> bytes) = 0;
  virtual void fill(AddressRange range, std::byte value) = 0;

  // `ptx` is what a cubin was assembled from, where that is known.
  virtual std::unique_ptr<Module> load(const std::string& image, const std::string& ptx) = 0;
  virtual void launch(Module& module, const tf_launch& launch, const Schedule& schedule) = 0;
  virtual void synchronize() = 0;
  // From now on, until they are given null. Only the emulator logs stores. A GPU logs only launches, and
  // not those that are made through `launch`.
  virtual void log_stores(emu::StoreLog* /*log*/) {}
  virtual void log_coverage(emu::Coverage* /*coverage*/) {}

  // The races and stray accesses since the buffers were last released. Only the emulator has any.
  [[nodiscard]] virtual std::span<const emu::Report> reports() const { return {}; }
  // A function of the driver, or the emulator's own. Null where there is none.
  virtual void* find_symbol(const std::string& /*name*/) { return nullptr; }

  // After a fault, a GPU is of no more use to this process.
  [[nodiscard]] virtual bool has_faulted() const { return false; }
};

class Emulator : public Device {
 public:
  // For the runtime shim, which shares the case's buffers.
  virtual emu::EmulatedGpu& gpu() = 0;
};

// A finding, or else that the case is unrunnable.
Result result_of(const emu::Stop& stop);

std::unique_ptr<Device> open_device(const DeviceSpec& spec);
std::unique_ptr<Device> open_host_device();
std::unique_ptr<Emulator> open_emulator(const std::string& arch);

}  // namespace tilefuzz
