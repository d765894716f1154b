// Asynchronous copies: cp.async, and TMA's of bytes and of boxes (PTX ISA, 9.7.9.25).
#include <cstring>

#include "emulator/ptx/atomics.h"
#include "emulator/ptx/opcodes.h"
#include "emulator/ptx/reals.h"
#include "emulator/ptx/tensor_map.h"

namespace tilefuzz::emu::ptx {
namespace {

using Mode = SharedRaces::Mode;

// What is not read is filled with zeros. The operand after the size is the bytes to read, or whether to read none.
Execute decode_copy(Decoder& d) {
  const size_t operands = d.operands() - (d.take("L2::cache_hint") ? 1 : 0);
  d.ignore_cache_hints();
  const Address to = d.address(0, d.space());
  const Address from = d.address(1, d.space());
  const u64 size = d.immediate(2);
  d.require(size == 4 || size == 8 || size == 16);
  const bool may_ignore = operands > 3 && d.is_predicate(d.operand(3));
  const Predicate ignores = may_ignore ? d.predicate(d.operand(3)) : Predicate{.flip = 0};
  return [=, wanted = d.source(operands > 3 && !may_ignore ? 3 : 2)](Warp& w, u32 lanes) {
    w.begin_access(Mode::queued, w.copier.in(w.races()));
    const SharedMemory::Accesses shared(w.shared(), Access::write);
    for_each_lane(lanes, [&](int lane) {
      const u32 count = (w.test(ignores) >> lane & 1) != 0 ? 0 : w.get32(wanted, lane);
      if (count > size) illegal("cp.async is to read more bytes than it writes");
      std::array<std::byte, 16> bytes{};
      check_alignment(w.get(to, lane) | (count > 0 ? w.get(from, lane) % size : 0), size, lane);
      if (count > 0) copy_few({w.load(from.space, w.get(from, lane), count, lane), count}, bytes.data());
      shared.write(w.shared_address(to, lane), std::span(bytes).first(size), lane);
    });
  };
}

// One lane's bulk copy, as runs of bytes.
struct Transfer {
  TensorMap map{};  // With no swizzle, for a copy of plain bytes.
  std::vector<TensorMap::Run> runs;
};

// The side of a bulk copy that is not the shared memory that it fills or empties: [address] or [map, {corner}].
class FarSide {
 public:
  FarSide(Decoder& d, size_t index, Space space, bool is_tensor)
      : address_(d.address(index, is_tensor ? Space::generic : space)) {
    if (!is_tensor) {
      size_ = d.source(2);
      return;
    }
    d.take("tile");
    const size_t rank = 1 + d.require_any({"1d", "2d", "3d", "4d", "5d"});
    d.require(d.operand(index).items.size() == 2);
    const Node& corner = d.operand(index).items[1];
    for (const Node& node : corner.kind == Node::Kind::list ? std::span(corner.items) : std::span(&corner, 1))
      corner_.push_back(d.source(node));
    d.require(corner_.size() == rank);
  }

  [[nodiscard]] Space space() const { return corner_.empty() ? address_.space : Space::global; }

  [[nodiscard]] bool starts_before_tensor(const Warp& w, int lane) const {
    return std::ranges::any_of(corner_, [&](const Value& x) { return static_cast<i32>(w.get32(x, lane)) < 0; });
  }

  Transfer plan(Warp& w, u32 shared, int lane) const {
    Transfer t;
    const u64 address = w.get(address_, lane);
    check_alignment(shared, corner_.empty() ? 16 : 128, lane);
    check_alignment(address, corner_.empty() ? 16 : 64, lane);
    if (corner_.empty()) {
      const u32 size = w.get32(size_, lane);
      if (size % 16 != 0 || size > 1 << 18) illegal("a bulk copy has a size of " + std::to_string(size));
      for (u32 at = 0; at < size; at += 16)
        t.runs.push_back({.offset = at, .bytes = 16, .inside = 16, .address = address + at});
      return t;
    }
    w.begin_global_access({}, w.wave);
    t.map = TensorMap::read(w.cluster->grid.global.read(address, sizeof(TensorMap), lane));
    if (t.map.last_dimension + 1U != corner_.size()) illegal("the tensor map has another rank than the instruction");
    std::array<i32, 5> corner{};
    for (size_t i = 0; i < corner_.size(); ++i) corner[i] = static_cast<i32>(w.get32(corner_[i], lane));
    t.runs = t.map.runs(corner);
    w.cluster->extra_cost += std::ssize(t.runs) / 16;
    return t;
  }

