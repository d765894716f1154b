#include "harness/executor/executor.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <unistd.h>

#include <list>

#include "emulator/pages.h"
#include "harness/device/guarded_memory.h"
#include "harness/executor/protocol.h"
#include "harness/executor/trace.h"
#include "harness/runtime/host_code.h"
#include "harness/system/shared_library.h"
#include "harness/system/text.h"
#include "harness/target/call.h"
#include "harness/target/wire.h"

namespace tilefuzz {
namespace {

using protocol::Phase;

// As reports name them.
constexpr std::array<const char*, kRoles> kBufferNames{"A",       "B",       "C",        "D",         "a_scale",
                                                       "b_scale", "d_scale", "the bias", "the groups"};

std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}
void* as_pointer(uint64_t address) { return reinterpret_cast<void*>(address); }  // NOLINT(performance-no-int-to-ptr)

struct LoadedCode {
  std::string hash;
  std::map<std::string, std::unique_ptr<Device::Module>> modules;  // The main one has no name.
  const HostCode* host = nullptr;
};

// What lasts from job to job.
class Executor {
 public:
  Executor(const tf_target& target, const DeviceSpec& spec, const protocol::SharedArea& area)
      : target_(target),
        emulated_(spec.emulated()),
        device_name_(spec.name()),
        area_(area),
        evaluator_(Space(read_declaration(target), spec.arch)),
        device_(open_device(spec)),
        memory_(*device_) {
    const Declaration& declaration = evaluator_.space().declaration();
    if (emulated_ && spec.arch != kHostArch && (declaration.is_library || declaration.has_host_code)) {
      runtime_ = std::make_unique<EmulatedRuntime>(
          static_cast<Emulator&>(*device_), spec.arch, GuardedMemory::kMostBuffers,
          [this](bool runs) { enter(runs ? Phase::emulator : Phase::target, !runs); });
      attach_stand_ins(*runtime_);
    } else if (!emulated_ && spec.model != kStandInModel && dlsym(RTLD_DEFAULT, "tilefuzz_attach") != nullptr) {
      throw CannotCheck("the target needs a library of CUDA or HIP that the loader does not find: set LD_LIBRARY_PATH");
    } else if (!emulated_ && declaration.has_host_code) {
      load_real_runtime(spec.api);
    }
    for (const std::string& names : declaration.libraries) {
      const SharedLibrary library = SharedLibrary::require(split(names, ','));
      libraries_.push_back(library);
    }
  }

  // A batch from each client in turn.
  [[noreturn]] void serve() {
    for (;;) {
      for (uint32_t index = 0; index < area_.header().channels; ++index) {
        if (area_.channel(index).pending) run_batch(index);
      }
      protocol::wait_briefly(area_.header().work);
    }
  }

 private:
  class RunCall;

  // The watchdog runs only while the target or its kernels do. On the emulator, a hang is a budget spent instead.
  void enter(Phase phase, bool watched = false) const {
    protocol::Header& header = area_.header();
    header.deadline = watched ? Clock::now().time_since_epoch().count() + header.watchdog_nanoseconds : 0;
    header.phase = phase;
  }

  LoadedCode* load(uint32_t channel, const protocol::JobSlot& job) {
    const size_t kept = emulated_ ? 12 : 64;  // The emulator's decoded code takes megabytes.
    if (job.code.size == 0) return nullptr;
    const std::string hash(job.code_hash.begin(), job.code_hash.end());
    if (const auto found = std::ranges::find(loaded_, hash, &LoadedCode::hash); found != loaded_.end()) {
      loaded_.splice(loaded_.begin(), loaded_, found);
    } else {
      const Binary binary = unpack(as_text(area_.bytes(channel, job.code)));
      LoadedCode code{.hash = hash};
      if (binary.contains(kHostModule)) {
        code.host = &host_code_.try_emplace(hash, binary.at(kHostModule).code).first->second;
      } else {
        for (const auto& [name, image] : binary) code.modules[name] = device_->load(image.code, image.ptx);
      }
      loaded_.push_front(std::move(code));
      if (loaded_.size() > kept) loaded_.pop_back();
    }
    return &loaded_.front();
  }

