// All that a tilefuzz target needs, in C++17. docs/targets.md is the guide.
//
//   void declare(tilefuzz::Declare& t);  // Once: the choices, and the rules that they must meet.
//   void build(tilefuzz::Build& b);      // For each build key: the device code. Library targets have none.
//   void run(tilefuzz::Run& r);          // For each case: the launches, or the library call.
//   TILEFUZZ_TARGET(declare, build, run)
#pragma once

#include <array>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <exception>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "abi.h"

namespace tilefuzz {

using Tensor = tf_tensor;

// A number or a word.
struct Word {
  template <class T, std::enable_if_t<std::is_integral_v<T>, int> = 0>
  Word(T number) : text(std::to_string(number)) {}
  Word(double number) {
    std::array<char, 32> digits{};
    text.assign(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr);
    if (text.find_first_not_of("-0123456789") == std::string::npos) text += ".0";  // So that a macro is a double too.
  }
  Word(const char* word) : text(word) {}
  Word(std::string word) : text(std::move(word)) {}

  std::string text;
};

// Up to three extents, from any integer types.
struct Extent {
  template <class X, class Y = int, class Z = int>
  Extent(X x, Y y = 1, Z z = 1)
      : x(static_cast<uint32_t>(x)), y(static_cast<uint32_t>(y)), z(static_cast<uint32_t>(z)) {}

  uint32_t x, y, z;
};

struct LaunchOptions {
  Extent cluster{0, 0, 0};         // In workgroups. Zeros leave it to the kernel.
  bool overlaps_previous = false;  // It may start before the last launch has ended.
};

namespace detail {

// Unwinds a target once the host knows why it stops. No std::exception, so that the target's own handlers let it pass.
struct Unwind {};

class Call {
 public:
  Call(const tf_api* api, tf_call* call) : api_(api), call_(call) {}

 protected:
  template <class Result>
  static Result checked(Result result) {
    if (!result) throw Unwind{};  // NOLINT(bugprone-std-exception-baseclass)
    return result;
  }
  [[noreturn]] void stop(int why, const std::string& message) const {
    api_->stop(call_, why, message.c_str());
    throw Unwind{};  // NOLINT(bugprone-std-exception-baseclass)
  }

  const tf_api* api_;
  tf_call* call_;
};

}  // namespace detail

class Declare : public detail::Call {
 public:
  using Call::Call;

  void name(const std::string& name) { add("name", name); }
  // "gfx942", "sm_90a", or "sm_80+" for that and all later ones. A family or a feature, as "rdna3" or "wgmma", stands
  // for the emulated GPUs that have it.
  void archs(std::initializer_list<std::string> archs) {
    for (const std::string& arch : archs) add("arch", arch);
  }

  // The values of a key of the problem, or else of the config. Simplest first: the shrinker heads that way.
  // A value that is repeated is drawn more often.
  void choice(const std::string& key, std::initializer_list<Word> values) {
    std::string list;
    for (const Word& value : values) list += (list.empty() ? "" : ",") + value.text;
    add("choice", key, list);
  }
  void range(const std::string& key, int64_t low, int64_t high) {
    add("choice", key, std::to_string(low) + ".." + std::to_string(high));
  }

  // Names an expression. Shapes are drawn against tile_m, tile_n, tile_k, stages and split_k, where these exist.
  void define(const std::string& name, const Word& expression) { add("define", name, expression.text); }
  // What every case must meet.
  void rule(const std::string& expression, const std::string& reason) { add("rule", expression, reason); }
  // A rule that the target checks for itself. Some cases break it, and must be refused or come out right.
  void checked_rule(const std::string& expression, const std::string& reason) {
    add("checked_rule", expression, reason);
  }

  // The keys of the problem that change the code. The config does, too.
  void build_keys(std::initializer_list<std::string> keys) {
    for (const std::string& key : keys) add("build_key", key);
  }
  // The keys of the config that do not: options that are passed at run time.
  void run_keys(std::initializer_list<std::string> keys) {
    for (const std::string& key : keys) add("run_key", key);
  }
  // Configs of host code that agree in these keys may share one compile. Each then gets names of its own.
  void compile_together(std::initializer_list<std::string> same, std::initializer_list<std::string> rename) {
    for (const std::string& key : same) add("family_key", key);
    for (const std::string& name : rename) add("config_name", name);
  }
  // Those that rules make follow from the others. No finding names them.
  void derived_keys(std::initializer_list<std::string> keys) {
    for (const std::string& key : keys) add("derived_key", key);
  }
  // The source holds host code too, which launches its kernels. Run::call enters it.
  void host_code() { add("host_code", ""); }
  // One of the keys in docs/verdict.md, such as numerics("window", 24).
  void numerics(const std::string& key, const Word& expression) { add("numerics", key, expression.text); }
  // The bytes that buffers must be aligned to, before their offsets. The default is 256.
  void alignment(int bytes) { add("alignment", std::to_string(bytes)); }
  // A shared library that `run` takes symbols from: file names, by preference, between commas.
  void library(const std::string& names) { add("library", names); }
  // The library launches only on Run::stream. tilefuzz then need not wait for the GPU before and after each case.
  void keeps_to_stream() { add("keeps_to_stream", ""); }
  // Its host code sets the pace, as a heuristic or a JIT does. Up to so many processes then run it on one GPU.
  void host_bound(int executors) { add("host_bound", std::to_string(executors)); }
  // A seeded fault: a line that describes it, lines of the source after "-", and their replacement after "+".
  void fault(const std::string& name, const std::string& patch) { add("fault", name, patch); }

