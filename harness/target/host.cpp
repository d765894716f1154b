#include "harness/target/host.h"

#include <fmt/format.h>

#include <map>

#include "harness/target/call.h"
#include "harness/target/tensor_view.h"
#include "harness/target/wire.h"
#include "reference/problem/repacking.h"

namespace tilefuzz {
namespace {

struct DeclareCall final : tf_call {
  void declare(const std::string& what, const std::string& first, const std::string& second) override {
    declaration.add(what, first, second);
  }

  Declaration declaration;
};

class BuildCall final : public tf_call {
 public:
  BuildCall(Evaluator& evaluator, Point point, int sm_count, fs::path folder)
      : evaluator_(evaluator), point_(std::move(point)), sm_count_(sm_count), folder_(std::move(folder)) {}

  // Code that depended on any other key would be reused for cases that it was not built for.
  Value evaluate(const std::string& text) override {
    if (text == kTensorNamesQuery) return tensor_names(evaluator_.space());
    const Expression& expression =
        builds_each_case() ? evaluator_.compile(text, [this] { return sm_count_; }) : evaluator_.compile(text);
    const KeySet outside = expression.keys() & ~evaluator_.space().build_keys();
    if (outside.any() && !builds_each_case()) {
      throw BadInput(fmt::format("its build reads {}, which it must then declare as a build key",
                                 evaluator_.space().keys()[first_key(outside)].name));
    }
    return expression.evaluate(point_);
  }

  // Its shape and strides, and an address that is as aligned as the real one will be.
  tf_tensor tensor(const std::string& name) override {
    if (!builds_each_case()) return tf_call::tensor(name);
    if (is_repacked_name(name))
      throw BadInput(fmt::format("it asks for '{}', which only run and matmul can have", name));
    if (!tensors_)
      tensors_ =
          describe_tensors(evaluator_.space().moved_to({}, point_).problem, evaluator_.space().declaration().alignment);
    return (*tensors_)[role_named(name)];
  }

  void code(const std::string& what, const std::string& name, std::string_view data) override {
    if (what == "file") {
      read_source(folder_ / name);
    } else if (what == "source") {
      result.name = name;
      result.bytes = data;
    } else if (what == "unit") {
      if (!evaluator_.space().declaration().has_host_code())
        throw BadInput("its build gives a unit, which only a target with host code can");
      result.units[name] = data;
    } else if (what == "module") {
      result.modules[name] = data;
    } else if (what == "ptx") {
      result.ptx[name] = data;
    } else if (what == "header") {
      result.headers[name] = data;
    } else if (what == "include_path") {
      result.include_paths.push_back((folder_ / name).lexically_normal());
    } else if (what == "flag") {
      result.flags.push_back(name);
    } else if (what == "instruction") {
      result.instruction = name;
    } else if (what == "includes_hash") {
      result.includes_hash = name;
    } else if (what == "refuse_errors") {
      result.refusals.push_back(name);
    } else if (what == "note") {
      result.notes[name] = data;
    } else {
      throw BadInput(fmt::format("its build gives '{}', which this tilefuzz does not know. Use a later one.", what));
    }
  }

  Code result;

 private:
  [[nodiscard]] bool builds_each_case() const { return evaluator_.space().declaration().builds_each_case(); }

  void read_source(const fs::path& path) {
    try {
      result.bytes = read_file(path);
    } catch (const std::system_error& error) {
      throw BadInput(error.what());
    }
    result.name = path.filename();
    result.include_paths.insert(result.include_paths.begin(), path.parent_path().lexically_normal());
  }

  Evaluator& evaluator_;
  Point point_;
  int sm_count_;
  fs::path folder_;
  std::optional<ByRole<tf_tensor>> tensors_;
};

class Responder {
 public:
  explicit Responder(const tf_target& target) : target_(target), declaration_(read_declaration(target)) {}

  Message answer(const Message& question) {
    if (question["ask"] == "declaration") return {{"declaration", declaration_}};
    const auto arch = question["arch"].get<std::string>();
    if (!evaluators_.contains(arch)) evaluators_.emplace(arch, Space(declaration_, arch));
    Evaluator& evaluator = evaluators_.at(arch);
    BuildCall call(evaluator, to_point(question["point"]), question["sm_count"], question["folder"].get<std::string>());
    try {
      call.invoke(target_.build);
    } catch (CaseEnded& ended) {
      ended.result.kind = Kind::compile_error;
      throw;
    }
    if (call.result.name.empty() && call.result.modules.empty() && !declaration_.needs_gpu())
      throw BadInput("its build gives no device code: call file or source");
    call.result.has_host_code = declaration_.has_host_code();
    call.result.keys_read = evaluator.space().names_of(evaluator.keys_read());
    return {{"code", call.result}};
  }

 private:
  const tf_target& target_;
  Declaration declaration_;
  std::map<std::string, Evaluator> evaluators_;
};

}  // namespace

const tf_target& checked_target(const TargetLoader& load) {
  const tf_target* target = load();
  if (target == nullptr) throw BadInput("its tilefuzz_target returned null");
  if (target->abi_version != TILEFUZZ_ABI_VERSION) {
    throw BadInput(fmt::format(
        "it was built for ABI version {}, and this tilefuzz has version {}. Rebuild it against this one's headers.",
        target->abi_version, TILEFUZZ_ABI_VERSION));
  }
  if (target->declare == nullptr || target->run == nullptr) throw BadInput("it lacks a declare or a run function");
  return *target;
}

Declaration read_declaration(const tf_target& target) {
  DeclareCall call;
  call.declaration.kind = target.build != nullptr ? TargetKind::kernel : TargetKind::library;
  try {
    call.invoke(target.declare);
  } catch (const std::exception& error) {
    throw BadInput(std::string("while declaring itself, ") + error.what());
  }
  if (call.declaration.archs.empty()) throw BadInput("it declares no architecture");
  return call.declaration;
}

int answer_questions(const TargetLoader& load, int socket) {
  const Connection connection{Descriptor(socket)};
  const tf_target* target = nullptr;
  std::optional<Responder> responder;
  while (const std::optional<Message> question = connection.receive()) {
    Message answer;
    try {
      if (target == nullptr) target = &checked_target(load);
      const bool only_loads = (*question)["ask"] == "load";
      if (!responder && !only_loads) responder.emplace(*target);
      answer = only_loads ? Message::object() : responder->answer(*question);
    } catch (const std::exception&) {
      answer = current_error();
    }
    static_cast<void>(std::fflush(nullptr));
    connection.send(answer);
  }
  return 0;
}

}  // namespace tilefuzz
