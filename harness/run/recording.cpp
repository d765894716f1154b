#include "harness/run/recording.h"

#include <nlohmann/json.hpp>
#include <regex>
#include <set>

#include "base/process.h"
#include "base/text.h"
#include "harness/compile/check_kernels.h"
#include "harness/compile/toolchain.h"
#include "harness/executor/trace.h"
#include "harness/model/size_limits.h"
#include "harness/run/probes.h"
#include "harness/target/support.h"
#include "harness/target/tensor_view.h"
#include "reference/problem/repacking.h"

namespace tilefuzz {
namespace {

Json lacking(const std::string& why) { return {{"lacks", why}}; }

// For each output that can be judged: its row, its column, its place in the buffer, and its least and most.
// With no indices, they are all there, in order.
Json record_outputs(const TensorLayout& d, std::span<const Expected> expected, std::span<const int64_t> indices = {}) {
  const Format& format = format_of(d.type);
  Json rows = Json::array();
  for (int64_t at = 0; at < (indices.empty() ? d.shape.size() : std::ssize(indices)); ++at) {
    const Expected& e = expected[at];
    const int64_t i = indices.empty() ? at : indices[at];
    const double low = e.aims_exact ? e.value - e.slack : e.low;
    const double high = e.aims_exact ? e.value + e.slack : e.high;
    const Json place{i / d.shape.cols, i % d.shape.cols, d.on_device().offset_of(i)};
    // JSON has no infinity and no NaN. A least above the most stands for both.
    const bool is_special = !std::isfinite(e.value) && e.low >= e.high;
    if (is_special || std::isfinite(low + high))
      rows.push_back({place[0], place[1], place[2], is_special ? 1 : low, is_special ? -1 : high});
  }
  return {{"type", format.name},
          {"bits", format.bits},
          {"exponent_bits", format.exponent_bits},
          {"min_exponent", format.min_exponent},
          {"rows", rows}};
}

// The case's device code, as its target gives it, with its faults applied.
Code code_of(const Runner& runner, const Case& c) {
  const Space& space = runner.space();
  Code code = TargetHost(runner.target()).code(space, space.point_of(c), runner.sm_count(c), runner.cancel());
  for (const std::string& fault : c.faults) apply_fault(code, fault, space.declaration().faults.at(fault));
  return code;
}

// Puts each file that is included in quotes in its place, once.
std::string inline_includes(const Code& code, const std::string& text, std::set<std::string>& done) {
  static const std::regex kInclude(R"re(\s*#\s*include\s*"([^"]+)".*)re");
  std::string result;
  for (const std::string& line : split(text, '\n')) {
    std::smatch match;
    std::optional<std::string> included;
    if (line.size() < 400 && std::regex_match(line, match, kInclude)) {
      if (code.headers.contains(match[1])) included = code.headers.at(match[1]);
      for (const fs::path folder : code.include_paths) {
        if (!included && fs::is_regular_file(folder / match[1].str())) included = read_file(folder / match[1].str());
      }
    }
    if (included && done.insert(match[1]).second) result += inline_includes(code, *included, done);
    if (!included && line != "#pragma once") result += line + '\n';
  }
  return result;
}

Json record_tensor(const PackedTensor& tensor, bool has_matrices) {
  const tf_tensor t = describe(tensor.layout);
  const std::array shape{t.matrices, t.rows, t.cols};
  const std::array strides{t.matrix_stride, t.row_stride, t.col_stride};
  const size_t first = has_matrices ? 0 : 1;
  Json json{{"type", t.type},
            {"bits", t.bits},
            {"shape", std::vector(shape.begin() + first, shape.end())},
            {"strides", std::vector(strides.begin() + first, strides.end())},
            {"offset", tensor.layout.offset_bytes},
            {"data", to_hex(tensor.bytes)}};
  if (const Spread& spread = tensor.layout.spread; spread.lines > 0)
    json.update({{"line_bits", spread.line_bits}, {"gap", spread.gap_bytes}});
  return json;
}

// The target and the neighbours that it names, with the value of every key, and of every string in them that is an
// expression.
void record_python(const Space& space, const Case& c, const fs::path& file, const Examination& run, const Json& trace,
                   Json& recording) {
  const std::string main = read_file(file);
  recording["sources"]["fuzz_target.py"] = main;
  for (const fs::directory_entry& entry : fs::directory_iterator(file.parent_path())) {
    const fs::path& path = entry.path();
    if (path == file || path.extension() != ".py") continue;
    if (std::regex_search(main, std::regex("(import|from|import_module\\(\")\\s*" +
                                           std::regex_replace(path.stem().string(), std::regex("\\W"), ".") + "\\b"))) {
      recording["sources"][path.filename()] = read_file(path);
    }
  }
  std::vector<std::string> expressions;
  for (const Key& key : space.keys()) expressions.push_back(key.name);
  for (const auto& define : space.declaration().defines) expressions.push_back(define.first);
  expressions.insert(expressions.end(), {"arch", "sm", "lda", "ldb", "ldc", "ldd"});
  const std::regex subscript(R"re(\[(?:"([^"\n]{1,400})"|'([^'\n]{1,400})')\])re");
  for (const Json& source : recording["sources"]) {
    const std::string text = source;
    for (std::sregex_iterator match(text.begin(), text.end(), subscript); match != std::sregex_iterator(); ++match) {
      expressions.push_back((*match)[1].str() + (*match)[2].str());
    }
  }
  for (const std::string& expression : expressions) {
    try {
      std::visit([&](const auto& value) { recording["settings"][expression] = value; },
                 space.compile(expression).evaluate(space.point_of(c)));
    } catch (const BadInput&) {
      continue;  // It is some other string.
    }
  }
  const auto declares = [&](const char* key) {
    return std::ranges::count(space.declaration().choices, key, &Declaration::Pairs::value_type::first) > 0;
  };
  const bool is_batched = declares("batch") || declares("groups");
  const auto add_tensor = [&](const std::string& name, const PackedTensor& tensor) {
    const bool follows_experts = space.is_problem_key("experts") && name.starts_with('b');
    recording["tensors"][name] = record_tensor(tensor, is_batched || follows_experts || is_repacked_name(name));
  };
  HeldBytes held;
  for (const Role role : kAllRoles) {
    held[role] = run.tensors[role].bytes;
    if (has_tensor(space, role)) recording["tensors"][info_of(role).name] = nullptr;
    if (!run.tensors[role].layout.present) continue;
    add_tensor(std::string(info_of(role).name), run.tensors[role]);
    if (run.seeded && info_of(role).use != Use::index)
      recording["tensors"][info_of(role).name]["generated"] = hex_of(run.seeded->tensors[role]);
  }
  for (const Json& buffer : trace["buffers"]) {
    const std::string name = buffer["name"];
    const std::string source = name.substr(0, name.find(':'));
    if (is_repacked_name(name) && recording["tensors"].contains(source))
      add_tensor(name, repack(name, c.problem, held));
  }
  // The interpreter is the one that runs the target.
  const char* ask =
      "import importlib.metadata as m, sys\n"
      "seen = [f'{d.name} {d.version}' for d in m.distributions() if d.name in ('torch', 'triton', 'jax')]\n"
      "print(', '.join(['Python ' + sys.version.split()[0], *seen]))";
  recording["versions"] = trim(run_command({.arguments = {find_python(), "-c", ask}}, {}).output);
  recording["extension"] = ".py";
}

}  // namespace

Json record(Runner& runner, const Case& c, Kind kind) {
  constexpr double kMostElements = 1 << 20;
  const Problem& p = c.problem;
  const auto count = [](int64_t x) { return static_cast<double>(x); };
  const double operands = (count(p.a_matrices() * p.a_rows()) + count(p.b_matrices() * p.n)) * count(p.k);
  const bool is_too_large = operands + 16 * count(p.outputs()) > kMostElements;
  if (is_too_large && !(is_for_device_check(c) && runner.why_no_device_check().empty()))
    return lacking("its operands are too large to print");

  const Space& space = runner.space();
  const fs::path& python = runner.target().python_file;
  const TemporaryFolder folder;
  const Examination run = is_too_large ? examine_samples(runner, c, folder.path() / "trace", gives_wrong_values(kind))
                                       : examine(runner, c, folder.path() / "trace");
  if (is_too_large && !run.seeded) return lacking("its launches could not be recorded");
  Json recording{{"outputs", record_outputs(run.tensors[kD].layout, run.expected, run.indices)}};
  if (run.seeded) recording.update({{"recipe", hex_of(run.seeded->filter.recipe)}, {"recipe_source", recipe_source()}});
  if (const TensorLayout& scales = run.tensors[kOutScale].layout; scales.present)
    recording["out_scale"] = record_outputs(scales, std::span(run.expected).subspan(p.outputs()));
  const Json trace = Trace::read(folder.path() / "trace");
  for (const Json& buffer : trace["buffers"]) {
    if (buffer.contains("is_too_large") ||
        (is_too_large && !python.empty() && is_repacked_name(buffer["name"].get<std::string>())))
      return lacking("the operands that its target repacks are too large to print");
  }
  if (!python.empty() && (space.declaration().is_library() || space.declaration().builds_each_case())) {
    record_python(space, c, python, run, trace, recording);
    if (const std::string test = split_test_name(runner.target().name).second; !test.empty())
      recording["test"] = test.substr(2);
    return recording;
  }
  if (space.arch() == kHostArch || (space.declaration().is_library() && trace["texts"].empty())) {
    return lacking("the target does not say how it calls its library");
  }
  const bool is_nvidia = gpu_of(space.arch()).is_nvidia();
  if (!space.declaration().is_library()) {
    Code code;
    try {
      code = code_of(runner, c);
    } catch (const CaseEnded&) {
      return lacking("the target gives no source");
    }
    if (!code.name.ends_with(".cu") && !code.name.ends_with(".hip")) return lacking("the target gives no source");
    if (trace["buffers"].empty() && kind != Kind::compile_error) return lacking("its launches could not be recorded");
    std::set<std::string> done;
    recording.update({{"source", inline_includes(code, code.bytes, done)},
                      {"flags", code.flags},
                      {"include_paths", code.has_host_code ? code.include_paths : std::vector<std::string>{}},
                      {"versions", toolchain_for(space.arch(), code.has_host_code).version}});
  }
  recording.update(trace);
  recording.erase("stores");
  recording["extension"] = is_nvidia ? ".cu" : ".hip";
  return recording;
}

}  // namespace tilefuzz