 private:
  void add(const char* what, const std::string& first, const std::string& second = {}) {
    checked(api_->declare(call_, what, first.c_str(), second.c_str()));
  }
};

// The values of one case. Each getter takes a key, a defined name, or any expression over them.
class Settings : public detail::Call {
 public:
  using Call::Call;

  [[nodiscard]] double real(const std::string& expression) const {
    double value = 0;
    checked(api_->number(call_, expression.c_str(), &value));
    return value;
  }
  [[nodiscard]] int64_t integer(const std::string& expression) const { return static_cast<int64_t>(real(expression)); }
  [[nodiscard]] bool holds(const std::string& expression) const { return real(expression) != 0; }
  [[nodiscard]] std::string text(const std::string& expression) const {
    return checked(api_->text(call_, expression.c_str()));
  }

  [[noreturn]] void refuse(const std::string& reason) const { stop(TF_REFUSED, reason); }
  // This machine lacks something that the case needs.
  [[noreturn]] void unrunnable(const std::string& reason) const { stop(TF_UNRUNNABLE, reason); }
};

// Only the build key is known here. Relative paths start at the target's own file.
class Build : public Settings {
 public:
  using Settings::Settings;

  // The device code: source (.hip, .cu) or ready (.hsaco, .ptx, .cubin), as a file or as bytes.
  void file(const std::string& path) { add("file", path); }
  void source(const std::string& name, std::string_view bytes) { add("source", name, bytes); }

  // Another source file of a target with host code. It is compiled and cached apart, and linked in.
  void unit(const std::string& name, std::string_view text) { add("unit", name, text); }

  // More code, ready to load. Its kernels are launched as "NAME/KERNEL".
  void module(const std::string& name, std::string_view bytes) { add("module", name, bytes); }
  // The PTX that a module's cubin was assembled from. The ready file or source has the name "".
  void ptx(const std::string& module, std::string_view text) { add("ptx", module, text); }

  void header(const std::string& name, std::string_view text) { add("header", name, text); }
  void include_path(const std::string& path) { add("include_path", path); }
  void flag(const std::string& flag) { add("flag", flag); }
  void define(const std::string& macro, const Word& value) { flag("-D" + macro + "=" + value.text); }

  // Stands for every included file in the cache's key, where they are too many to read for each build.
  void includes_hash(const std::string& hash) { add("includes_hash", hash); }
  // A compile whose first error holds this text, such as a static assertion's, is a refusal and no finding.
  void refuse_errors(const std::string& text) { add("refuse_errors", text); }

  // The matrix instruction that the code should hold.
  void instruction(const std::string& name) { add("instruction", name); }
  // Something for Run::note to read back.
  void note(const std::string& name, std::string_view text) { add("note", name, text); }

 private:
  void add(const char* what, const std::string& name, std::string_view data = {}) {
    checked(api_->code(call_, what, name.c_str(), data.data(), data.size()));
  }
};

class Run : public Settings {
 public:
  using Settings::Settings;

  // "a", "b", "c", "d", "a_scale", "b_scale", "d_scale", "bias", or "groups": the rows of each, as i32.
  // docs/operations.md has the others, and the layouts that one can be asked for in, such as "b:q4_K".
  [[nodiscard]] Tensor tensor(const std::string& name) const {
    Tensor tensor{};
    checked(api_->tensor(call_, name.c_str(), &tensor));
    return tensor;
  }
  [[nodiscard]] void* data(const std::string& name) const { return tensor(name).data; }

  // Puts an input in the kernel's own layout on the device. `name` is for reports.
  template <class T>
  [[nodiscard]] void* upload(const std::string& name, const std::vector<T>& values) const {
    return checked(api_->upload(call_, name.c_str(), values.data(), values.size() * sizeof(T)));
  }
  // The same, for one that the kernel writes too, such as a semaphore.
  template <class T>
  [[nodiscard]] void* upload_writable(const std::string& name, const std::vector<T>& values) const {
    return checked(api_->upload_writable(call_, name.c_str(), values.data(), values.size() * sizeof(T)));
  }
  [[nodiscard]] void* workspace(int64_t bytes) const { return checked(api_->workspace(call_, bytes)); }

