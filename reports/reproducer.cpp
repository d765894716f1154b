#include "reports/reproducer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>
#include <set>

#include "base/text.h"
#include "harness/model/evidence.h"
#include "harness/model/json_field.h"
#include "reference/problem/tensors.h"
#include "reports/finding_text.h"
#include "reports/layout.h"
#include "reports/templates.h"

namespace tilefuzz {
namespace {

std::string braced(const Json& list) {
  const std::string text = list.dump();
  return "{" + text.substr(1, text.size() - 2) + "}";
}

std::string hex_literal(const std::string& hex) {
  constexpr size_t kWidth = 96;
  std::string text = '"' + hex.substr(0, kWidth) + '"';
  for (size_t at = kWidth; at < hex.size(); at += kWidth) text += "\n     \"" + hex.substr(at, kWidth) + '"';
  return text;
}

bool may_be_hidden_on_gpu(Kind kind) {
  return kind == Kind::race || kind == Kind::out_of_bounds || kind == Kind::uninitialized ||
         kind == Kind::nondeterministic;
}

std::string header(const Finding& finding, const Json& recording, const std::string& mark, const std::string& command) {
  std::string text = render_observation(finding) + "\nRun it with:  " + command +
                     "\nIt exits with 1 while the bug is there, and with 0 once it is fixed.\n";
  if (recording.contains("versions")) text += "Seen with " + plain(recording["versions"]) + ".\n";
  if (may_be_hidden_on_gpu(finding.kind)) {
    text += "A GPU may hide a bug of this kind. If so, repeat it, or run it under the vendor's sanitizer.\n";
  }
  std::string comment;
  for (std::string line : split(trim(text), '\n')) {
    std::erase(line, '\r');
    // A comment that ends in a backslash would swallow the next line.
    comment += std::string(trim(mark + line)) + (line.ends_with('\\') ? ".\n" : "\n");
  }
  return comment;
}

// By their buffers' names.
std::map<std::string, Json> outputs_in(const Json& recording) {
  std::map<std::string, Json> outputs{{"D", recording["outputs"]}};
  if (recording.contains("out_scale")) outputs["out_scale"] = recording["out_scale"];
  return outputs;
}

std::string render_python(const Finding& finding, const Json& recording) {
  std::string sources;
  for (const auto& [name, source] : recording["sources"].items()) {
    const std::string text = source;
    const bool can_be_raw = text.find(std::string(3, '\'')) == std::string::npos && text.ends_with('\n');
    sources += fmt::format("SOURCES[{}] = {}\n", Json(name).dump(),
                           can_be_raw ? fmt::format("r{0}{1}{0}", std::string(3, '\''), text) : source.dump());
  }
  const std::string name = fs::path(finding.reproducer_path).filename();
  std::string command = "python3 " + name + "   (it needs PyTorch)";
  if (finding.arch != "cpu")
    command += fmt::format("\nWith no GPU: tilefuzz emulate --device emu:{} -- python3 {}", finding.arch, name);
  Json tensors = recording["tensors"];
  for (const Role role : kAllRoles) {
    if (info_of(role).key.empty()) tensors.emplace(std::string(info_of(role).name), nullptr);
  }
  Json outputs;
  for (const auto& [name, output] : outputs_in(recording)) outputs[name] = output;
  const std::string seeded =
      recording.contains("recipe") ? fill_template("seeded.py.in", {{"RECIPE", recording["recipe"]}}) : "";
  return fill_template("reproducer.py.in", {{"HEADER", header(finding, recording, "# ", command)},
                                            {"SOURCES", sources},
                                            {"SEEDED", seeded},
                                            {"TEST", Json(recording.value("test", "")).dump()},
                                            {"SETTINGS", recording["settings"].dump(1)},
                                            {"TENSORS", tensors.dump()},
                                            {"OUTPUTS", outputs.dump()},
                                            {"DEVICE", finding.arch == "cpu" ? "cpu" : "cuda"}});
}

std::string render_tensor_map(const Json& map) {
  const Json& modes = map["modes"];
  return fmt::format(R"(  {{
    const cuuint64_t extents[] = {}, strides[5] = {};
    const cuuint32_t box[] = {}, steps[] = {};
    CUtensorMap map;
    CHECK(cuTensorMapEncodeTiled(&map, CUtensorMapDataType({}), {}, at({}), extents, strides, box, steps, CUtensorMapInterleave({}),
                                 CUtensorMapSwizzle({}), CUtensorMapL2promotion({}), CUtensorMapFloatOOBfill({})));
    replacements.emplace_back(bytes_of({}), std::string(reinterpret_cast<char*>(&map), sizeof(map)));
  }}
)",
                     braced(map["extents"]), braced(map["strides"]), braced(map["box"]), braced(map["steps"]),
                     modes[0].dump(), map["box"].size(), map["address"].dump(), modes[1].dump(), modes[2].dump(),
                     modes[3].dump(), modes[4].dump(), hex_literal(map["bytes"]));
}

// Empty for a plain launch.
std::string render_launch_options(const Json& launch) {
  const Json cluster = launch.value("cluster", Json::array({0, 0, 0}));
  const bool overlaps = launch.value("overlaps_previous", false);
  return cluster[0] == 0 && !overlaps ? "" : fmt::format(", dim3{}, {}", braced(cluster), overlaps);
}

