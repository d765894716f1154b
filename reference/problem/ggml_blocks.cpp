#include "reference/problem/ggml_blocks.h"

#include <fmt/format.h>

#include "base/errors.h"
#include "reference/problem/decoder.h"

namespace tilefuzz {

// Reads one block's parts, and writes its fields in turn.
class BlockWriter {
 public:
  BlockWriter(const GgmlType& type, Role operand, const Problem& problem, const HeldBytes& held)
      : type_(type),
        codes_(operand, problem, held),
        scales_(DecodingRoles::of(operand).scale, problem, held),
        offsets_(DecodingRoles::of(operand).zero, problem, held),
        super_scales_(DecodingRoles::of(operand).super_scale, problem, held),
        super_zeros_(DecodingRoles::of(operand).super_zero, problem, held) {}

  PackedTensor write_all() {
    const int64_t blocks = codes_.shape.cols / type_.block_k;
    PackedTensor packed = blank_tensor(Type::u8, codes_.shape.matrices, codes_.shape.rows, blocks * type_.block_bytes);
    next_ = packed.bytes.data();
    for (line_ = 0; line_ < codes_.all_lines(); ++line_) {
      for (block_ = 0; block_ < blocks; ++block_) type_.write(*this);
    }
    return packed;
  }

  [[nodiscard]] uint32_t code(int i) const { return codes_.at(line_, block_ * type_.block_k + i); }
  [[nodiscard]] uint32_t scale(int i = 0) const { return scales_.at(line_, first_scale() + i); }
  [[nodiscard]] uint32_t offset(int i = 0) const { return offsets_.at(line_, first_scale() + i); }
  [[nodiscard]] uint32_t super_scale() const { return super_scales_.at(line_, block_); }
  [[nodiscard]] uint32_t super_zero() const { return super_zeros_.at(line_, block_); }

  // A field of `count` entries of `bits` each, lowest first.
  template <class Entry>
  void put(int count, int bits, const Entry& entry) {
    for (int i = 0; i < count; ++i) store_code(next_, i, bits, entry(i) & ((1U << bits) - 1));
    next_ += count * bits / 8;
  }
  void put_half(uint32_t bits) {
    put(1, 16, [&](int) { return bits; });
  }

  // `bits` of each code, from bit `low` up. Each run of `run` bytes holds that many codes in its lowest bits, and then
  // the next so many above them.
  void put_planes(int low, int bits, int run) {
    const int planes = 8 / bits;
    put(static_cast<int>(type_.block_k), bits, [&](int i) {
      const int byte = i / planes;
      return code(byte / run * run * planes + i % planes * run + byte % run) >> low;
    });
  }

 private:
  [[nodiscard]] int64_t first_scale() const { return block_ * (type_.block_k / type_.scale_k); }

