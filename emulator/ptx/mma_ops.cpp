// A warp's matrix products: mma.sync and wmma.mma (PTX ISA, 9.7.14).
#include "emulator/ptx/fragments.h"
#include "emulator/ptx/opcodes.h"
#include "emulator/ptx/reals.h"

namespace tilefuzz::emu::ptx {
namespace {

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
    d.require((third ? d.type() : second) == sum_type_ && sum_type_.bits <= 32 && a_type_.bits == b_type_.bits);
    const bool is_fp8 = a_type_.is_real() && a_type_.bits == 8;
    d.require(a_type_.bits <= 32 && (!a_type_.is_real() || format_of(a_type_.format).bits >= 8));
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
    const bool is_split =
        words_per_line_ == 8 && (!d.gpu.has(Feature::mma_32_bytes) || is_fp8 || (is_wmma && a_type_.bits == 32));
    arithmetic_ = {.sum = sum_of(sum_type_),
                   .grid_bits = d.gpu.mma_alignment_bits,
                   .passes = is_split ? 2 : 1,
                   .saturates = d.take("satfinite")};
    widens_fp8_ = is_fp8 && !d.gpu.has(Feature::mma_sums_fp8);
    if (is_fp8 && !widens_fp8_) arithmetic_.grid_bits = arithmetic_.result_bits = 13;
  }

  void operator()(Warp& w, u32 lanes) const {
    const auto [m, n, k] = shape_;
    w.require_whole(lanes);
    TensorCore& core = w.cluster->grid.tensor_core;
    read(w, a_, a_type_, m, core.a);
    read(w, b_, b_type_, n, core.b);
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

  void read(const Warp& w, std::span<const Value> registers, Scalar type, int lines, Factor& factor) const {
    std::array<u32, kMostWords> buffer;
    const std::span words = std::span(buffer).first(static_cast<size_t>(lines) * words_per_line_);
    gather_operand(w, registers, lines, words);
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
  int words_per_line_;
  Arithmetic arithmetic_;
  // From sm_90 on, ptxas converts fp8 to f16, multiplies from a sum of zero, and adds C last, rounding to nearest.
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