std::string render_cpp(const Finding& finding, const Json& recording) {
  std::map<std::string, std::string> parts{{"SOURCE", ""}, {"BUFFERS", ""},     {"OUTPUTS", ""}, {"TENSOR_MAPS", ""},
                                           {"CALLS", ""},  {"CALL_COUNT", "1"}, {"SEEDED", ""}};
  std::string flags = recording["tensor_maps"].empty() ? "" : " -lcuda";
  for (const std::string flag : recording.value("flags", Json::array())) {
    const size_t equals = std::min(flag.find('='), flag.size());
    if (!flag.starts_with("-D")) flags += " " + flag;
    if (flag.starts_with("-D"))
      parts["SOURCE"] += fmt::format("#define {} {}\n", flag.substr(2, equals - 2),
                                     equals < flag.size() ? flag.substr(equals + 1) : "1");
  }
  for (const std::string path : recording.value("include_paths", Json::array())) flags += " -I" + for_shell(path);
  if (!recording.value("include_paths", Json()).empty() && recording["extension"] == ".cu") flags += " -lcuda";
  parts["SOURCE"] += "\n" + recording.value("source", "");
  // A kernel is launched by its C name, which says nothing of the namespace that it stands in.
  std::set<std::string> names;
  for (const std::string& line : split(recording.value("source", ""), '\n')) {
    const std::vector<std::string> words = split(line, ' ');
    if (words.size() == 3 && words[0] == "namespace" && words[2] == "{") names.insert(words[1]);
  }
  for (const std::string& space : names)
    parts["SOURCE"] += fmt::format("namespace {0} {{}}\nusing namespace {0};\n", space);
  if (recording.contains("recipe")) {
    parts["SEEDED"] = fill_template(
        "seeded.cpp.in", {{"RECIPE_SOURCE", recording["recipe_source"]}, {"RECIPE", hex_literal(recording["recipe"])}});
  }
  for (const Json& b : recording["buffers"]) {
    if (b.contains("generated"))
      parts["CALLS"] += fmt::format("  generate({},\n     {});\n", b["address"].dump(), hex_literal(b["generated"]));
  }
  for (const Json& text : recording["texts"]) {
    const std::string part = text["part"];
    const std::string content = text["text"];
    if (part == "second call") {
      parts["CALL_COUNT"] = "2";
    } else if (part == "flags") {
      flags += content;
    } else if (part == "head") {
      parts["SOURCE"] += content;
    } else {
      parts["CALLS"] += (part == "call" ? "  " : "") + content;
    }
  }
  for (const Json& b : recording["buffers"]) {
    parts["BUFFERS"] += fmt::format(
        "    {{{}, {}, {}, {}, {}, {},\n     {}}},\n", b["name"].dump(), b["address"].dump(), b["size"].dump(),
        b["fill"].dump(), b.value("line_bits", int64_t{0}), b.value("gap", int64_t{0}), hex_literal(b["bytes"]));
  }
  for (const Json& map : recording["tensor_maps"]) parts["TENSOR_MAPS"] += render_tensor_map(map);
  for (const Json& l : recording["launches"]) {
    if (l["block"][0] == 0) {
      parts["CALLS"] += fmt::format("  call(::{},\n     {});\n", plain(l["kernel"]), hex_literal(l["arguments"]));
      continue;
    }
    parts["CALLS"] += fmt::format("  launch(::{}, dim3{}, dim3{}, {},\n     {}{});\n", plain(l["kernel"]),
                                  braced(l["grid"]), braced(l["block"]), l["shared_bytes"].dump(),
                                  hex_literal(l["arguments"]), render_launch_options(l));
  }
  for (const auto& [buffer, output] : outputs_in(recording)) {
    parts["OUTPUTS"] +=
        fmt::format("    {{\"{}\", {{{}, {}, {}, {}}}, {{\n", buffer, output["type"].dump(), output["bits"].dump(),
                    output["exponent_bits"].dump(), output["min_exponent"].dump());
    for (const Json& row : output["rows"]) parts["OUTPUTS"] += "      " + braced(row) + ",\n";
    parts["OUTPUTS"] += "    }},\n";
  }

  const std::string name = fs::path(finding.reproducer_path).filename();
  const std::string& arch = finding.arch;
  const std::string compiler =
      name.ends_with(".cu") ? fmt::format("nvcc -gencode 'arch=compute_{0},code=[sm_{0},compute_{0}]'", arch.substr(3))
                            : "hipcc --offload-arch=" + arch;
  const std::string standard = flags.find(" -std=") == std::string::npos ? " -std=c++20" : "";
  const std::string command =
      fmt::format("{}{} -O3 {}{} -o reproducer && ./reproducer", compiler, standard, name, flags);
  parts["HEADER"] = header(finding, recording, "// ", command);
  return fill_template("reproducer.cpp.in", parts);
}

}  // namespace

std::string render_reproducer(const Finding& finding, const fs::path& out) {
  const Json evidence = read_evidence(finding, out);
  if (!evidence.contains("recording"))
    throw std::system_error(std::make_error_code(std::errc::io_error),
                            "cannot read " + (out / finding.evidence_path).string());
  const Json& recording = evidence["recording"];
  return finding.reproducer_path.ends_with(".py") ? render_python(finding, recording) : render_cpp(finding, recording);
}

}  // namespace tilefuzz