  // Each argument must have the type of the kernel's parameter, as with any launch from a module.
  template <class... Arguments>
  void launch(const std::string& kernel, Extent grid, Extent block, int64_t shared_bytes,
              const Arguments&... arguments) const {
    launch_with({}, kernel, grid, block, shared_bytes, arguments...);
  }
  // The same, in clusters or as a programmatic dependent launch.
  template <class... Arguments>
  void launch_with(const LaunchOptions& options, const std::string& kernel, Extent grid, Extent block,
                   int64_t shared_bytes, const Arguments&... arguments) const {
    static_assert((std::is_trivially_copyable_v<Arguments> && ...), "kernel arguments are copied as bytes");
    std::vector<char> bytes;
    [[maybe_unused]] const auto append = [&](const void* argument, size_t size, size_t alignment) {
      const size_t offset = (bytes.size() + alignment - 1) / alignment * alignment;
      bytes.resize(offset + size);
      std::memcpy(bytes.data() + offset, argument, size);
    };
    (append(static_cast<const void*>(&arguments), sizeof(Arguments), alignof(Arguments)), ...);
    const tf_launch launch{kernel.c_str(),
                           {grid.x, grid.y, grid.z},
                           {block.x, block.y, block.z},
                           static_cast<uint32_t>(shared_bytes),
                           bytes.data(),
                           bytes.size()};
    const tf_launch_options how{{options.cluster.x, options.cluster.y, options.cluster.z}, options.overlaps_previous};
    checked(api_->launch_with(call_, &launch, &how));
  }

  // Calls the host code's `extern "C" int function(const void* arguments, const char** message)`, with the arguments
  // laid out as a struct's members are. It returns 0, or else sets a message and returns TF_REFUSED or TF_FAILED.
  template <class... Arguments>
  void call(const std::string& function, const Arguments&... arguments) const {
    launch(function, {0, 0, 0}, {0, 0, 0}, 0, arguments...);
  }

  [[nodiscard]] void* stream() const { return api_->stream(call_); }
  template <class Function>
  [[nodiscard]] Function* symbol(const char* name) const {
    return reinterpret_cast<Function*>(checked(api_->symbol(call_, name)));
  }
  [[nodiscard]] std::string note(const std::string& name) const { return checked(api_->note(call_, name.c_str())); }

  // Runs `work` with the watchdog held off: loading a library, a JIT, autotuning.
  template <class Work>
  void prepare(const Work& work) const {
    api_->preparing(call_, 1);
    work();
    api_->preparing(call_, 0);
  }

  // Adds to the reproducer of a library target, where holds("reproducing"). `part` is "head", "flags" or "call".
  void reproduce(const std::string& part, std::string_view text) const {
    checked(api_->code(call_, "reproducer", part.c_str(), text.data(), text.size()));
  }

  // Reports a finding, as an exception that leaves `run` also does.
  [[noreturn]] void fail(const std::string& message) const { stop(TF_FAILED, message); }
};

namespace detail {

template <class Context, void (*kFunction)(Context&)>
void enter(const tf_api* api, tf_call* call) noexcept {
  constexpr int kOnException = std::is_same_v<Context, Run> ? TF_FAILED : TF_MISTAKE;
  try {
    Context context(api, call);
    kFunction(context);
  } catch (const Unwind&) {  // NOLINT(bugprone-empty-catch): the host has the reason.
  } catch (const std::exception& error) {
    api->stop(call, kOnException, (std::string("it threw: ") + error.what()).c_str());
  } catch (...) {
    api->stop(call, kOnException, "it threw something that is no std::exception");
  }
}

}  // namespace detail

template <void (*kDeclare)(Declare&), void (*kBuild)(Build&), void (*kRun)(Run&)>
constexpr tf_target make_target() {
  return {TILEFUZZ_ABI_VERSION, detail::enter<Declare, kDeclare>, detail::enter<Build, kBuild>,
          detail::enter<Run, kRun>};
}

template <void (*kDeclare)(Declare&), void (*kRun)(Run&)>
constexpr tf_target make_target() {
  return {TILEFUZZ_ABI_VERSION, detail::enter<Declare, kDeclare>, nullptr, detail::enter<Run, kRun>};
}

}  // namespace tilefuzz

// (declare, build, run) for a kernel target; (declare, run) for a library target.
#define TILEFUZZ_TARGET(...)                                                   \
  extern "C" const tf_target* tilefuzz_target() {                              \
    static constexpr tf_target kTarget = tilefuzz::make_target<__VA_ARGS__>(); \
    return &kTarget;                                                           \
  }
