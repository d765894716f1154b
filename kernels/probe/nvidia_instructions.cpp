// The layouts are the PTX ISA's, in its sections on matrix fragments, canonical layouts and data path layouts.
#include "kernels/probe/instructions.h"

namespace tilefuzz::kernels {
namespace {

using Element = MatrixLayout::Element;
using Family = MatrixInstruction::Family;

struct Format {
  std::string word;
  std::string type;
  int bits;

  [[nodiscard]] std::string sum() const { return type[0] == 'i' ? "s32" : "f32"; }
  [[nodiscard]] std::string sum_type() const { return type[0] == 'i' ? "i32" : "f32"; }
};

const std::vector<Format>& formats() {
  static const std::vector<Format> kFormats{{"f16", "f16", 16}, {"bf16", "bf16", 16}, {"tf32", "tf32", 32},
                                            {"s8", "i8", 8},    {"e4m3", "e4m3", 8},  {"e5m2", "e5m2", 8},
                                            {"s4", "i4", 4}};
  return kFormats;
}

std::string shape_of(int m, int n, int k) {
  return "m" + std::to_string(m) + "n" + std::to_string(n) + "k" + std::to_string(k);
}

// Each warp has 16 rows. A thread holds `run` neighbours of one row, the same of the row 8 below, and then moves right.
MatrixLayout by_warps(const std::string& name, const std::string& type, int bits, int rows, int cols, int run) {
  return {name,
          type,
          2 * rows,
          cols / 2,
          bits,
          [run](int lane, int slot) {
            return Element{lane / 32 * 16 + lane % 32 / 4 + slot / run % 2 * 8,
                           (slot / run / 2 * 4 + lane % 4) * run + slot % run};
          },
          'r'};
}

// K-major with no swizzle: core matrices of 8 lines by 16 bytes, the two along K side by side.
MatrixLayout in_shared_memory(const std::string& name, const Format& f, int lines) {
  const int run = 128 / f.bits;
  return {name,
          f.type,
          2 * lines,
          run,
          f.bits,
          [run, is_b = name == "B"](int chunk, int slot) {
            const Element e{chunk / 16 * 8 + chunk % 8, chunk / 8 % 2 * run + slot};
            return is_b ? transposed(e) : e;
          },
          'w'};
}

void add_mma(std::vector<MatrixInstruction>& all, const Format& f, int k) {
  const int run = 32 / f.bits;
  const std::string name =
      "mma.sync.aligned." + shape_of(16, 8, k) + ".row.col." + f.sum() + "." + f.word + "." + f.word + "." + f.sum();
  all.push_back({.name = name,
                 .family = Family::mma,
                 .archs = {f.word[0] == 'e' ? "sm_89+" : "sm_80+"},
                 .m = 16,
                 .n = 8,
                 .k = k,
                 .matrices = {by_warps("A", f.type, f.bits, 16, k, run),
                              {"B", f.type, 32, k / 4, f.bits,
                               [run](int lane, int slot) {
                                 return Element{(slot / run * 4 + lane % 4) * run + slot % run, lane / 4};
                               },
                               'r'},
                              by_warps("D", f.sum_type(), 32, 16, 8, 2)},
                 .assembly = name});
}

void add_wgmma(std::vector<MatrixInstruction>& all, const Format& f, int n) {
  const int k = 256 / f.bits;
  const std::string name =
      "wgmma.mma_async.sync.aligned." + shape_of(64, n, k) + "." + f.sum() + "." + f.word + "." + f.word;
  all.push_back({.name = name,
                 .family = Family::wgmma,
                 .archs = {"wgmma"},
                 .m = 64,
                 .n = n,
                 .k = k,
                 .matrices = {by_warps("A", f.type, f.bits, 64, k, 32 / f.bits), in_shared_memory("B", f, n),
                              by_warps("D", f.sum_type(), 32, 64, n, 2)},
                 .assembly = name});
}

// The lanes of a pair's second CTA count from 128. The shape is in a descriptor, and here it ends the name.
MatrixInstruction make_tcgen05(const std::string& kind, const Format& f, unsigned code, int ctas, int m, int n) {
  const int rows = m / ctas;
  const bool folds = rows == 64 && ctas == 2;
  const auto result = [=](int lane, int column) {
    if (rows == 128) return Element{lane, column};
    if (folds) return Element{lane / 128 * 64 + lane % 64, lane / 64 % 2 * n / 2 + column};
    return lane % 32 < 16 ? Element{lane / 32 * 16 + lane % 16, column} : Element{};
  };
  const std::string assembly = "tcgen05.mma.cta_group::" + std::to_string(ctas) + ".kind::" + kind;
  return {.name = assembly + "." + shape_of(m, n, 256 / f.bits),
          .family = Family::tcgen05,
          .archs = {kind == "i8" ? "tcgen05_i8" : "tcgen05"},
          .m = m,
          .n = n,
          .k = 256 / f.bits,
          .matrices = {in_shared_memory("A", f, m),
                       in_shared_memory("B", f, n),
                       {"D", f.sum_type(), 128 * ctas, folds ? n / 2 : n, 32, result, 'c'}},
          .assembly = assembly,
          .descriptor = code << 7 | code << 10 | n / 8U << 17 | m / 16U << 24,
          .ctas = ctas};
}

void add_tcgen05(std::vector<MatrixInstruction>& all, int n) {
  for (const auto [ctas, m] : {std::pair(1, 64), std::pair(1, 128), std::pair(2, 128), std::pair(2, 256)}) {
    all.emplace_back(make_tcgen05("f16", formats()[0], 0, ctas, m, n)).descriptor |= 1 << 4;
    all.emplace_back(make_tcgen05("tf32", formats()[2], 2, ctas, m, n)).descriptor |= 1 << 4;
    all.emplace_back(make_tcgen05("i8", formats()[3], 1, ctas, m, n)).descriptor |= 2 << 4;
    all.emplace_back(make_tcgen05("f8f6f4", formats()[4], 0, ctas, m, n)).descriptor |= 1 << 4;
  }
  for (const auto [kind, blocks] : {std::pair("mxf8f6f4", 1), std::pair("mxf4", 2), std::pair("mxf4nvf4", 4)}) {
    const std::string modifiers = ".block_scale.scale_vec::" + std::to_string(blocks) + "X";
    MatrixInstruction& in = all.emplace_back(make_tcgen05(
        kind + modifiers, blocks == 1 ? formats()[4] : Format{"e2m1", "e2m1", 4}, blocks == 1 ? 0 : 1, 1, 128, n));
    in.descriptor |= 1 << 23;
    const auto scale = [blocks](int lane, int byte) {
      return byte % 4 < blocks ? Element{byte / 4 * 32 + lane % 32, byte % 4} : Element{};
    };
    in.matrices.push_back({"A_scale", "e8m0", 128, 16, 8, scale, 'c'});
    in.matrices.push_back({"B_scale", "e8m0", 128, n / 8, 8, scale, 'c'});
  }
}

}  // namespace

void add_nvidia_instructions(std::vector<MatrixInstruction>& all) {
  for (const Format& f : formats()) {
    if (f.word[0] != 'e') add_mma(all, f, 128 / f.bits);
    add_mma(all, f, 256 / f.bits);
  }
  for (const Format& f : formats()) {
    for (int n = 8; f.bits >= 8 && n <= 256; n += f.type == "i8" && n >= 32 ? 16 : 8) add_wgmma(all, f, n);
  }
  for (const int n : {32, 64, 128, 256}) add_tcgen05(all, n);
}

}  // namespace tilefuzz::kernels