 private:
  Address address_;
  Value size_;
  std::vector<Value> corner_;
};

// A map of tf32 rounds what it loads.
void round_to_tf32(std::span<std::byte> bytes) {
  for (size_t at = 0; at < bytes.size(); at += 4) {
    float x = 0;
    std::memcpy(&x, &bytes[at], 4);
    const auto bits = static_cast<u32>(bits_of({.kind = Scalar::Kind::real, .format = Type::tf32}, x));
    std::memcpy(&bytes[at], &bits, 4);
  }
}

void land(Warp& w, const Transfer& t, Space source, u32 destination, u32 barrier_address, int lane) {
  Mbarrier& barrier = w.mbarrier(barrier_address, lane);
  w.begin_access(Mode::plain, barrier.agent);
  w.races().write_through_proxy();
  i64 landed = 0;
  const SharedMemory::Accesses shared(w.shared(), Access::write);
  for (const TensorMap::Run& run : t.runs) {
    std::array<std::byte, 16> bytes{};
    if (run.inside > 0) copy_few({w.load(source, run.address, run.inside, lane), run.inside}, bytes.data());
    if (t.map.element == TensorMap::Element::tf32 || t.map.element == TensorMap::Element::tf32_ftz)
      round_to_tf32(bytes);
    // Whatever the element, a B200's NaN repeats 0x7ff7.
    for (u32 at = run.inside; t.map.fills_nan != 0 && at < run.bytes; ++at)
      bytes[at] = at % 2 == 0 ? std::byte{0xf7} : std::byte{0x7f};
    shared.write(t.map.swizzled(destination + run.offset), std::span(bytes).first(run.bytes), lane);
    landed += run.bytes;
  }
  w.cluster->mbarriers.send({.barrier = &barrier, .bytes = landed, .clock = w.release(barrier.agent)});
}

Execute decode_bulk_load(Decoder& d, Space to_space, const FarSide& from, size_t barrier_index) {
  d.require(d.take("mbarrier::complete_tx::bytes"));
  const bool in_pairs = d.take_any({"cta_group::1", "cta_group::2"}) == 1;
  const bool is_multicast = d.take("multicast::cluster");
  const Value mask = is_multicast ? d.source(barrier_index + 1) : Value{};
  return [=, to = d.address(0, to_space), signalled = d.address(barrier_index, in_pairs ? Space::cluster : to_space)](
             Warp& w, u32 lanes) {
    for_each_lane(lanes, [&](int lane) {
      const u32 destination = w.shared_address(to, lane);
      const u32 barrier = w.shared_address(signalled, lane);
      const Transfer transfer = from.plan(w, destination, lane);
      if (!is_multicast && (rank_of(destination) ^ rank_of(barrier)) > (in_pairs ? 1U : 0U)) {
        illegal("a bulk copy signals an mbarrier that is not where its data goes");
      }
      for_each_lane(is_multicast ? w.get32(mask, lane) & 0xffff : u64{1} << rank_of(destination) % 64, [&](u32 rank) {
        // In a pair, the mbarrier's address says whether the even CTAs are signalled or the odd.
        const u32 signalled_rank = in_pairs ? (rank & ~1U) | (rank_of(barrier) & 1) : rank;
        land(w, transfer, from.space(), in_rank(rank, destination), in_rank(signalled_rank, barrier), lane);
      });
    });
  };
}

Scalar scalar_of(TensorMap::Element element) {
  constexpr std::array kNames{"u8", "u16", "u32", "s32", "u64", "s64", "f16", "f32", "f32", "f64", "bf16"};
  const std::optional<Scalar> type =
      static_cast<size_t>(element) < kNames.size() ? Scalar::named(kNames[static_cast<size_t>(element)]) : std::nullopt;
  if (!type) unsupported("reductions of such elements");
  return *type;
}

Execute decode_bulk_store(Decoder& d, const FarSide& to, bool reduces) {
  d.require(d.take("bulk_group"));
  const Reduction reduction = reduces ? take_reduction(d) : Reduction::exchange;
  const std::optional<Scalar> named_type = d.take_type();
  return [=, from = d.address(1, Space::shared)](Warp& w, u32 lanes) {
    for_each_lane(lanes, [&](int lane) {
      const u32 source = w.shared_address(from, lane);
      // A store that runs past the far edge is clipped.
      if (to.starts_before_tensor(w, lane)) illegal("a TMA store starts at a negative coordinate");
      const Transfer t = to.plan(w, source, lane);
      w.begin_access(Mode::plain, w.bulk_copier.in(w.races()));
      w.races().read_through_proxy();
      w.begin_global_access({.is_atomic = reduces, .modifies = reduces}, w.bulk_copier.in(w.races()));
      const Scalar type = !reduces ? kB32 : named_type ? *named_type : scalar_of(t.map.element);
      for (const TensorMap::Run& run : t.runs) {
        if (run.inside == 0) continue;
        const std::byte* bytes = w.shared().read(t.map.swizzled(source + run.offset), run.inside, lane);
        if (!reduces) w.store(Space::global, run.address, {bytes, run.inside}, lane);
        for (u32 at = 0; reduces && at < run.inside; at += type.width() / 8) {
          u64 operand = 0;
          std::memcpy(&operand, bytes + at, type.width() / 8);
          reduce_at(w, Space::global, run.address + at, lane, reduction, type, operand);
        }
      }
    });
  };
}

Execute decode_bulk(Decoder& d, bool reduces) {
  d.require_feature(Feature::tma);
  d.ignore_cache_hints();
  const bool is_tensor = d.take("tensor");
  const Space to = d.space();
  const Space from = d.space();
  if (to == Space::global) return decode_bulk_store(d, FarSide(d, 0, to, is_tensor), reduces);
  d.require(!reduces);
  return decode_bulk_load(d, to, FarSide(d, 1, from, is_tensor), is_tensor ? 2 : 3);
}

void add_group_ops(Opcodes& table, const std::string& prefix, CommittedGroups Warp::Waits::* groups,
                   Engine Warp::* engine) {
  table[prefix + ".commit_group"] = [=](Decoder&) {
    return [=](Warp& w, u32 lanes) { (w.waits.*groups).commit(lanes, w.races().tick()); };
  };
  table[prefix + ".wait_group"] = [=](Decoder& d) {
    d.take("read");
    return
        [=, left = d.immediate(0)](Warp& w, u32 lanes) { w.wait_for(w.*engine, (w.waits.*groups).wait(lanes, left)); };
  };
}

}  // namespace

void add_copy_ops(Opcodes& table) {
  table["cp.async"] = decode_copy;
  table["cp.async.bulk"] = [](Decoder& d) { return decode_bulk(d, false); };
  table["cp.reduce.async.bulk"] = [](Decoder& d) { return decode_bulk(d, true); };
  add_group_ops(table, "cp.async", &Warp::Waits::copies, &Warp::copier);
  add_group_ops(table, "cp.async.bulk", &Warp::Waits::bulk_copies, &Warp::bulk_copier);
  table["cp.async.wait_all"] = [](Decoder&) {
    return [](Warp& w, u32 lanes) {
      w.waits.copies.wait(lanes, 0);
      w.wait_for(w.copier, w.races().tick());
    };
  };
}

}  // namespace tilefuzz::emu::ptx