  const GgmlType& type_;
  Codes codes_, scales_, offsets_, super_scales_, super_zeros_;
  int64_t line_ = 0;
  int64_t block_ = 0;
  std::byte* next_ = nullptr;
};

namespace {

template <int kBits, bool kHasOffset>
void write_small(BlockWriter& w) {
  w.put_half(w.scale());
  if (kHasOffset) w.put_half(w.offset());
  if (kBits == 5) w.put(32, 1, [&](int i) { return w.code(i) >> 4; });
  w.put_planes(0, 4, 16);
}

void write_q4_0_from_signed(BlockWriter& w) {
  w.put_half(w.scale());
  w.put(32, 4, [&](int i) { return w.code(i % 2 * 16 + i / 2) ^ 8; });
}

void write_q8_0(BlockWriter& w) {
  w.put_half(w.scale());
  w.put_planes(0, 8, 32);
}

void write_mxfp4(BlockWriter& w) {
  w.put(1, 8, [&](int) { return w.scale(); });
  w.put_planes(0, 4, 16);
}

// ggml subtracts its dmin * min, so dmin is the super-zero's negation. Twelve bytes hold eight scales and eight mins of
// 6 bits: the first four of each whole, and the others split.
template <int kBits>
void write_k_with_offsets(BlockWriter& w) {
  constexpr uint32_t kSign = 0x8000;
  w.put_half(w.super_scale());
  w.put_half(w.super_zero() ^ kSign);
  w.put(4, 8, [&](int i) { return w.scale(i) | w.scale(i + 4) >> 4 << 6; });
  w.put(4, 8, [&](int i) { return w.offset(i) | w.offset(i + 4) >> 4 << 6; });
  w.put(4, 8, [&](int i) { return (w.scale(i + 4) & 15) | w.offset(i + 4) << 4; });
  if (kBits == 5) w.put_planes(4, 1, 32);
  w.put_planes(0, 4, 32);
}

void write_q6_k(BlockWriter& w) {
  w.put_planes(0, 4, 64);
  w.put_planes(4, 2, 32);
  w.put(16, 8, [&](int i) { return w.scale(i); });
  w.put_half(w.super_scale());
}

constexpr auto kTypes = std::to_array<GgmlType>({
    {"q4_0", Type::u4, Zero::midpoint, 32, Type::f16, 32, 18, write_small<4, false>},
    {"q4_0", Type::i4, Zero::none, 32, Type::f16, 32, 18, write_q4_0_from_signed},
    {"q4_1", Type::u4, Zero::offset, 32, Type::f16, 32, 20, write_small<4, true>},
    {"q5_0", Type::u5, Zero::midpoint, 32, Type::f16, 32, 22, write_small<5, false>},
    {"q5_1", Type::u5, Zero::offset, 32, Type::f16, 32, 24, write_small<5, true>},
    {"q8_0", Type::i8, Zero::none, 32, Type::f16, 32, 34, write_q8_0},
    {"q4_K", Type::u4, Zero::offset, 32, Type::u6, 256, 144, write_k_with_offsets<4>},
    {"q5_K", Type::u5, Zero::offset, 32, Type::u6, 256, 176, write_k_with_offsets<5>},
    {"q6_K", Type::u6, Zero::midpoint, 16, Type::i8, 256, 210, write_q6_k},
    {"iq4_nl", Type::iq4_nl, Zero::none, 32, Type::f16, 32, 18, write_small<4, false>},
    {"mxfp4", Type::e2m1, Zero::none, 32, Type::e8m0, 32, 17, write_mxfp4},
});

void require_fit(const GgmlType& type, Role operand, const Problem& problem) {
  const auto along_k = [](int64_t k) { return Granularity{.kind = Granularity::Kind::block, .lines = 1, .k = k}; };
  const Decoding& decoding = decoding_of(problem, operand);
  const bool has_super = type.block_k > type.scale_k;
  const bool fits =
      (operand == kA ? problem.a : problem.b).type == type.codes &&
      (operand == kA ? problem.a_scale : problem.b_scale) == Scale{along_k(type.scale_k), type.scale_type} &&
      decoding.zero == type.zero && !decoding.is_permuted && problem.k % type.block_k == 0 &&
      (has_super ? decoding.super_scale == Scale{along_k(type.block_k), Type::f16}
                 : !decoding.super_scale.granularity.present());
  if (fits) return;
  constexpr std::array kZeros{"no zero", "an integer zero", "an offset", "a zero at the midpoint"};
  throw BadInput(fmt::format("it needs {} codes with {}, {} scales of 1x{}, {}, and k a multiple of {}",
                             format_of(type.codes).name, kZeros[static_cast<size_t>(type.zero)],
                             format_of(type.scale_type).name, type.scale_k,
                             has_super ? "f16 super-scales of 1x256" : "no super-scale", type.block_k));
}

}  // namespace

std::span<const GgmlType> ggml_types() { return kTypes; }

PackedTensor pack_ggml(const GgmlType& type, Role operand, const Problem& problem, const HeldBytes& held) {
  require_fit(type, operand, problem);
  return BlockWriter(type, operand, problem, held).write_all();
}

}  // namespace tilefuzz
