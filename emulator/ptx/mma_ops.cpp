// A warp's matrix products: mma.sync and wmma.mma (PTX ISA, 9.7.14).
#include <fmt/format.h>
#include "emulator/ptx/fragments.h"
#include "emulator/ptx/opcodes.h"
#include "emulator/ptx/reals.h"

namespace tilefuzz::emu::ptx {
namespace {

// The narrow floats of sm_120a. In the f8f6f4 kinds each element has a byte, and the mxf4 kinds pack them.
enum class MmaKind : i8 { plain = -1, f8f6f4, mxf8f6f4, mxf4, mxf4nvf4 };

// One operand's block scales (PTX ISA, "Block Scaling" for mma.sync). Each four lanes hold those of a column of B, or
// of rows i and i + 8 of A. Two selectors say which of the lanes, and from which byte.
class Scales {
 public:
  Scales(Decoder& d, size_t index) : bytes_(d.source(index)) {
    d.require(d.items(index + 1).size() == 2);
    first_byte_ = d.source(d.items(index + 1)[0], {.bits = 16});
    thread_ = d.source(d.items(index + 1)[1], {.bits = 16});
  }

  void read(const Warp& w, Type type, int lines, int blocks, Factor& factor) const {
    const int holders = lines / 8;
    const int first_byte = static_cast<u16>(w.uniform(first_byte_, kAllLanes));
    const int thread = static_cast<u16>(w.uniform(thread_, kAllLanes));
    if (first_byte % blocks != 0 || first_byte > 3 || thread * holders > 3) {
      illegal(fmt::format("scales cannot be selected by byte {} and thread {}", first_byte, thread));
    }
    const std::array<float, 256>& values =
        type == Type::e8m0 ? values_of_codes<Type::e8m0>() : values_of_codes<Type::e4m3>();
    factor.add_scales(type, blocks);
    for (int line = 0; line < lines; ++line) {
      const u32 word = w.get32(bytes_, line % 8 * 4 + thread * holders + line / 8);
      for (int block = 0; block < blocks; ++block)
        factor.scale(line, block) = std::abs(values[word >> 8 * (first_byte + block) & 0xff]);
    }
  }

 private:
  Value bytes_;
  Value first_byte_;
  Value thread_;
};

class Mma {
 public:
  Mma(Decoder& d, bool is_wmma) : shape_(d.shape()), sum_type_(d.type()) {
    const auto [m, n, k] = shape_;
    d.converge();
    if (is_wmma) d.ignore({"row", "col"});  // Only loads heed them.
    d.require(is_wmma || (d.take("row") && d.take("col")));
    // wmma leaves f16 operands unnamed.
    const Scalar second = d.type();
    const std::optional<Scalar> third = d.take_type();
    a_type_ = third ? second : kF16;
    b_type_ = third.value_or(kF16);
    take_kind(d);
    d.require((third ? d.type() : second) == sum_type_ && sum_type_.bits <= 32 && a_type_.bits == b_type_.bits);
    const bool is_fp8 = a_type_.is_real() && a_type_.bits == 8;
    d.require(a_type_.bits <= 32 &&
              (!a_type_.is_real() || format_of(a_type_.format).bits >= 8 || kind_ != MmaKind::plain));
    if (is_fp8) d.require_hardware(d.gpu.fp8 != Fp8::none);

    d_ = d.destinations(0);
    a_ = d.sources(1);
    b_ = d.sources(2);
    c_ = d.sources(3, sum_type_);
    words_per_line_ = k * a_type_.bits / 32;
    d.require(m % 8 == 0 && n % 8 == 0 && m * n <= kMostWords && k <= kLongestK &&
              (words_per_line_ == 4 || words_per_line_ == 8));
    d.require(std::ssize(a_) * kLanes >= m * words_per_line_ && std::ssize(b_) * kLanes >= n * words_per_line_);
    d.require(std::ssize(d_) * kLanes * 32 == m * n * sum_type_.bits && c_.size() == d_.size());

    // Ampere's tensor cores take 16 bytes of K at a time, and wmma on tf32 is built of such instructions everywhere.
    const bool has_coarse_fp8 = is_fp8 && !d.gpu.has(Feature::mma_narrow_floats);
    const bool is_split = words_per_line_ == 8 &&
                          (!d.gpu.has(Feature::mma_32_bytes) || has_coarse_fp8 || (is_wmma && a_type_.bits == 32));
    arithmetic_ = {.sum = sum_of(sum_type_),
                   .grid_bits = kind_ >= MmaKind::mxf4 ? 35 : d.gpu.mma_alignment_bits,
                   .passes = is_split ? 2 : 1,
                   .saturates = d.take("satfinite")};
    widens_fp8_ = is_fp8 && !d.gpu.has(Feature::mma_sums_fp8);
    if (has_coarse_fp8 && !widens_fp8_) arithmetic_.grid_bits = arithmetic_.result_bits = 13;
  }