  // Gives the buffers that the conveyor is still to check.
  std::vector<GuardedBuffer> run_job(uint32_t channel, protocol::JobSlot& job);

  // Waits for the jobs that are under way. False where the GPU faulted in one, and ran nothing after it.
  bool land() {
    if (under_way_.empty()) return true;
    enter(Phase::target, true);
    std::exception_ptr fault;
    try {
      memory_.conveyor().dispatch();
      device_->synchronize();
    } catch (const std::exception&) {
      fault = std::current_exception();
    }
    for (const auto& [job, buffers] : std::exchange(under_way_, {})) {
      const uint32_t receipt = job->receipt;
      try {
        if (receipt == 0 && fault) std::rethrow_exception(fault);
        if (receipt == 0) throw CannotCheck("the GPU did not report back on a case");
        Conveyor::check(buffers, receipt);
      } catch (const std::exception&) {
        protocol::note_current_error(job->error);
      }
      job->is_done = true;
      if (receipt == 0) return false;
    }
    return true;
  }

  // False where no more can be run in this process.
  bool begin_job(uint32_t channel, protocol::JobSlot& job) {
    // Loading other code may take longer than the watchdog allows.
    if (!under_way_.empty() && under_way_.back().job->code_hash != job.code_hash && !land()) return false;
    enter(Phase::harness, !under_way_.empty());
    job.receipt = 0;
    job.error.size = 0;
    try {
      if (std::vector<GuardedBuffer> buffers = run_job(channel, job); !buffers.empty()) {
        under_way_.push_back({.job = &job, .buffers = std::move(buffers)});
        return true;
      }
    } catch (const std::exception&) {
      protocol::note_current_error(job.error);
    }
    // The error may be an earlier job's.
    job.is_done = land();
    // Host code cannot be unloaded safely.
    constexpr size_t kMostHostCode = 256;
    return job.is_done && !device_->spoilt() && host_code_.size() <= kMostHostCode;
  }

  void run_batch(uint32_t index) {
    protocol::Channel& channel = area_.channel(index);
    area_.header().active_channel = index;
    bool goes_on = true;
    for (uint32_t job = 0; goes_on && job < channel.jobs; ++job) {
      if (channel.slots[job].is_done) continue;
      channel.latest_job = job;
      goes_on = begin_job(index, channel.slots[job]);
    }
    goes_on = land() && goes_on;
    enter(goes_on ? Phase::idle : Phase::retiring);
    channel.finish();
    if (!goes_on) _exit(0);
  }

  struct UnderWay {
    protocol::JobSlot* job;
    std::vector<GuardedBuffer> buffers;
  };

  const tf_target& target_;
  bool emulated_;
  std::string device_name_;
  const protocol::SharedArea& area_;
  Evaluator evaluator_;
  std::unique_ptr<Device> device_;
  GuardedMemory memory_;
  std::unique_ptr<EmulatedRuntime> runtime_;
  std::map<std::string, HostCode> host_code_;  // By hash.
  std::vector<SharedLibrary> libraries_;
  std::list<LoadedCode> loaded_;  // The latest first.
  std::vector<UnderWay> under_way_;
};

// What a target may ask while it runs one job.
class Executor::RunCall final : public tf_call {
 public:
  RunCall(Executor& executor, uint32_t channel, const protocol::JobSlot& job, const LoadedCode* code)
      : executor_(executor),
        options_(job.options),
        code_(code),
        point_(unpack_point(as_text(executor.area_.bytes(channel, job.point)))),
        packed_notes_(code != nullptr ? as_text(executor.area_.bytes(channel, job.notes)) : "") {
    if (options_.trace_path[0] != 0)
      trace_ = std::make_unique<Trace>(options_.trace_path.data(), *executor.device_, options_.logs_stores);
    GuardedMemory& memory = executor.memory_;
    // Starting the conveyor is not worth it for one job.
    const bool conveys = !trace_ && (executor.area_.channel(channel).jobs > 1 || memory.conveyor().is_running());
    memory.reset(options_.placement, executor.evaluator_.space().declaration().alignment,
                 conveys ? executor.area_.window(channel) : std::span<std::byte>());
    for (size_t role = 0; role < kRoles; ++role) {
      const TensorLayout& layout = job.layouts[role];
      tf_tensor& tensor = tensors_[role] = layout.describe();
      if (!layout.present) continue;
      const GuardedBuffer buffer{.name = kBufferNames[role],
                                 .bytes = executor.area_.bytes(channel, job.tensors[role]),
                                 .spread = layout.spread,
                                 .writable = role == kD,
                                 .result = executor.area_.bytes(channel, role == kD ? job.result : protocol::Blob{})};
      tensor.host = on_the_host(buffer);
      tensor.bytes = buffer.size();
      tensor.data = add(buffer, layout.offset_bytes);
    }
    memory.conveyor().dispatch();
    if (options_.c_is_d) tensors_[kC] = tensors_[kD];
  }

