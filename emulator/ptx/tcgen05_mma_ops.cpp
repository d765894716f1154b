// tcgen05.mma, of every dense kind (PTX ISA, 9.7.16.10). The manual draws where D and the scales lie; CUTLASS's
// mma_traits_sm100.hpp states it.
#include <fmt/format.h>

#include <cstring>

#include "emulator/ptx/descriptor.h"
#include "emulator/ptx/instruction_descriptor.h"
#include "emulator/ptx/opcodes.h"
#include "emulator/ptx/reals.h"
#include "emulator/ptx/tcgen05.h"

namespace tilefuzz::emu::ptx {
namespace {

using Kind = MmaForm::Kind;

// How one CTA's rows of D lie in its lanes. With fewer than 128 rows, either N is cut into parts that fill the other
// lanes (the manual's layouts B, E and G), or each 16 rows have a warp's 32 lanes to themselves (F).
struct DataPath {
  DataPath(const InstructionDescriptor& d, const MmaForm& form)
      : rows(d.m / form.ctas),
        is_spread(rows == 64 && form.ctas == 1 && !form.is_weight_stationary),
        parts(is_spread ? 1 : TensorMemory::kLaneCount / rows),
        columns(d.n / parts) {}

  [[nodiscard]] u32 lane(u32 row, u32 part) const { return is_spread ? row / 16 * 32 + row % 16 : row + part * rows; }

  void claim(TensorMemory& memory, u32 address, u32 width, Access access) const {
    const u32 first = TensorMemory::lane_of(address);
    if (first != 0 && (first != 16 || !is_spread))
      illegal(fmt::format("a matrix of this shape cannot start at lane {} of tensor memory", first));
    const u32 run = is_spread ? 16 : TensorMemory::kLaneCount;
    for (u32 lane = first; lane < TensorMemory::kLaneCount; lane += 2 * run) {
      memory.claim({.lane = lane, .lanes = run, .column = TensorMemory::column_of(address), .columns = width}, access);
    }
  }

  u32* cells(TensorMemory& memory, u32 address, u32 row, u32 part) const {
    return memory.at(TensorMemory::lane_of(address) + lane(row, part), TensorMemory::column_of(address));
  }

