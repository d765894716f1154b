// Dense single-block MFMA: D = C + A B, with A of M x K and B of K x M (CDNA3 ISA, 7.1.4).
// With G = 64 / M lanes to a row, and runs of R = K / G:
//   A[i][k] is item k % R of lane i + M * (k / R), and B[k][j] likewise with j;
//   D[i][j] is item i % 4 + 4 * (i / (4 * G)) of lane j + M * (i / 4 % G).
// MFMA ignores EXEC. Sums are taken in f32, in the order of k: hardware may differ in the last bits of an inexact one.
#include <fmt/format.h>

#include "emulator/amdgpu/fragment.h"
#include "emulator/stop.h"

namespace tilefuzz::emu {
namespace {

// `a` and `b` hold each lane's run of K, item by item.
template <int kM, int kK, class Sum>
void multiply(Wave& wave, const Instruction& in, const Lanes<Sum>* a, const Lanes<Sum>* b) {
  constexpr int kGroups = kLanes / kM;
  constexpr int kRun = kK / kGroups;
  const Operand& c = in.operands[3];
  using Stored = std::conditional_t<kIsFloat<Sum>, float, u32>;
  std::array<Lanes<Stored>, kM / kGroups> d;
  for (int item = 0; item < kM / kGroups; ++item) {
    Lanes<Sum> sums;
    if (c.kind == Operand::Kind::vector) {
      std::ranges::transform(wave.v[c.index + item], sums.begin(), from_bits<Stored>);
    } else {
      sums.fill(wave.scalar<Stored>(c));
    }
    const int first_row = item / 4 * 4 * kGroups + item % 4;
    add_products<kM, kK>(
        sums, [&](int group, unsigned k) { return a[k % kRun][k / kRun * kM + first_row + 4 * group]; },
        [&](int /*group*/, unsigned k) { return &b[k % kRun][k / kRun * kM]; });
    std::ranges::transform(sums, d[item].begin(), [](Sum sum) { return static_cast<Stored>(sum); });
  }
  std::memcpy(&wave.v[in.operands[0].index], d.data(), sizeof(d));
}

void flush_subnormals(std::span<Lanes<float>> items, Type type) {
  const float least = std::ldexp(1.0F, format_of(type).min_exponent);
  for (Lanes<float>& item : items) {
    for (float& x : item) x = std::abs(x) < least ? 0 : x;
  }
}

template <int kM, int kK, Type kA, Type kB>
void mfma(Wave& wave, const Instruction& in) {
  constexpr int kRun = kK * kM / kLanes;
  std::array<Lanes<SumOf<kA>>, kRun> a;
  std::array<Lanes<SumOf<kA>>, kRun> b;
  for (int item = 0; item < kRun; ++item) {
    read_item<kA>(wave, in.operands[1], item, a[item]);
    read_item<kB>(wave, in.operands[2], item, b[item]);
  }
  if constexpr (kA == Type::f16 || kA == Type::bf16) {
    if (wave.features.has(Feature::mfma_flushes)) {
      flush_subnormals(a, kA);
      flush_subnormals(b, kB);
    }
  }
  multiply<kM, kK>(wave, in, a.data(), b.data());
}

// gfx950's f8f6f4 instructions give each lane a block of 32 k, and the block's e8m0 scale. 4- and 6-bit operands
// lie that way too. An 8-bit operand's lane holds two runs of 16 instead, which are half of K apart.
constexpr int kBlock = 32;

std::array<float, kLanes> read_block_scales(const Wave& wave, const Instruction& in, int side) {
  std::array<float, kLanes> scales;
  scales.fill(1);
  if (in.operand_count < 6) return scales;
  const Operand& operand = in.operands[4 + side];
  if (operand.kind != Operand::Kind::vector) unsupported("a block scale that is not in a register");
  const int byte = (in.op_sel >> side & 1) | (std::max<int>(in.op_sel_hi, 0) >> side & 1) << 1;
  for (int i = 0; i < kLanes; ++i)
    scales[i] = values_of_codes<Type::e8m0>()[wave.v[operand.index][i] >> 8 * byte & 0xff];
  return scales;
}

template <int kM>
std::array<Lanes<double>, kBlock> read_blocks(const Wave& wave, const Instruction& in, int side) {
  constexpr std::array kBits{8, 8, 6, 6, 4};
  const size_t format = in.matrix_formats[side];
  if (format >= kBits.size()) throw Stop(Stop::Reason::illegal_instruction, "an MFMA names no known format");
  const std::array<float, 256>& values =
      *std::array{&values_of_codes<Type::e4m3>(), &values_of_codes<Type::e5m2>(), &values_of_codes<Type::e2m3>(),
                  &values_of_codes<Type::e3m2>(), &values_of_codes<Type::e2m1>()}[format];
  const std::array<float, kLanes> scales = read_block_scales(wave, in, side);
  const int bits = kBits[format];
  std::array<Lanes<double>, kBlock> blocks;
  for (int slot = 0; slot < kBlock; ++slot) {
    const int index = in.operands[1 + side].index + slot * bits / 32;
    const int shift = slot * bits % 32;
    Lanes<u32> codes;
    for (int lane = 0; lane < kLanes; ++lane)
      codes[lane] = (wave.v[index][lane] >> shift | wave.v[index + 1][lane] << 1 << (31 - shift)) & ((1U << bits) - 1);
    for (int group = 0; group < kLanes / kM; ++group) {
      const int k = bits == 8 ? (slot / 16 * (kLanes / kM) + group) * 16 + slot % 16 : group * kBlock + slot;
      const int owner = k / kBlock * kM;
      for (int row = 0; row < kM; ++row)
        blocks[k % kBlock][owner + row] = double{values[codes[group * kM + row]]} * scales[owner + row];
    }
  }
  return blocks;
}

// In doubles, since a scaled operand may lie beyond f32's range though its products do not.
template <int kM>
void block_mfma(Wave& wave, const Instruction& in) {
  multiply<kM, kBlock * kLanes / kM>(wave, in, read_blocks<kM>(wave, in, 0).data(),
                                     read_blocks<kM>(wave, in, 1).data());
}

// kK is that of the 16 x 16 shape; the 32 x 32 one has half of it.
template <int kK, Type kA, Type kB = kA>
void add_shapes(OpcodeTable& table, const std::string& types) {
  const char* sum = format_of(kA).is_integer() ? "i32" : "f32";
  const char* joint = table.has(Feature::mfma_short_k) ? "" : "_";
  table.add(fmt::format("v_mfma_{}_16x16x{}{}{}", sum, kK, joint, types), {mfma<16, kK, kA, kB>});
  table.add(fmt::format("v_mfma_{}_32x32x{}{}{}", sum, kK / 2, joint, types), {mfma<32, kK / 2, kA, kB>});
}

template <Type kFp8, Type kBf8>
void add_8_bit_shapes(OpcodeTable& table) {
  add_shapes<32, kFp8, kFp8>(table, "fp8_fp8");
  add_shapes<32, kFp8, kBf8>(table, "fp8_bf8");
  add_shapes<32, kBf8, kFp8>(table, "bf8_fp8");
  add_shapes<32, kBf8, kBf8>(table, "bf8_bf8");
}

}  // namespace

void add_mfma_ops(OpcodeTable& table) {
  add_shapes<4, Type::f32>(table, "f32");
  add_shapes<16, Type::f16>(table, "f16");
  if (table.has(Feature::mfma_short_k)) {
    add_shapes<8, Type::bf16>(table, "bf16");
    add_shapes<16, Type::bf16>(table, "bf16_1k");
    add_shapes<16, Type::i8>(table, "i8");
    return;
  }
  add_shapes<16, Type::bf16>(table, "bf16");
  add_shapes<32, Type::i8>(table, "i8");
  if (table.gpu().fp8 == Fp8::fnuz) add_8_bit_shapes<Type::e4m3fnuz, Type::e5m2fnuz>(table);
  if (table.gpu().fp8 == Fp8::ocp) add_8_bit_shapes<Type::e4m3, Type::e5m2>(table);
  if (table.has(Feature::mfma_xf32)) add_shapes<8, Type::tf32>(table, "xf32");
  if (table.has(Feature::mfma_double_k)) {
    add_shapes<32, Type::f16>(table, "f16");
    add_shapes<32, Type::bf16>(table, "bf16");
    add_shapes<64, Type::i8>(table, "i8");
  }
  if (table.has(Feature::block_scales)) {
    for (const std::string prefix : {"v_mfma_", "v_mfma_scale_"}) {
      table.add(prefix + "f32_16x16x128_f8f6f4", {block_mfma<16>, kMatrixFormats | kOpSel | kPacked});
      table.add(prefix + "f32_32x32x64_f8f6f4", {block_mfma<32>, kMatrixFormats | kOpSel | kPacked});
    }
  }
}

}  // namespace tilefuzz::emu