  Value evaluate(const std::string& expression) override {
    if (expression == "device") return executor_.device_name_;
    if (expression == "reproducing") return int64_t{trace_ ? 1 : 0};
    return executor_.evaluator_.compile(expression).evaluate(point_);
  }

  tf_tensor tensor(const std::string& name) override { return tensors_[role_named(name)]; }

  void* upload(const std::string& name, std::string_view data) override {
    void* address = add({.name = name, .bytes = std::as_bytes(std::span(data))}, 0);
    executor_.memory_.conveyor().dispatch();
    return address;
  }

  void code(const std::string& what, const std::string& name, std::string_view data) override {
    if (what != "reproducer") tf_call::code(what, name, data);
    if (trace_) trace_->add_text(name, data);
  }

  // All ones is NaN in every float format with one.
  void* workspace(uint64_t bytes) override {
    constexpr uint64_t kLargest = uint64_t{1} << 32;
    if (bytes > kLargest) throw CaseEnded(Status::unrunnable, "the target asks for more than 4 GiB of workspace");
    const std::byte fill = options_.zero_workspace ? std::byte{0} : std::byte{0xff};
    void* address = as_pointer(executor_.memory_.add_workspace(bytes, fill));
    executor_.memory_.conveyor().dispatch();
    if (trace_) trace_->add_workspace(address, bytes, fill);
    return address;
  }

  void launch(const tf_launch& launch) override {
    if (code_ == nullptr) throw BadInput("it launches a kernel, but has no build function");
    const auto is_zero = [](uint32_t extent) { return extent == 0; };
    if ((std::ranges::all_of(launch.grid, is_zero) && std::ranges::all_of(launch.block, is_zero)) !=
        (code_->host != nullptr))
      throw BadInput("a target calls its host code if it declares any, and else launches its kernels");
    if (code_->host != nullptr) {
      if (trace_) trace_->add_launch(launch);
      if (!trace_ || options_.logs_stores)
        code_->host->call(launch.kernel, {static_cast<const std::byte*>(launch.arguments), launch.argument_bytes});
      return;
    }
    const std::string_view name = launch.kernel;
    const size_t slash = name.rfind('/');
    const auto module = code_->modules.find(std::string(slash == std::string_view::npos ? "" : name.substr(0, slash)));
    if (module == code_->modules.end()) throw BadInput(fmt::format("its build gave no code for the kernel {}", name));
    tf_launch in_module = launch;
    in_module.kernel += slash + 1;
    if (trace_) trace_->add_launch(in_module);
    if (trace_ && !options_.logs_stores) return;
    if (executor_.emulated_) executor_.enter(Phase::emulator);
    executor_.device_->launch(*module->second, in_module, options_.schedule);
    if (executor_.emulated_) executor_.enter(Phase::target, true);
  }