  u32 rows;
  bool is_spread;
  u32 parts;
  u32 columns;
};

Descriptor::Elements elements_of(const InstructionDescriptor::Operand& operand) {
  const auto bits = static_cast<u32>(format_of(operand.type.format).bits);
  return {.bytes = static_cast<u32>(std::max(operand.type.bits / 8, 1)),
          .is_k_major = operand.is_k_major,
          .padded_bits = operand.type.bits == 8 && bits < 8 ? bits : 0};
}

// Line i has its scales in lane i % 32 of column i / 32, and again in each other 32 lanes that serve its part.
void read_scales(TensorMemory& memory, u32 address, const InstructionDescriptor& d, u32 first_byte, u32 lines,
                 u32 parts, u32 blocks, Factor& factor) {
  address &= ~(3U << 30);  // CUTLASS leaves the scale's byte here too.
  const u32 column = TensorMemory::column_of(address);
  const u32 per_part = lines / parts;
  const u32 part_lanes = TensorMemory::kLaneCount / parts;
  memory.claim({.lane = TensorMemory::lane_of(address),
                .lanes = TensorMemory::kLaneCount,
                .column = column,
                .columns = (per_part + 31) / 32},
               Access::read);
  const std::array<float, 256>& values =
      d.scale_type == Type::e8m0 ? values_of_codes<Type::e8m0>() : values_of_codes<Type::e4m3>();
  factor.add_scales(d.scale_type, static_cast<int>(blocks));
  for (u32 line = 0; line < lines; ++line) {
    const u32 lane = line / per_part * part_lanes + line % per_part % 32;
    const auto bytes_in = [&](u32 copy) {
      return *memory.at(lane + copy, column + line % per_part / 32) >> 8 * first_byte & ~0U >> (32 - 8 * blocks);
    };
    for (u32 copy = 32; copy < part_lanes; copy += 32) {
      if (bytes_in(copy) == bytes_in(0)) continue;
      illegal(fmt::format("lanes {} and {} of tensor memory must hold the same scales, and do not", lane, lane + copy));
    }
    for (u32 block = 0; block < blocks; ++block) {
      factor.scale(static_cast<int>(line), static_cast<int>(block)) = std::abs(values[bytes_in(0) >> 8 * block & 0xff]);
    }
  }
}

MmaForm take_form(Decoder& d) {
  MmaForm form{.kind = static_cast<Kind>(d.require_any({"kind::f16", "kind::tf32", "kind::f8f6f4", "kind::i8",
                                                        "kind::mxf8f6f4", "kind::mxf4", "kind::mxf4nvf4"})),
               .ctas = take_cta_group(d),
               .is_weight_stationary = d.take("ws"),
               .scale_blocks = 0};
  if (form.kind == Kind::i8) d.require_feature(Feature::tcgen05_i8);
  d.take_prefixed("collector::");  // Only a hint: the operand may always be read again.
  if (form.kind < Kind::mxf8f6f4) return form;
  d.require(d.take("block_scale"));
  d.ignore({"block32", form.kind == Kind::mxf8f6f4 ? "scale_vec::1X" : "scale_vec::2X"});
  form.scale_blocks = form.kind == Kind::mxf8f6f4 ? 1 : 2;
  if (form.kind == Kind::mxf4nvf4 && d.take_any({"block16", "scale_vec::4X"}) >= 0) form.scale_blocks = 4;
  return form;
}

class Tcgen05Mma {
 public:
  explicit Tcgen05Mma(Decoder& d)
      : form_(take_form(d)),
        d_(d.address(0, Space::generic)),
        is_a_in_tensor_memory_(d.operand(1).kind == Node::Kind::address),
        a_(is_a_in_tensor_memory_ ? d.address(1, Space::generic) : Address{.base = d.source(1, kB64)}),
        b_(d.source(2, kB64)),
        descriptor_(d.source(3)) {
    size_t next = 4;
    if (form_.scale_blocks > 0) {
      for (Address& scales : scales_) scales = d.address(next++, Space::generic);
    } else if (d.operand(next).kind == Node::Kind::list) {
      disabled_lanes_ = d.sources(next++);
      d.require(disabled_lanes_.size() == size_t{4} * form_.ctas);
    }
    adds_ = d.predicate(d.operand(next++));
    if (next < d.operands() && form_.kind <= Kind::tf32 && !form_.is_weight_stationary) halvings_ = d.immediate(next++);
    d.require(next == d.operands() && halvings_ < 16);
  }

  void operator()(Warp& w, u32 lanes) const {
    for_each_lane(lanes, [&](int lane) { multiply(w, lane); });
  }

 private:
  void multiply(Warp& w, int lane) const {
    const bool asks_for_k96 = form_.kind >= Kind::mxf4 && w.get32(descriptor_, lane) >> 31 != 0;
    if (asks_for_k96 && w.cluster->grid.gpu.has(Feature::tcgen05_k96)) unsupported("tcgen05.mma with a K of 96");
    const InstructionDescriptor d(w.get32(descriptor_, lane), form_);
    const DataPath path(d, form_);
    const std::vector<Cta*> ctas = ctas_of(w, form_.ctas);
    const int k = 8 * static_cast<int>(kLineBytes) / d.a.type.bits;
    TensorCore& core = w.cluster->grid.tensor_core;
    begin_on_tensor_core(w);

    // Each CTA of a pair supplies its own rows of A, and half of B's columns.
    std::array<std::byte, size_t{256} * kLineBytes> bytes;
    const size_t share = size_t{d.n} / ctas.size() * kLineBytes;
    for (size_t i = 0; i < ctas.size(); ++i) {
      Descriptor::of_tcgen05(w.get(b_, lane), w.cluster->grid.gpu)
          .read(w.shared(), ctas[i]->rank, elements_of(d.b), 0, std::span(bytes).subspan(i * share, share));
    }
    core.b.read(d.b.type, static_cast<int>(d.n), k, bytes.data(), d.b.is_negated);

    for (Cta* cta : ctas) {
      read_a(w, lane, *cta, d, path, std::span(bytes).first(size_t{path.rows} * kLineBytes));
      core.a.read(d.a.type, static_cast<int>(path.rows), k, bytes.data(), d.a.is_negated);
      if (form_.scale_blocks > 0) {
        read_scales(cta->tensor_memory, w.get(scales_[0], lane), d, d.a.scale_byte, path.rows, 1, form_.scale_blocks,
                    core.a);
        read_scales(cta->tensor_memory, w.get(scales_[1], lane), d, d.b.scale_byte, d.n, path.parts, form_.scale_blocks,
                    core.b);
      }
      if (cta == ctas[0] || form_.scale_blocks > 0) core.prepare(d.arithmetic);
      accumulate(w, lane, *cta, d, path);
    }
    w.cluster->extra_cost += d.m * d.n * k / 256;
  }

