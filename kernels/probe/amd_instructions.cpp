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

// The GPUs that share a set of instructions, and their layouts.
struct Isa {
  std::string archs;  // A family or a feature.
  int lanes;
  bool is_fnuz;
  bool packs_sums;  // Two 16-bit sums share a register.
};

struct MfmaSet {
  Isa isa;
  std::vector<std::pair<std::string, int>> own_forms;  // Types, with the elements that a lane holds.
  bool has_f8f6f4;
};

struct WmmaSet {
  struct Form {
    std::string sum;
    int k;
    std::string types;
  };

  Isa isa;
  int k_holders;  // With 1, each half of the wave holds all of K. With 2, they take turns.
  // Slot s of D is row half_stride * half + slot_stride * s.
  int half_stride;
  int slot_stride;
  std::vector<Form> own_forms;
};

const std::vector<MfmaSet> kMfmaSets{
    {.isa = {.archs = "cdna4", .lanes = 64}, .own_forms = {{"f16", 8}, {"bf16", 8}, {"i8", 16}}, .has_f8f6f4 = true},
    {.isa = {.archs = "cdna3", .lanes = 64, .is_fnuz = true}, .own_forms = {{"xf32", 2}}}};

const std::vector<WmmaSet> kWmmaSets{
    {.isa = {.archs = "wmma_128b", .lanes = 32, .packs_sums = true},
     .k_holders = 2,
     .half_stride = 8,
     .slot_stride = 1,
     .own_forms = {{"i32", 32, "iu4"},
                   {"f32", 16, "fp8_fp8"},
                   {"f32", 16, "fp8_bf8"},
                   {"f32", 16, "bf8_fp8"},
                   {"f32", 16, "bf8_bf8"}}},
    {.isa = {.archs = "wmma_256b", .lanes = 32}, .k_holders = 1, .half_stride = 1, .slot_stride = 2}};

Format format_of(const std::string& word, const Isa& isa) {
  const std::string fnuz = isa.is_fnuz ? "fnuz" : "";
  const std::map<std::string, Format> formats{
      {"f32", {"f32", 32}},        {"xf32", {"tf32", 32}},      {"f16", {"f16", 16}}, {"bf16", {"bf16", 16}},
      {"i8", {"i8", 8}},           {"iu8", {"i8", 8}},          {"iu4", {"i4", 4}},   {"i32", {"i32", 32}},
      {"fp8", {"e4m3" + fnuz, 8}}, {"bf8", {"e5m2" + fnuz, 8}}, {"fp6", {"e2m3", 6}}, {"fp4", {"e2m1", 4}}};
  return formats.at(word);
}

// `types` is one word, or A's and B's. B lies as A does.
MatrixInstruction make(const std::string& prefix, const Isa& isa, const std::string& sum, int m, int k,
                       const std::string& types, int slots, const Layout& operand, const Layout& result) {
  const int lanes = isa.lanes;
  const Format a = format_of(types.substr(0, types.find('_')), isa);
  const Format b = format_of(types.substr(types.find('_') + 1), isa);
  const std::string name =
      prefix + sum + "_" + std::to_string(m) + "x" + std::to_string(m) + "x" + std::to_string(k) + "_" + types;
  return {.name = name,
          .family = MatrixInstruction::Family::amd,
          .archs = {isa.archs},
          .m = m,
          .n = m,
          .k = k,
          .matrices = {{"A", a.type, lanes, slots, a.bits, operand, 'v'},
                       {"B", b.type, lanes, slots, b.bits,
                        [operand](int lane, int slot) { return transposed(operand(lane, slot)); }, 'v'},
                       {"D", sum, lanes, m * m / lanes, isa.packs_sums ? format_of(sum, isa).bits : 32, result, 'v'}},
          .assembly = name + " %0, %1, %2, %0"};
}

