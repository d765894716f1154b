#include "harness/executor/run_call.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include "emulator/pages.h"
#include "harness/executor/host_copy.h"
#include "harness/executor/trace.h"
#include "harness/target/tensor_view.h"
#include "harness/target/wire.h"
#include "reference/problem/repacking.h"

namespace tilefuzz {
namespace {

using protocol::Phase;

void* as_pointer(uint64_t address) { return reinterpret_cast<void*>(address); }  // NOLINT(performance-no-int-to-ptr)

// Those of a column-major D would lie among its columns.
uint64_t bytes_of_rows(const tf_tensor& tensor, int64_t rows) {
  if (rows > 0 && tensor.col_stride != 1) throw BadInput("it declares padding_rows for a D that is not row-major");
  return ceil_div(rows * std::max(tensor.row_stride, tensor.cols) * tensor.bits, int64_t{8});
}

class RunCall final : public JobCall {
 public:
  RunCall(const RunContext& context, uint32_t channel, const protocol::JobSlot& job, const LoadedCode* code,
          Workspaces left)
      : context_(context),
        left_(std::move(left)),
        options_(job.options),
        code_(code),
        point_(unpack_point(context.area.text(channel, job.point))),
        packed_notes_(code != nullptr ? context.area.text(channel, job.notes) : ""),
        upload_room_(context.area.bytes(channel, job.uploads)) {
    if (options_.trace_path[0] != 0) {
      trace_ = std::make_unique<Trace>(options_.trace_path.data(), context.device, options_.logs_stores);
      if (options_.calls_twice) trace_->add_text("second call", "");
    }
    GuardedMemory& memory = context.memory;
    // Starting the copy kernel is not worth it for one job.
    const bool uses_kernel = !trace_ && !options_.calls_twice &&
                             (context.area.channel(channel).jobs > 1 || memory.copy_kernel().is_running());
    const seeded::Filter* filter = job.is_seeded() ? &job.seeded.filter : nullptr;
    memory.reset(options_.placement, context.evaluator.space().declaration().alignment,
                 uses_kernel ? context.area.batch_region(channel) : std::span<std::byte>(), filter);
    for (const Role role : kAllRoles) {
      const TensorLayout& layout = job.layouts[role];
      tf_tensor& tensor = tensors_[role] = describe(layout);
      if (!layout.present) continue;
      GuardedBuffer buffer{.name = std::string(info_of(role).title),
                           .bytes = context.area.bytes(channel, job.tensors[role]),
                           .spread = layout.spread,
                           .writable = info_of(role).is_written(),
                           .result = context.area.bytes(channel, job.outputs[role]),
                           .slack = role == kD ? bytes_of_rows(tensor, options_.padding_rows) : 0};
      if (filter != nullptr && info_of(role).use != Use::index) {
        buffer.generated = job.seeded.tensors[role];
        held_[role] = lazy_host_copy(role, filter->recipe, *buffer.generated);
        tensor.host = held_[role].data();
      } else {
        held_[role] = buffer.bytes;
        tensor.host = on_the_host(buffer);
      }
      tensor.data = add(buffer, layout.offset_bytes);
    }
    if (filter != nullptr) {
      const tf_tensor& table = tensors_[job.layouts[kTopkIds].present ? kTopkIds : kGroups];
      addresses = {.d = reinterpret_cast<uint64_t>(tensors_[kD].data),
                   .table = reinterpret_cast<uint64_t>(table.data),
                   .scratch = memory.add_scratch(seeded::DeviceCheck::scratch_bytes(*filter)),
                   .report = memory.copy_kernel().address_of(&job.check)};
    }
    fill_buffers();
    for (const Role role : kAllRoles) {
      if (const std::optional<Role> output = job.layouts[role].stored_in) tensors_[role] = tensors_[*output];
    }
  }

  Value evaluate(const std::string& expression) override {
    if (expression == kTensorNamesQuery) return tensor_names(context_.evaluator.space());
    if (asks_for(expression, "device")) return context_.device_name;
    if (asks_for(expression, "reproducing")) return int64_t{trace_ ? 1 : 0};
    const auto read_sm_count = [this] {
      context_.device.set_sm_count(options_.schedule.sm_count);
      return options_.schedule.sm_count;
    };
    return context_.evaluator.compile(expression, read_sm_count).evaluate(point_);
  }

  tf_tensor tensor(const std::string& name) override {
    if (!is_repacked_name(name)) return tensors_[role_named(name)];
    const auto [found, is_new] = repacked_.try_emplace(name);
    auto& [packed, view] = found->second;
    if (!is_new) return view;
    packed = repack(name, context_.evaluator.space().moved_to({}, point_).problem, held_);
    view = describe(packed.layout);
    view.host = packed.bytes.data();
    view.data = add({.name = name, .bytes = stage(packed.bytes)}, 0);
    fill_buffers();
    return view;
  }

  void* upload(const std::string& name, std::string_view data, bool is_writable) override {
    void* address = add({.name = name, .bytes = stage(std::as_bytes(std::span(data))), .writable = is_writable}, 0);
    fill_buffers();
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
    const size_t index = workspaces_.size();
    const bool is_reused = index < left_.size() && left_[index].size() == bytes;
    GuardedMemory& memory = context_.memory;
    workspaces_.push_back(
        {.address = is_reused ? memory.add_workspace(left_[index]) : memory.add_workspace(bytes, fill), .size = bytes});
    void* address = as_pointer(workspaces_.back().address);
    fill_buffers();
    if (trace_) trace_->add_workspace(address, bytes, fill);
    return address;
  }