  void read_a(const Warp& w, int lane, Cta& cta, const InstructionDescriptor& d, const DataPath& path,
              std::span<std::byte> bytes) const {
    if (!is_a_in_tensor_memory_) {
      Descriptor::of_tcgen05(w.get(a_, lane), w.cluster->grid.gpu)
          .read(w.shared(), cta.rank, elements_of(d.a), 0, bytes);
      return;
    }
    const auto address = static_cast<u32>(w.get(a_, lane));
    if (!d.a.is_k_major) illegal("an A in tensor memory must be K-major");
    if (TensorMemory::lane_of(address) != TensorMemory::lane_of(w.get(d_, lane)))
      illegal("A and D start at different lanes of tensor memory");
    path.claim(cta.tensor_memory, address, kLineBytes / 4, Access::read);
    for (u32 row = 0; row < path.rows; ++row) {
      std::memcpy(&bytes[size_t{row} * kLineBytes], path.cells(cta.tensor_memory, address, row, 0), kLineBytes);
      for (u32 part = 1; part < path.parts; ++part) {
        if (std::memcmp(&bytes[size_t{row} * kLineBytes], path.cells(cta.tensor_memory, address, row, part),
                        kLineBytes) == 0)
          continue;
        illegal(fmt::format("lanes {} and {} of tensor memory must hold the same row of A, and do not", row,
                            path.lane(row, part)));
      }
    }
    const u32 bits = elements_of(d.a).padded_bits;
    if (bits == 0) return;
    for (std::byte& code : bytes) code = code >> (bits == 4 ? kFp4Shift : 0) & static_cast<std::byte>((1U << bits) - 1);
  }

  void accumulate(const Warp& w, int lane, Cta& cta, const InstructionDescriptor& d, const DataPath& path) const {
    const auto address = static_cast<u32>(w.get(d_, lane));
    const bool adds = (w.test(adds_) >> lane & 1) != 0;
    if (adds && w.cluster->grid.launch.probe != nullptr)
      path.claim(cta.tensor_memory, address, path.columns, Access::read);
    path.claim(cta.tensor_memory, address, path.columns, Access::write);
    cta.tensor_memory.note_product(TensorMemory::column_of(address), path.columns, w.races().tick());
    const Scalar sum_type = d.arithmetic.sum == Arithmetic::Sum::f16 ? kF16 : kF32;
    for (u32 i = 0; i < path.rows * path.parts; ++i) {
      const u32 row = i % path.rows;
      const u32 part = i / path.rows;
      const u32 place = (form_.ctas == 2 ? cta.rank % 2 * TensorMemory::kLaneCount : 0) +
                        TensorMemory::lane_of(address) + path.lane(row, part);
      if (!disabled_lanes_.empty() && (w.get32(disabled_lanes_[place / 32], lane) >> place % 32 & 1) != 0) continue;
      const std::span sums(path.cells(cta.tensor_memory, address, row, part), path.columns);
      if (!adds) std::ranges::fill(sums, 0);
      for (size_t j = 0; halvings_ > 0 && j < sums.size(); ++j)
        sums[j] = bits_of(sum_type, real_of(sum_type, sums[j]) / (1 << halvings_));
      w.cluster->grid.tensor_core.accumulate(static_cast<int>(row), static_cast<int>(part * path.columns), sums);
    }
  }

  MmaForm form_;
  Address d_;
  bool is_a_in_tensor_memory_;
  Address a_;
  Value b_;
  Value descriptor_;
  std::array<Address, 2> scales_;
  std::vector<Value> disabled_lanes_;
  Predicate adds_;
  u64 halvings_ = 0;  // Of the old D.
};

}  // namespace

void add_tcgen05_mma_ops(Opcodes& table) {
  table["tcgen05.mma"] = [](Decoder& d) { return Tcgen05Mma(d); };
}

}  // namespace tilefuzz::emu::ptx
