#include "reference/problem/problem.h"

namespace tilefuzz {

int64_t Problem::b_matrices() const {
  if (experts.count > 0) return experts.count;
  if (groups.empty()) return batch;
  return grouping == Grouping::along_k ? 1 : std::ssize(groups);
}

int64_t Problem::bias_size() const {
  switch (bias) {
    case Bias::none: return 0;
    case Bias::row: return m;
    case Bias::col: return n;
    case Bias::expert: break;
  }
  return b_matrices() * n;
}

bool Problem::has_fused_stages() const {
  return activation != Activation{} || experts.is_weighted || experts.is_summed || out_scale.granularity.present();
}

bool Problem::is_plain() const {
  const auto is_plain_operand = [](const Storage& storage, const Scale& scale, const Decoding& decoding) {
    return !is_code_type(storage.type) && !is_code_type(scale.type) &&
           scale.granularity.kind != Granularity::Kind::matrix && decoding.zero == Zero::none &&
           !decoding.super_scale.granularity.present() && !decoding.is_permuted;
  };
  return is_plain_operand(a, a_scale, a_decoding) && is_plain_operand(b, b_scale, b_decoding) && !a_quantised.type &&
         experts.count == 0 && grouping == Grouping::along_m && bias != Bias::expert && !has_fused_stages() &&
         special_values == SpecialValues::none;
}

double Footprint::span_bytes() const {
  return static_cast<double>(lines) * static_cast<double>(length + storage->pad) * format_of(storage->type).bits / 8;
}

std::array<Footprint, 4> footprints_of(const Problem& p) {
  const auto footprint = [](const Storage& storage, int64_t matrices, int64_t rows, int64_t cols) {
    if (storage.layout == Layout::col) std::swap(rows, cols);
    return Footprint{.storage = &storage, .lines = matrices * rows, .length = cols};
  };
  return {footprint(p.a, p.a_matrices(), p.a_rows(), p.k), footprint(p.b, p.b_matrices(), p.k, p.n),
          footprint(p.c, p.c_mode == CMode::separate ? p.d_matrices() : 0, p.m, p.n),
          footprint(p.d, p.d_matrices(), p.d_rows(), p.d_cols())};
}

}  // namespace tilefuzz
