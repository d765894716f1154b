#include "harness/executor/executor.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <unistd.h>

#include <list>
#include <thread>

#include "base/process.h"
#include "base/shared_library.h"
#include "base/text.h"
#include "harness/device/guarded_memory.h"
#include "harness/executor/host_code.h"
#include "harness/executor/host_copy.h"
#include "harness/executor/protocol.h"
#include "harness/executor/run_call.h"
#include "harness/target/call.h"
#include "harness/target/wire.h"

namespace tilefuzz {
namespace {

using protocol::Phase;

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
    if (spec.emulates_gpu() && (declaration.is_library() || declaration.has_host_code())) {
      runtime_ = std::make_unique<EmulatedRuntime>(
          static_cast<Emulator&>(*device_).gpu(), GuardedMemory::kMostBuffers,
          [this](bool runs) { enter(runs ? Phase::emulator : Phase::target, !runs); });
      runtime_->on_failure([this](const emu::Stop& stop) { note_failure(stop); });
      attach_shim(*runtime_, declaration.has_host_code());
    } else if (!emulated_ && spec.model != kShimModel && dlsym(RTLD_DEFAULT, "tilefuzz_attach") != nullptr) {
      throw CannotCheck("the target needs a library of CUDA or HIP that the loader does not find: set LD_LIBRARY_PATH");
    } else if (!emulated_ && declaration.has_host_code()) {
      load_real_runtime(spec.api);
    }
    for (const std::string& names : declaration.libraries) {
      const SharedLibrary library = SharedLibrary::require(split(names, ','));
      libraries_.push_back(library);
    }
  }

  // A batch from each client in turn. The last, which in a campaign is triage, asks for one case at a time, and so has
  // every other turn.
  [[noreturn]] void serve() {
    for (;;) {
      for (uint32_t index = 0; index < area_.header().channels; ++index) {
        for (const uint32_t client : {index, area_.header().channels - 1}) {
          if (area_.channel(client).pending) run_batch(client);
        }
      }
      protocol::wait_briefly(area_.header().work);
    }
  }

 private:
  void enter(Phase phase, bool watched = false) const { area_.header().enter(phase, watched); }

  // Before the target hears of it, since it may then abort.
  void note_failure(const emu::Stop& stop) const {
    protocol::Channel& channel = area_.channel(area_.header().active_channel);
    try {
      throw CaseEnded(result_of(stop));
    } catch (const CaseEnded&) {
      protocol::note_current_error(channel.slots[channel.latest_job].error);
    }
  }

  void keep_reports(uint32_t channel, protocol::JobSlot& job) const {
    job.reports.size = 0;
    if (!job.options.collects_reports || device_->reports().empty()) return;
    const std::string packed = protocol::pack_reports(device_->reports(), protocol::JobSlot::kReportRoom);
    job.reports.size = packed.size();
    std::memcpy(area_.bytes(channel, job.reports).data(), packed.data(), packed.size());
  }

  void keep_coverage(uint32_t channel, protocol::JobSlot& job) {
    device_->log_coverage(nullptr);
    job.coverage.size = 0;
    if (coverage_.launches.empty()) return;
    const std::string packed = protocol::pack_coverage(std::exchange(coverage_, {}));
    if (packed.size() > job.options.coverage_room) {
      if (!emulated_) return;  // A library has launched hundreds of kernels, as it does to tune one.
      throw CannotCheck("a kernel has over a million source lines");
    }
    job.coverage.size = packed.size();
    std::memcpy(area_.bytes(channel, job.coverage).data(), packed.data(), packed.size());
  }