  void operator()(Warp& w, u32 lanes) const {
    const auto [m, n, k] = shape_;
    w.require_whole(lanes);
    TensorCore& core = w.cluster->grid.tensor_core;
    read(w, a_, a_type_, m, core.a);
    read(w, b_, b_type_, n, core.b);
    if (!scales_.empty()) {
      scales_[0].read(w, scale_type_, m, scale_blocks_, core.a);
      scales_[1].read(w, scale_type_, n, scale_blocks_, core.b);
    }
    core.prepare(arithmetic_);

    std::array<u32, kMostWords> c;
    std::array<u32, kMostWords> product;
    const size_t count = static_cast<size_t>(m) * n;
    gather_sums(w, c_, m, std::span(c).first(count));
    const std::span sums = std::span(widens_fp8_ ? product : c).first(count);
    if (widens_fp8_) std::ranges::fill(sums, 0);
    for (int row = 0; row < m; ++row) core.accumulate(row, 0, sums.subspan(static_cast<size_t>(row) * n, n));
    for (size_t i = 0; widens_fp8_ && i < count; ++i) {
      sums[i] = sum_type_ == kF32 ? to_bits(canonical(from_bits<float>(sums[i]) + from_bits<float>(c[i])))
                                  : bits_of(kF16, real_of(kF16, sums[i]) + real_of(kF16, c[i]));
    }
    scatter_sums(w, d_, m, sums);
    w.cluster->extra_cost += m * n * k / 256;
  }

 private:
  static constexpr int kMostWords = 256;

  void take_kind(Decoder& d) {
    kind_ = static_cast<MmaKind>(d.take_any({"kind::f8f6f4", "kind::mxf8f6f4", "kind::mxf4", "kind::mxf4nvf4"}));
    if (kind_ == MmaKind::plain) return;
    // Before sm_120a, the plain kind takes only fp8.
    const bool is_fp8 = format_of(a_type_.format).bits == 8 && format_of(b_type_.format).bits == 8;
    if (kind_ != MmaKind::f8f6f4 || !is_fp8) d.require_feature(Feature::mma_narrow_floats);
    if (kind_ < MmaKind::mxf4) a_type_.bits = b_type_.bits = 8;
    if (kind_ == MmaKind::f8f6f4) return;

    d.require(d.take("block_scale") && d.operands() == 8);
    const int vector = d.take_any({"scale_vec::1X", "scale_vec::2X", "scale_vec::4X"});
    scale_blocks_ = vector >= 0 ? 1 << vector : kind_ == MmaKind::mxf8f6f4 ? 1 : 2;
    d.require((scale_blocks_ == 1) == (kind_ == MmaKind::mxf8f6f4) && shape_[2] == (scale_blocks_ == 1 ? 32 : 64));
    scale_type_ = d.require_any({"ue8m0", "ue4m3"}) == 0 ? Type::e8m0 : Type::e4m3;
    scales_ = {Scales(d, 4), Scales(d, 6)};
  }

  void read(const Warp& w, std::span<const Value> registers, Scalar type, int lines, Factor& factor) const {
    std::array<u32, kMostWords> buffer;
    const std::span words = std::span(buffer).first(static_cast<size_t>(lines) * words_per_line_);
    gather_operand(w, registers, lines, words);
    if (const int bits = format_of(type.format).bits; type.is_real() && bits < type.bits && type.bits == 8) {
      // An e2m1 lies in bits 2 to 5 of its byte, and an fp6 in the low six.
      for (u32& word : words) word = bits == 4 ? word >> 2 & 0x0f0f0f0f : word & 0x3f3f3f3f;
    }
    if (!widens_fp8_) {
      factor.read(type, lines, shape_[2], bytes_of(words));
      return;
    }
    // The low halves of the registers go through the first instruction, and the high halves through the second.
    const std::array<float, 256>& table =
        type.format == Type::e4m3 ? values_of_codes<Type::e4m3>() : values_of_codes<Type::e5m2>();
    std::array<f16, 4 * kMostWords> halves;
    for (size_t i = 0; i < words.size(); ++i) {
      f16* line = &halves[i / words_per_line_ * shape_[2]];
      for (size_t byte = 0; byte < 4; ++byte) {
        line[byte / 2 * shape_[2] / 2 + i % words_per_line_ * 2 + byte % 2] =
            static_cast<f16>(table[words[i] >> 8 * byte & 0xff]);
      }
    }
    factor.read(kF16, lines, shape_[2], std::as_bytes(std::span(halves)).data());
  }

  std::array<int, 3> shape_;
  Scalar sum_type_;
  Scalar a_type_;
  Scalar b_type_;
  MmaKind kind_ = MmaKind::plain;
  Type scale_type_ = Type::e8m0;
  int scale_blocks_ = 0;
  std::vector<Scales> scales_;  // A's and B's.
  int words_per_line_;
  Arithmetic arithmetic_;
  // On sm_90 and sm_100, ptxas converts fp8 to f16, multiplies from a sum of zero, and adds C last, rounding to
  // nearest.
  bool widens_fp8_;
  std::vector<Value> d_;
  std::vector<Value> a_;
  std::vector<Value> b_;
  std::vector<Value> c_;
};

}  // namespace

void add_mma_ops(Opcodes& table) {
  table["mma.sync"] = [](Decoder& d) { return Mma(d, false); };
  table["wmma.mma"] = [](Decoder& d) { return Mma(d, true); };
}

}  // namespace tilefuzz::emu::ptx
