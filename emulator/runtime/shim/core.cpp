#include "emulator/runtime/shim/core.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <mutex>
#include <utility>

#include "base/gpu_api.h"
#include "base/text.h"

namespace tilefuzz::shim {
namespace {

// It is never destroyed: host code calls in from its own static constructors and destructors.
struct State {
  std::recursive_mutex mutex;
  EmulatedRuntime* runtime = nullptr;
  std::unique_ptr<emu::EmulatedGpu> own_device;  // In a program of its own, where no executor has attached one.
  bool has_complained = false;
  size_t reports_seen = 0;
  uint64_t launches = 0;
  bool serves_python = false;
  std::optional<emu::Stop> last_failure;  // One that it has recovered from.
  std::deque<Function> functions;
  std::map<const void*, Function*> by_stub;
};
State& state() {
  static State& state = *new State;
  return state;
}
thread_local int last_error = 0;

std::string variable(const char* name) { return std::getenv(name) != nullptr ? std::getenv(name) : ""; }

void print(std::string_view kind, std::string_view what, const std::string& where) {
  fmt::print(stderr, "tilefuzz: {}: {}\n", kind, what);
  if (!where.empty()) fmt::print(stderr, "at {}\n", where);
}

// A kernel runs to its end, so that all its sites are printed. Its launch then fails, as on a GPU that faults.
void take_reports(State& s) {
  const std::vector<emu::Report>& reports = s.own_device->reports();
  for (const emu::Report& report : std::span(reports).subspan(std::exchange(s.reports_seen, reports.size()))) {
    const emu::Stop stop(report.is_race() ? emu::Stop::Reason::race : emu::Stop::Reason::out_of_bounds, report.what,
                         report.where);
    if (report.is_hazard || s.runtime->failure()) {
      print(report.is_hazard ? "hazard" : outcome_name(stop.reason), report.what, report.where);
    } else {
      s.runtime->fail(stop);
    }
  }
}

// A test that fails leaves the GPU fit for the next.
void recover(State& s) {
  s.last_failure = s.runtime->failure();
  s.runtime->forget_failure();
  s.own_device->forget_reports();
  s.reports_seen = 0;
  s.has_complained = false;
}

// A program may ignore the error that it is given, and must not then pass.
void complain(const emu::Stop& failure) {
  print(outcome_name(failure.reason), failure.what(), failure.where);
  static int code = 0;
  const bool is_first = code == 0;
  code = failure.reason == emu::Stop::Reason::unsupported && code != 1 ? 3 : 1;
  if (!is_first) return;
  static_cast<void>(std::atexit([] {
    static_cast<void>(std::fflush(nullptr));
    _exit(code);
  }));
}

}  // namespace

TILEFUZZ_EXPORT void tilefuzz_attach(EmulatedRuntime* runtime) {
  state().runtime = runtime;
  state().own_device.reset();
}

void serve_python() { state().serves_python = true; }
bool serves_python() { return state().serves_python; }

std::optional<emu::Stop> take_failure() {
  State& s = state();
  const std::scoped_lock lock(s.mutex);
  return s.own_device || s.runtime == nullptr ? std::exchange(s.last_failure, {}) : s.runtime->failure();
}

uint64_t count_launches() { return state().launches; }

int with_runtime(const std::function<int(EmulatedRuntime&)>& work) {
  State& s = state();
  const std::scoped_lock lock(s.mutex);
  if (s.runtime == nullptr) {
    const std::string arch = variable("TILEFUZZ_EMULATED_ARCH");
    if (arch.empty()) {
      last_error = gpu::kErrorNoDevice;
      return last_error;
    }
    s.own_device = std::make_unique<emu::EmulatedGpu>(arch);
    s.runtime = new EmulatedRuntime(*s.own_device, 0);
  }
  int error = work(*s.runtime);
  const std::optional<emu::Stop>& failure = s.runtime->failure();
  if (s.own_device && s.reports_seen < s.own_device->reports().size()) {
    take_reports(s);
    error = s.runtime->status();
  }
  if (s.own_device && failure && !std::exchange(s.has_complained, true)) complain(*failure);
  if (error != 0 && !failure) last_error = error;
  if (s.own_device && failure && s.serves_python) recover(s);
  return error;
}

int status() {
  return with_runtime([](EmulatedRuntime& runtime) { return runtime.status(); });
}
int lack(const char* what) {
  return with_runtime([&](EmulatedRuntime& runtime) { return runtime.lack(what); });
}

int take_last_error(bool clears) {
  const int error = status() != 0 ? status() : last_error;
  if (clears) last_error = 0;
  return error;
}

const char* error_name(int error) {
  switch (error) {
    case 0: return "no error";
    case gpu::kErrorInvalidValue: return "invalid value";
    case gpu::kErrorOutOfMemory: return "out of memory";
    case gpu::kErrorNoDevice: return "no device";
    case gpu::kErrorNoBinary: return "no code for the emulator";
    case gpu::kErrorNotFound: return "not found";
    case gpu::kErrorIllegalAddress: return "illegal address";
    case gpu::kErrorNotSupported: return "not supported by the emulator";
    default: return "launch failed";
  }
}

Devices describe(bool is_nvidia) {
  Devices devices;
  with_runtime([&](const EmulatedRuntime& runtime) {
    if (runtime.row().is_nvidia() != is_nvidia) return 0;
    const long count = std::strtol(variable("TILEFUZZ_EMULATED_GPUS").c_str(), nullptr, 10);
    devices = {.count = static_cast<int>(std::clamp(count, 1L, 64L)), .arch = runtime.arch(), .gpu = runtime.row()};
    return 0;
  });
  return devices;
}

int count_devices(bool is_nvidia, int* count) {
  *count = describe(is_nvidia).count;
  return *count > 0 ? 0 : gpu::kErrorNoDevice;
}

Function* add_function(const void* image, const char* name, const void* stub) {
  State& s = state();
  const std::scoped_lock lock(s.mutex);
  const auto same =
      std::ranges::find_if(s.functions, [&](const Function& f) { return f.image == image && f.name == name; });
  Function* function =
      same != s.functions.end() ? &*same : &s.functions.emplace_back(Function{.image = image, .name = name});
  s.by_stub[stub != nullptr ? stub : function] = function;
  return function;
}

Function* function_of(const void* stub) {
  const std::scoped_lock lock(state().mutex);
  return state().by_stub.contains(stub) ? state().by_stub.at(stub) : nullptr;
}

int allocate(void** pointer, size_t bytes) {
  return with_runtime([&](EmulatedRuntime& runtime) {
    auto* address = reinterpret_cast<uint64_t*>(pointer);
    const int error = runtime.reserve(address, bytes);
    return error != 0 ? error : runtime.map({.address = *address, .size = bytes});
  });
}

int allocate_host(void** pointer, size_t bytes) {
  *pointer = std::malloc(bytes + 1);
  return *pointer != nullptr ? 0 : gpu::kErrorOutOfMemory;
}

int copy(void* to, const void* from, size_t bytes) {
  return with_runtime([&](EmulatedRuntime& runtime) { return runtime.copy(to, from, bytes); });
}

int fill(const void* at, int value, size_t bytes) {
  return with_runtime([&](EmulatedRuntime& runtime) {
    return runtime.fill({.address = reinterpret_cast<uint64_t>(at), .size = bytes}, value);
  });
}

// The others are hints.
int set_function_attribute(Function* function, int attribute, int value) {
  return with_runtime([&](const EmulatedRuntime& runtime) {
    if (function == nullptr) return gpu::kErrorInvalidValue;
    if (attribute == gpu::kCudaLargeClusters) function->allows_large_clusters = value != 0;
    if (attribute != gpu::kCudaMaxDynamicShared) return 0;
    if (value < 0 || std::cmp_greater(value, runtime.row().shared_bytes)) return gpu::kErrorInvalidValue;
    function->most_dynamic_shared = value;
    return 0;
  });
}

int launch(const Function* function, Extent grid, Extent block, size_t shared_bytes, void** parameters, void** extra,
           std::span<const gpu::LaunchAttribute> attributes) {
  Extent cluster{};
  bool overlaps_previous = false;
  for (const gpu::LaunchAttribute& attribute : attributes) {
    switch (attribute.id) {
      case 0:
      case gpu::kClusterSchedulingPolicy:
      case gpu::kPriority: break;  // Hints.
      case gpu::kCooperative:
        if (attribute.value[0] != 0) return lack("cooperative launches");
        break;
      case gpu::kClusterDimension: cluster = attribute.value; break;
      case gpu::kStreamSerialization: overlaps_previous = attribute.value[0] != 0; break;
      default: return lack(fmt::format("the launch attribute {}", attribute.id).c_str());
    }
  }
  const std::byte* buffer = nullptr;
  size_t size = 0;
  for (; extra != nullptr && reinterpret_cast<uintptr_t>(extra[0]) - gpu::kArgumentBuffer < 2; extra += 2) {
    if (reinterpret_cast<uintptr_t>(extra[0]) == gpu::kArgumentBuffer) buffer = static_cast<const std::byte*>(extra[1]);
    if (reinterpret_cast<uintptr_t>(extra[0]) == gpu::kArgumentBufferSize) size = *static_cast<const size_t*>(extra[1]);
  }
  return with_runtime([&](EmulatedRuntime& runtime) {
    if (function == nullptr) return gpu::kErrorInvalidValue;
    const uint64_t allowed = function->most_dynamic_shared.value_or(runtime.row().static_shared_bytes);
    if (runtime.row().is_nvidia() && shared_bytes > allowed) return gpu::kErrorInvalidValue;
    ++state().launches;
    return runtime.launch({.image = function->image,
                           .kernel = function->name.c_str(),
                           .grid = grid,
                           .block = block,
                           .cluster = cluster,
                           .shared_bytes = shared_bytes,
                           .parameters = parameters,
                           .buffer = {buffer, size},
                           .overlaps_previous = overlaps_previous,
                           .allows_large_clusters = function->allows_large_clusters});
  });
}

}  // namespace tilefuzz::shim