  LoadedCode* load(uint32_t channel, const protocol::JobSlot& job) {
    const size_t kept = emulated_ ? 12 : 64;  // The emulator's decoded code takes megabytes.
    if (job.code.size == 0) return nullptr;
    const std::string hash(job.code_hash.begin(), job.code_hash.end());
    if (const auto found = std::ranges::find(loaded_, hash, &LoadedCode::hash); found != loaded_.end()) {
      loaded_.splice(loaded_.begin(), loaded_, found);
    } else {
      const Binary binary = unpack(area_.text(channel, job.code));
      LoadedCode code{.hash = hash};
      if (binary.contains(kHostModule)) {
        const std::string& library = binary.at(kHostModule).code;
        code.host = &host_code_.try_emplace(hash_of(library), library).first->second;
        if (binary.contains(kSuffixModule)) code.suffix = binary.at(kSuffixModule).code;
      } else {
        for (const auto& [name, image] : binary) code.modules[name] = device_->load(image.code, image.ptx);
      }
      loaded_.push_front(std::move(code));
      if (loaded_.size() > kept) loaded_.pop_back();
    }
    return &loaded_.front();
  }

  // Once, or again where the job or the runtime shim needs that. Gives what stopped it, and leaves the last `call`.
  std::exception_ptr call_target(std::unique_ptr<JobCall>& call, uint32_t channel, const protocol::JobSlot& job,
                                 const LoadedCode* code);

  // A job whose buffers the GPU is still to check.
  struct UnderWay {
    protocol::JobSlot* job;
    std::vector<GuardedBuffer> copied;
    std::vector<GuardedBuffer> generated;
  };
  UnderWay run_job(uint32_t channel, protocol::JobSlot& job);

  // Waits for the jobs that are under way. False where the GPU faulted in one, and ran nothing after it.
  bool land() {
    if (under_way_.empty()) return true;
    enter(Phase::target, true);
    std::exception_ptr fault;
    try {
      memory_.copy_kernel().dispatch();
      device_->synchronize();
    } catch (const std::exception&) {
      fault = std::current_exception();
    }
    for (const auto& [job, copied, generated] : std::exchange(under_way_, {})) {
      const bool is_back = (copied.empty() || job->check_status != 0) && (generated.empty() || job->check.is_done != 0);
      try {
        if (!is_back && fault) std::rethrow_exception(fault);
        if (!is_back) throw CannotCheck("the GPU did not report back on a case");
        if (!generated.empty()) seeded::DeviceCheck::check(generated, job->check);
        if (!copied.empty()) CopyKernel::check(copied, job->check_status);
      } catch (const std::exception&) {
        protocol::note_current_error(job->error);
      }
      job->ended_executor = !is_back;
      job->is_done = true;
      if (!is_back) return false;
    }
    return true;
  }

  // False where no more can be run in this process.
  bool begin_job(uint32_t channel, protocol::JobSlot& job) {
    // Loading other code may take longer than the watchdog allows.
    const bool runs_alone = job.options.calls_twice;
    if (!under_way_.empty() && (runs_alone || under_way_.back().job->code_hash != job.code_hash) && !land())
      return false;
    enter(Phase::harness, !under_way_.empty());
    job.check_status = job.check.is_done = 0;
    job.error.size = 0;
    try {
      if (UnderWay begun = run_job(channel, job); !begun.copied.empty() || !begun.generated.empty()) {
        under_way_.push_back(std::move(begun));
        return true;
      }
    } catch (const std::exception&) {
      protocol::note_current_error(job.error);
    }
    // The error may be an earlier job's.
    job.is_done = land();
    job.ended_executor = job.is_done && device_->has_faulted();
    // Host code cannot be unloaded safely.
    constexpr size_t kMostHostCode = 256;
    return job.is_done && !device_->has_faulted() && host_code_.size() <= kMostHostCode;
  }

  void run_batch(uint32_t index) {
    protocol::Channel& channel = area_.channel(index);
    area_.header().active_channel = index;
    const Clock::time_point started = Clock::now();
    bool goes_on = true;
    for (uint32_t job = 0; goes_on && job < channel.jobs; ++job) {
      if (channel.slots[job].is_done) continue;
      channel.latest_job = job;
      goes_on = begin_job(index, channel.slots[job]);
    }
    goes_on = land() && goes_on;
    enter(goes_on ? Phase::idle : Phase::retiring);
    channel.busy_seconds += seconds_since(started);
    channel.finish();
    if (!goes_on) _exit(0);
  }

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
  emu::Coverage coverage_;  // That no job has been given yet.
};