  void* symbol(const std::string& name) override {
    for (const SharedLibrary& library : executor_.libraries_) {
      if (void* found = library.find_symbol(name.c_str())) return trace_ ? Trace::watch(name, found) : found;
    }
    if (void* found = executor_.device_->find_symbol(name)) return trace_ ? Trace::watch(name, found) : found;
    if (void* found = executor_.runtime_ ? dlsym(RTLD_DEFAULT, name.c_str()) : nullptr) return found;
    throw CaseEnded(Status::unrunnable, "neither the driver nor a library that the target declares has " + name);
  }

  const std::string& note(const std::string& name) override {
    if (notes_.empty() && !packed_notes_.empty()) unpack(packed_notes_).get_to(notes_);
    if (!notes_.contains(name)) throw BadInput("its build left no note named " + name);
    return notes_.at(name);
  }

  // Long enough for any JIT, and still an end to a target that waits on a GPU that has hung.
  void preparing(bool is_preparing) override {
    constexpr std::chrono::nanoseconds kPreparation = std::chrono::minutes(5);
    executor_.enter(Phase::target, true);
    if (is_preparing) executor_.area_.header().deadline += kPreparation.count();
  }

 private:
  void* add(const GuardedBuffer& buffer, uint64_t offset) {
    void* address = as_pointer(executor_.memory_.add(buffer, offset));
    if (trace_) trace_->add_buffer(buffer, address);
    return address;
  }

  // Its bytes at the offsets that they have on the device.
  const void* on_the_host(const GuardedBuffer& buffer) {
    if (buffer.spread.lines == 0) return buffer.bytes.data();
    std::byte* copy = spread_copies_.emplace_back(buffer.size()).data();
    buffer.spread.for_each_piece(buffer.bytes.size(), 0, [&](uint64_t held, uint64_t offset, uint64_t size) {
      std::ranges::copy(buffer.bytes.subspan(held, size), copy + offset);
    });
    return copy;
  }

  Executor& executor_;
  JobOptions options_;
  const LoadedCode* code_;
  Point point_;
  std::string_view packed_notes_;
  std::unique_ptr<Trace> trace_;
  std::map<std::string, std::string> notes_;
  std::array<tf_tensor, kRoles> tensors_{};
  std::vector<emu::Pages> spread_copies_;
};

std::vector<GuardedBuffer> Executor::run_job(uint32_t channel, protocol::JobSlot& job) {
  const LoadedCode* code = load(channel, job);
  RunCall call(*this, channel, job, code);
  if (runtime_) runtime_->begin(job.options.schedule);
  enter(Phase::target, true);
  std::exception_ptr stopped;
  try {
    call.invoke(target_.run);
  } catch (const std::exception&) {
    stopped = std::current_exception();
  }
  static_cast<void>(std::fflush(stdout));

  // Whatever the target said, it may have launched first, and a fault belongs to this job and not to the next.
  enter(Phase::target, true);
  // A library may have used streams of its own. Our launches are in order with our copies, and one wait serves both.
  if (stopped || code == nullptr || code->modules.empty()) device_->synchronize();
  if (!stopped) memory_.copier().fetch();
  enter(Phase::harness, !under_way_.empty());
  if (code != nullptr) {
    for (const auto& module : code->modules) device_->take_coverage(*module.second, job.lines);
  }
  if (runtime_) runtime_->take_coverage(job.lines);
  // The target saw only an error code.
  if (const std::optional<Result> failure = runtime_ ? runtime_->failure() : std::nullopt) throw CaseEnded(*failure);
  if (stopped) std::rethrow_exception(stopped);
  memory_.copier().check();
  return memory_.conveyor().end(job.receipt);
}

}  // namespace

void run_executor(const TargetLoader& load, int shared_fd, const std::string& device) {
  const protocol::SharedArea area(shared_fd);
  try {
    Executor executor(checked_target(load), DeviceSpec::find(device), area);
    area.header().phase = Phase::idle;
    executor.serve();
  } catch (const std::exception&) {
    protocol::note_current_error(area.header().error);
  }
  _exit(1);
}

}  // namespace tilefuzz