  Workspaces download_workspaces() override {
    Workspaces all;
    for (const AddressRange& range : workspaces_) context_.device.download(range.address, all.emplace_back(range.size));
    context_.device.synchronize();
    return all;
  }

  void launch(const tf_launch& launch, const tf_launch_options& options) override {
    if (code_ == nullptr) throw BadInput("it launches a kernel, but has no build function");
    const auto is_zero = [](uint32_t extent) { return extent == 0; };
    if ((std::ranges::all_of(launch.grid, is_zero) && std::ranges::all_of(launch.block, is_zero)) !=
        (code_->host != nullptr))
      throw BadInput("a target calls its host code if it declares any, and else launches its kernels");
    if (code_->host != nullptr) {
      if (trace_) trace_->add_launch(launch, {});
      if (!trace_ || options_.logs_stores)
        code_->host->call((launch.kernel + code_->suffix).c_str(),
                          {static_cast<const std::byte*>(launch.arguments), launch.argument_bytes});
      return;
    }
    const std::string_view name = launch.kernel;
    const size_t slash = name.rfind('/');
    const auto module = code_->modules.find(std::string(slash == std::string_view::npos ? "" : name.substr(0, slash)));
    if (module == code_->modules.end()) throw BadInput(fmt::format("its build gave no code for the kernel {}", name));
    tf_launch in_module = launch;
    in_module.kernel += slash + 1;
    Schedule schedule = options_.schedule;
    schedule.cluster = std::to_array(options.cluster);
    schedule.overlaps_previous = options.overlaps_previous != 0;
    if (schedule.has_launch_options() && !gpu_of(context_.evaluator.space().arch()).has(Feature::clusters)) {
      throw BadInput("it asks for a cluster or a dependent launch, which only NVIDIA's GPUs from sm_90 on have");
    }
    if (trace_) trace_->add_launch(in_module, options);
    if (trace_ && !options_.logs_stores) return;
    if (context_.is_emulated) context_.area.header().enter(Phase::emulator);
    context_.device.launch(*module->second, in_module, schedule);
    if (context_.is_emulated) context_.area.header().enter(Phase::target, true);
  }

  void* symbol(const std::string& name) override {
    for (const SharedLibrary& library : context_.libraries) {
      if (void* found = library.find_symbol(name.c_str())) return trace_ ? Trace::watch(name, found) : found;
    }
    if (void* found = context_.device.find_symbol(name)) return trace_ ? Trace::watch(name, found) : found;
    if (void* found = context_.has_shim ? dlsym(RTLD_DEFAULT, name.c_str()) : nullptr) return found;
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
    preparations_ = std::max(preparations_ + (is_preparing ? 1 : -1), 0);
    protocol::Header& header = context_.area.header();
    header.preparing_until = preparations_ > 0 ? (Clock::now() + kPreparation).time_since_epoch().count() : 0;
    header.enter(Phase::target, true);
  }

 private:
  // A target's own name comes before one of ours, which it can then have with "@" in front.
  [[nodiscard]] bool asks_for(const std::string& expression, std::string_view name) const {
    if (expression.starts_with('@')) return std::string_view(expression).substr(1) == name;
    return expression == name && !context_.evaluator.space().has_name(expression);
  }

  // A library may launch on a stream that does not wait for ours.
  void fill_buffers() {
    context_.memory.dispatch();
    const Declaration& target = context_.evaluator.space().declaration();
    if (target.may_use_own_streams() && !context_.is_emulated) context_.device.synchronize();
  }

  // Bytes that lie elsewhere cost a wait for the GPU.
  std::span<const std::byte> stage(std::span<const std::byte> bytes) {
    const auto size = static_cast<size_t>(round_up(std::ssize(bytes), 64));
    if (size > upload_room_.size()) return bytes;
    const std::span<std::byte> staged = upload_room_.first(bytes.size());
    upload_room_ = upload_room_.subspan(size);
    std::ranges::copy(bytes, staged.begin());
    return staged;
  }

  void* add(const GuardedBuffer& buffer, uint64_t offset) {
    void* address = as_pointer(context_.memory.add(buffer, offset));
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

  RunContext context_;
  Workspaces left_;
  std::vector<AddressRange> workspaces_;
  JobOptions options_;
  const LoadedCode* code_;
  Point point_;
  std::string_view packed_notes_;
  std::span<std::byte> upload_room_;
  std::unique_ptr<Trace> trace_;
  std::map<std::string, std::string> notes_;
  ByRole<tf_tensor> tensors_{};
  HeldBytes held_;
  std::map<std::string, std::pair<PackedTensor, tf_tensor>> repacked_;
  int preparations_ = 0;  // They may nest.
  std::vector<emu::Pages> spread_copies_;
};

}  // namespace

std::unique_ptr<JobCall> begin_run_call(const RunContext& context, uint32_t channel, const protocol::JobSlot& job,
                                        const LoadedCode* code, Workspaces left) {
  return std::make_unique<RunCall>(context, channel, job, code, std::move(left));
}

}  // namespace tilefuzz