std::exception_ptr Executor::call_target(std::unique_ptr<JobCall>& call, uint32_t channel, const protocol::JobSlot& job,
                                         const LoadedCode* code) {
  const RunContext context{.area = area_,
                           .evaluator = evaluator_,
                           .device = *device_,
                           .memory = memory_,
                           .libraries = libraries_,
                           .device_name = device_name_,
                           .is_emulated = emulated_,
                           .has_shim = runtime_ != nullptr};
  // A trace records one call.
  const bool is_traced = job.options.trace_path[0] != 0;
  bool calls_again = job.options.calls_twice && !is_traced;
  Workspaces left;
  for (;;) {
    call.reset();
    call = begin_run_call(context, channel, job, code, std::exchange(left, {}));
    if (runtime_) runtime_->begin(job.options.schedule);
    enter(Phase::target, true);
    std::exception_ptr stopped;
    try {
      call->invoke(target_.run);
    } catch (const std::exception&) {
      stopped = std::current_exception();
    }
    if (runtime_ && runtime_->take_first_query() && !is_traced) continue;
    if (stopped || !std::exchange(calls_again, false) || (runtime_ && runtime_->failure())) return stopped;
    device_->synchronize();
    left = call->download_workspaces();
  }
}

Executor::UnderWay Executor::run_job(uint32_t channel, protocol::JobSlot& job) {
  const LoadedCode* code = load(channel, job);
  if (job.is_seeded() && !memory_.device_check().is_loaded())
    memory_.device_check().load(unpack(area_.text(channel, job.check_kernels)).get<Binary>().at(""));
  device_->log_coverage(job.options.coverage_room > 0 ? &coverage_ : nullptr);
  std::unique_ptr<JobCall> call;
  const std::exception_ptr stopped = call_target(call, channel, job, code);
  static_cast<void>(std::fflush(stdout));
  area_.header().preparing_until = 0;
  job.read_host_copy = job.is_seeded() && (was_host_copy_read(kA) || was_host_copy_read(kB));
  area_.header().keys_read |= evaluator_.keys_read();

  // Whatever the target said, it may have launched first, and a fault belongs to this job and not to the next.
  enter(Phase::target, true);
  // A library may have used streams of its own. Our launches are in order with our copies, and one wait serves both.
  if (stopped || evaluator_.space().declaration().may_use_own_streams()) device_->synchronize();
  if (!stopped) memory_.copier().fetch();
  enter(Phase::harness, !under_way_.empty());
  keep_coverage(channel, job);
  keep_reports(channel, job);
  // The target saw only an error code.
  if (const auto failure = runtime_ ? runtime_->failure() : std::nullopt) throw CaseEnded(result_of(*failure));
  if (stopped) std::rethrow_exception(stopped);
  memory_.copier().check();
  UnderWay begun{.job = &job};
  if (job.is_seeded()) {
    enter(Phase::target, true);
    begun.generated = memory_.device_check().end(call->addresses, job.check);
    enter(Phase::harness, true);
  }
  begun.copied = memory_.copy_kernel().end(job.check_status);
  return begun;
}

}  // namespace

void run_executor(const TargetLoader& load, int shared_fd, const std::string& device, int number) {
  const protocol::SharedArea area(shared_fd);
  const auto await_turn = [&] {
    while (area.header().serving != number) std::this_thread::sleep_for(std::chrono::milliseconds(2));
  };
  try {
    Executor executor(checked_target(load), DeviceSpec::find(device), area);
    await_turn();
    area.header().phase = Phase::idle;
    executor.serve();
  } catch (const std::exception&) {
    await_turn();
    protocol::note_current_error(area.header().error);
  }
  _exit(1);
}

}  // namespace tilefuzz