// A lane holds runs of `run` elements along K, and the lanes take the runs in turn.
MatrixInstruction make_mfma(const std::string& prefix, const Isa& isa, int m, int k, const std::string& types,
                            int run) {
  const int groups = 64 / m;
  return make(
      prefix, isa, types == "i8" ? "i32" : "f32", m, k, types, k / groups,
      [=](int lane, int slot) { return Element{lane % m, (slot / run * groups + lane / m) * run + slot % run}; },
      [=](int lane, int slot) { return Element{(slot / 4 * groups + lane / m) * 4 + slot % 4, lane % m}; });
}

// The format is a modifier. Here it ends the name.
void add_f8f6f4(std::vector<MatrixInstruction>& all, const Isa& isa, int m, bool is_scaled) {
  for (const auto& [format, code] : std::map<std::string, int>{{"fp8", 0}, {"fp6", 2}, {"fp4", 4}}) {
    MatrixInstruction& in = all.emplace_back(
        make_mfma(is_scaled ? "v_mfma_scale_" : "v_mfma_", isa, m, 2048 / m, format, code == 0 ? 16 : 32));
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

void add_mfma(std::vector<MatrixInstruction>& all, const MfmaSet& set) {
  std::vector<std::pair<std::string, int>> forms{{"f32", 1},     {"f16", 4},     {"bf16", 4},    {"i8", 8},
                                                 {"fp8_fp8", 8}, {"fp8_bf8", 8}, {"bf8_fp8", 8}, {"bf8_bf8", 8}};
  forms.insert(forms.end(), set.own_forms.begin(), set.own_forms.end());
  for (const int m : {16, 32}) {
    for (const auto& [types, run] : forms) all.push_back(make_mfma("v_mfma_", set.isa, m, run * 64 / m, types, run));
    if (!set.has_f8f6f4) continue;
    for (const bool is_scaled : {false, true}) add_f8f6f4(all, set.isa, m, is_scaled);
  }
}

// CDNA2 joins the type to the shape, and marks its longer bf16 forms.
void add_cdna2(std::vector<MatrixInstruction>& all) {
  const Isa isa{.archs = "cdna2", .lanes = 64};
  for (const int m : {16, 32}) {
    for (const auto& [type, run] : {std::pair{"f32", 1}, {"f16", 4}, {"bf16", 2}, {"bf16", 4}, {"i8", 4}}) {
      MatrixInstruction& in = all.emplace_back(make_mfma("v_mfma_", isa, m, run * 64 / m, type, run));
      in.name.erase(in.name.rfind('_'), 1);
      if (in.name.ends_with("bf16") && run == 4) in.name += "_1k";
      in.assembly = in.name + " %0, %1, %2, %0";
    }
  }
}

void add_wmma(std::vector<MatrixInstruction>& all, const WmmaSet& set) {
  std::vector<WmmaSet::Form> forms{{"f32", 16, "f16"},   {"f16", 16, "f16"}, {"f32", 16, "bf16"},
                                   {"bf16", 16, "bf16"}, {"i32", 16, "iu8"}, {"i32", 16, "iu4"}};
  forms.insert(forms.end(), set.own_forms.begin(), set.own_forms.end());
  const int holders = set.k_holders;
  const auto result = [&set](int lane, int slot) {
    return Element{lane / 16 * set.half_stride + slot * set.slot_stride, lane % 16};
  };
  for (const auto& [sum, k, types] : forms) {
    const int run = types.ends_with("f16") ? 4 : k / 2;
    const auto operand = [=](int lane, int slot) {
      return Element{lane % 16, (slot / run * holders + lane / 16 % holders) * run + slot % run};
    };
    all.push_back(make("v_wmma_", set.isa, sum, 16, k, types, k / holders, operand, result));
  }
}

}  // namespace

void add_amd_instructions(std::vector<MatrixInstruction>& all) {
  for (const MfmaSet& set : kMfmaSets) add_mfma(all, set);
  add_cdna2(all);
  for (const WmmaSet& set : kWmmaSets) add_wmma(all, set);
}

}  // namespace tilefuzz::kernels
