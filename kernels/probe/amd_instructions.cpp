// The layouts are those of the CDNA3, CDNA4, RDNA3 and RDNA4 manuals' chapters on matrix instructions.
#include <map>

#include "kernels/probe/instructions.h"

namespace tilefuzz::kernels {
namespace {

using Element = MatrixLayout::Element;
using Layout = std::function<Element(int lane, int slot)>;

struct Format {
  std::string type;
  int bits;
};

Format format_of(const std::string& word, const std::string& arch) {
  const std::string fnuz = arch == "gfx942" ? "fnuz" : "";
  const std::map<std::string, Format> formats{
      {"f32", {"f32", 32}},        {"xf32", {"tf32", 32}},      {"f16", {"f16", 16}}, {"bf16", {"bf16", 16}},
      {"i8", {"i8", 8}},           {"iu8", {"i8", 8}},          {"iu4", {"i4", 4}},   {"i32", {"i32", 32}},
      {"fp8", {"e4m3" + fnuz, 8}}, {"bf8", {"e5m2" + fnuz, 8}}, {"fp6", {"e2m3", 6}}, {"fp4", {"e2m1", 4}}};
  return formats.at(word);
}

// `types` is one word, or A's and B's. B lies as A does.
MatrixInstruction make(const std::string& prefix, const std::string& arch, const std::string& sum, int m, int k,
                       const std::string& types, int slots, const Layout& operand, const Layout& result) {
  const bool is_mfma = arch.starts_with("gfx9");
  const int lanes = is_mfma ? 64 : 32;
  const Format a = format_of(types.substr(0, types.find('_')), arch);
  const Format b = format_of(types.substr(types.find('_') + 1), arch);
  const std::string name =
      prefix + sum + "_" + std::to_string(m) + "x" + std::to_string(m) + "x" + std::to_string(k) + "_" + types;
  return {
      .name = name,
      .family = MatrixInstruction::Family::amd,
      .archs = {arch},
      .m = m,
      .n = m,
      .k = k,
      .matrices = {{"A", a.type, lanes, slots, a.bits, operand, 'v'},
                   {"B", b.type, lanes, slots, b.bits,
                    [operand](int lane, int slot) { return transposed(operand(lane, slot)); }, 'v'},
                   {"D", sum, lanes, m * m / lanes, arch == "gfx1201" ? format_of(sum, arch).bits : 32, result, 'v'}},
      .assembly = name + " %0, %1, %2, %0"};
}

// A lane holds runs of `run` elements along K, and the lanes take the runs in turn.
MatrixInstruction make_mfma(const std::string& prefix, const std::string& arch, int m, int k, const std::string& types,
                            int run) {
  const int groups = 64 / m;
  return make(
      prefix, arch, types == "i8" ? "i32" : "f32", m, k, types, k / groups,
      [=](int lane, int slot) { return Element{lane % m, (slot / run * groups + lane / m) * run + slot % run}; },
      [=](int lane, int slot) { return Element{(slot / 4 * groups + lane / m) * 4 + slot % 4, lane % m}; });
}

// The format is a modifier. Here it ends the name.
void add_f8f6f4(std::vector<MatrixInstruction>& all, int m, bool is_scaled) {
  for (const auto& [format, code] : std::map<std::string, int>{{"fp8", 0}, {"fp6", 2}, {"fp4", 4}}) {
    MatrixInstruction& in = all.emplace_back(
        make_mfma(is_scaled ? "v_mfma_scale_" : "v_mfma_", "gfx950", m, 2048 / m, format, code == 0 ? 16 : 32));
    in.name.replace(in.name.size() - 3, 3, "f8f6f4");
    in.assembly = in.name + " %0, %1, %2, %0" + (is_scaled ? ", %3, %4 op_sel_hi:[0,0,0]" : "") +
                  " cbsz:" + std::to_string(code) + " blgp:" + std::to_string(code);
    if (code != 0) in.name += "." + format;
    for (const char* name : {"A_scale", "B_scale"}) {
      if (is_scaled)
        in.matrices.push_back(
            {name, "e8m0", 64, 1, 8, [m](int lane, int) { return Element{lane % m, lane / m}; }, 'v'});
    }
  }
}

void add_mfma(std::vector<MatrixInstruction>& all, const std::string& arch) {
  // With the elements that a lane holds.
  std::vector<std::pair<std::string, int>> forms{{"f32", 1},     {"f16", 4},     {"bf16", 4},    {"i8", 8},
                                                 {"fp8_fp8", 8}, {"fp8_bf8", 8}, {"bf8_fp8", 8}, {"bf8_bf8", 8}};
  if (arch == "gfx942") forms.emplace_back("xf32", 2);
  if (arch == "gfx950") forms.insert(forms.end(), {{"f16", 8}, {"bf16", 8}, {"i8", 16}});
  for (const int m : {16, 32}) {
    for (const auto& [types, run] : forms) all.push_back(make_mfma("v_mfma_", arch, m, run * 64 / m, types, run));
    for (const bool is_scaled : {false, true}) {
      if (arch == "gfx950") add_f8f6f4(all, m, is_scaled);
    }
  }
}

void add_wmma(std::vector<MatrixInstruction>& all, const std::string& arch) {
  const bool is_rdna4 = arch == "gfx1201";
  const auto add = [&](const std::string& sum, int k, const std::string& types) {
    const int run = types.ends_with("f16") ? 4 : k / 2;
    all.push_back(make(
        "v_wmma_", arch, sum, 16, k, types, is_rdna4 ? k / 2 : k,
        [=](int lane, int slot) {
          return Element{lane % 16, is_rdna4 ? (slot / run * 2 + lane / 16) * run + slot % run : slot};
        },
        [=](int lane, int slot) {
          return Element{is_rdna4 ? lane / 16 * 8 + slot : 2 * slot + lane / 16, lane % 16};
        }));
  };
  for (const char* type : {"f16", "bf16"}) {
    add("f32", 16, type);
    add(type, 16, type);
  }
  for (const char* type : {"iu8", "iu4"}) add("i32", 16, type);
  if (!is_rdna4) return;
  add("i32", 32, "iu4");
  for (const char* types : {"fp8_fp8", "fp8_bf8", "bf8_fp8", "bf8_bf8"}) add("f32", 16, types);
}

}  // namespace

void add_amd_instructions(std::vector<MatrixInstruction>& all) {
  for (const char* arch : {"gfx950", "gfx942"}) add_mfma(all, arch);
  for (const char* arch : {"gfx1201", "gfx1100"}) add_wmma(all, arch);
}

}  // namespace tilefuzz::kernels
