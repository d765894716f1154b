// tcgen05's alloc, ld, st, cp and commit (PTX ISA, 9.7.16). The manual draws the layouts; CUTLASS's
// copy_traits_sm100.hpp states them.
#include <fmt/format.h>

#include <cstring>

#include "emulator/ptx/descriptor.h"
#include "emulator/ptx/opcodes.h"
#include "emulator/ptx/tcgen05.h"

namespace tilefuzz::emu::ptx {
namespace {

void report_hazard(const Warp& w, const std::string& what) {
  w.reports().add_hazard(Check::allocation, "tensor memory", Reports::kNoInstruction, [&](Report& report) {
    report.what = what;
    report.why = "The PTX ISA forbids this, though a B200 has been seen to run it.";
  });
}

// A warp that allocates for a pair has to know that the other CTA has started (PTX ISA, "tcgen05.alloc"). Any signal
// from there tells it so, and a flag in global memory is taken to be one.
void require_started(const Warp& w, const Cta& cta) {
  const auto is_heard = [&](const Warp* other) {
    return w.races().has_heard(w.wave, other->wave, w.cluster->start_time);
  };
  if (w.cluster->has_heard_global || std::ranges::any_of(cta.warps, is_heard)) return;
  report_hazard(w, fmt::format("the warp allocates tensor memory together with CTA {}, which may not have started: no "
                               "cluster barrier comes first",
                               cta.rank));
}

Execute decode_allocate(Decoder& d) {
  const u32 group = take_cta_group(d);
  d.converge();
  d.type();
  return [group, to = d.address(0, d.space()), columns = d.source(1)](Warp& w, u32 lanes) {
    w.require_whole(lanes);
    for (const Cta* cta : ctas_of(w, group)) {
      if (cta != w.cta) require_started(w, *cta);
    }
    TensorMemory& memory = w.cta->tensor_memory;
    const u32 count = w.uniform(columns, lanes);
    if (const std::string rule = memory.find_broken_rule(count); !rule.empty()) report_hazard(w, rule);
    const std::optional<u32> first = memory.allocate(count);
    if (!first) {
      w.paths.hold(lanes);
      return;
    }
    w.cta->freed = {};
    w.begin_access();
    w.shared().write(w.shared_address(to, 0), std::as_bytes(std::span(&*first, 1)), -1);
  };
}

Execute decode_free(Decoder& d) {
  take_cta_group(d);
  d.converge();
  d.type();
  return [address = d.source(0), columns = d.source(1)](Warp& w, u32 lanes) {
    w.require_whole(lanes);
    const u32 first = w.uniform(address, lanes);
    // A second free faults only if it comes after the first.
    const Cta::Freed last = w.cta->freed;
    if (last.wave >= 0 && last.address == first && !w.races().has_heard(w.wave, last.wave, last.time)) {
      report_hazard(w, "two warps free the same columns of tensor memory at once");
      return;
    }
    w.begin_access();
    w.cta->tensor_memory.free(first, w.uniform(columns, lanes));
    w.cta->freed = {.wave = w.wave, .address = first, .time = w.races().tick()};
    w.cluster->has_progressed = true;
  };
}

Execute decode_relinquish(Decoder& d) {
  take_cta_group(d);
  d.converge();
  return [](Warp& w, u32) { w.cta->tensor_memory.relinquish(); };
}

// Which cell of tensor memory is in which register of which thread, for ld and st.
class CellMap {
 public:
  CellMap(Decoder& d, size_t address_index, size_t registers) : address_(d.address(address_index, Space::generic)) {
    d.require_feature(Feature::tcgen05);
    d.converge();
    shape_ = static_cast<Shape>(d.require_any({"32x32b", "16x32bx2", "16x64b", "16x128b", "16x256b"}));
    const u32 repeats = d.repeat_count();
    cells_per_register_ = d.take_any({"pack::16b", "unpack::16b"}) < 0 ? 1 : 2;
    if (shape_ == Shape::halves) second_half_ = d.immediate(address_index + 1);
    const u32 widening = std::max(static_cast<u32>(shape_), 1U) - 1;
    columns_ = (repeats << widening) * cells_per_register_;
    d.require(d.take("b32") && registers == repeats << (std::max(widening, 1U) - 1));
  }

  [[nodiscard]] bool is_packed() const { return cells_per_register_ == 2; }

  // Calls visit(register, thread, cell).
  template <class Visit>
  void for_each_cell(Warp& w, u32 lanes, Access access, size_t registers, const Visit& visit) const {
    w.require_whole(lanes);
    const u32 address = w.uniform(address_.base, lanes) + address_.offset;
    // The manual has the address name the warp's own quarter. CUTLASS and DeepGEMM count on those bits being ignored.
    const u32 own = w.number % kWarpgroupWarps * kLanes;
    const u32 lane = TensorMemory::lane_of(address);
    TensorMemory::Block block{.lane = lane < kWarpgroupWarps * kLanes ? own + lane % kLanes : lane,
                              .lanes = shape_ == Shape::whole ? 32U : 16U,
                              .column = TensorMemory::column_of(address),
                              .columns = columns_};
    if (block.lane + block.lanes > own + kLanes || block.lane % 16 != 0) {
      throw Stop(Stop::Reason::out_of_bounds,
                 fmt::format("warp {} reaches for lanes {} to {} of tensor memory, and has only {} to {}", w.number,
                             block.lane, block.lane + block.lanes - 1, own, own + kLanes - 1));
    }
    TensorMemory& memory = w.cta->tensor_memory;
    memory.claim(block, access);
    if (access == Access::read && memory.last_product(block) > w.waits.tensor_fence_time) {
      w.report_missing_fence(
          "tensor memory",
          "the warp loads the result of a tcgen05.mma with no tcgen05.fence::after_thread_sync between them",
          "The PTX ISA asks for one after the wait, though CUTLASS and Triton leave it out.");
    }
    u32* corner = memory.at(block.lane, block.column);
    block.column += second_half_;
    if (shape_ == Shape::halves) memory.claim(block, access);
    for (u32 r = 0; r < registers; ++r) {
      for (u32 t = 0; t < kLanes; ++t) visit(r, static_cast<int>(t), corner + offset_of(t, r));
    }
  }

 private:
  enum class Shape : u8 { whole, halves, bits_64, bits_128, bits_256 };

  [[nodiscard]] u32 offset_of(u32 t, u32 r) const {
    const auto at = [&](u32 lane, u32 column) { return lane * TensorMemory::kColumns + column * cells_per_register_; };
    switch (shape_) {
      case Shape::whole: return at(t, r);
      case Shape::halves: return at(t % 16, r) + t / 16 * second_half_;
      case Shape::bits_64: return at(t / 4 + 8 * (t % 2), 2 * r + t / 2 % 2);
      case Shape::bits_128: return at(t / 4 + 8 * (r % 2), 4 * (r / 2) + t % 4);
      case Shape::bits_256: break;
    }
    return at(t / 4 + 8 * (r / 2 % 2), 8 * (r / 4) + 2 * (t % 4) + r % 2);
  }

  Address address_;
  Shape shape_;
  u32 cells_per_register_;
  u32 second_half_ = 0;
  u32 columns_;
};

Execute decode_tensor_memory_load(Decoder& d) {
  const Results to = d.results(0);
  return [to, access = CellMap(d, 1, to.values.size())](Warp& w, u32 lanes) {
    w.begin_access(SharedRaces::Mode::plain, w.tensor_loader.in(w.races()));
    access.for_each_cell(w, lanes, Access::read, to.values.size(), [&](u32 r, int thread, const u32* cell) {
      w.set(to.values[r], thread, access.is_packed() ? (cell[0] & 0xffff) | cell[1] << 16 : cell[0]);
    });
    to.mark(w, w.races().tick());
  };
}

Execute decode_tensor_memory_store(Decoder& d) {
  const std::vector<Value> from = d.sources(d.operands() - 1);
  return [from, access = CellMap(d, 0, from.size())](Warp& w, u32 lanes) {
    // Two warps' stores are no race: Triton has them overlap, with the same scales or in cells that nothing reads.
    w.begin_access(SharedRaces::Mode::atomic, w.tensor_storer.in(w.races()));
    access.for_each_cell(w, lanes, Access::write, from.size(), [&](u32 r, int thread, u32* cell) {
      const u32 bits = w.get32(from[r], thread);
      cell[0] = access.is_packed() ? bits & 0xffff : bits;
      if (access.is_packed()) cell[1] = bits >> 16;
    });
  };
}

Execute decode_wait(Decoder& d, Engine Warp::* engine) {
  d.converge();
  return [engine](Warp& w, u32) { w.wait_for(w.*engine, w.races().tick()); };
}

// Each CTA of a pair copies from its own shared memory.
Execute decode_tensor_memory_copy(Decoder& d) {
  const u32 group = take_cta_group(d);
  const int shape = d.require_any({"128x256b", "4x256b", "128x128b", "64x128b", "32x128b"});
  const u32 rows = std::array{128, 4, 128, 64, 32}[shape];
  const u32 line_bytes = shape <= 1 ? 32 : 16;
  const u32 lane_step = rows == 4 ? 32 : 1;  // Each quarter gets one of four rows.
  const int multicast = d.take_any({"warpx2::01_23", "warpx2::02_13", "warpx4"});
  d.require((multicast < 0 ? 128U : multicast == 2 ? 32U : 64U) == rows * lane_step);
  const u32 padded_bits = d.take("b8x16") ? 4 + 2 * d.require_any({"b4x16_p64", "b6x16_p32"}) : 0;
  return [=, to = d.address(0, Space::generic), from = d.source(1, kB64)](Warp& w, u32 lanes) {
    for_each_lane(lanes, [&](int lane) {
      const auto address = static_cast<u32>(w.get(to, lane));
      const u32 column = TensorMemory::column_of(address);
      begin_on_tensor_core(w);
      for (Cta* cta : ctas_of(w, group)) {
        std::vector<std::byte> bytes(size_t{rows} * line_bytes);
        Descriptor::of_tcgen05(w.get(from, lane), w.cluster->grid.gpu)
            .read(w.shared(), cta->rank, {.bytes = 1, .padded_bits = padded_bits}, 0, bytes, line_bytes);
        for (std::byte& code : bytes) code <<= padded_bits == 4 ? kFp4Shift : 0;
        cta->tensor_memory.claim({.lane = TensorMemory::lane_of(address),
                                  .lanes = TensorMemory::kLaneCount,
                                  .column = column,
                                  .columns = line_bytes / 4},
                                 Access::write);
        for (u32 i = 0; i < TensorMemory::kLaneCount; i += lane_step) {
          const size_t row = multicast == 0 ? i / 64 * 32 + i % 32 : i / lane_step % rows;
          std::memcpy(cta->tensor_memory.at(i, column), &bytes[row * line_bytes], line_bytes);
        }
      }
    });
  };
}

Execute decode_commit(Decoder& d) {
  take_cta_group(d);
  d.require(d.take("mbarrier::arrive::one") && d.take("b64"));
  const bool is_multicast = d.take("multicast::cluster");
  return [=, signalled = d.address(0, d.space()), mask = is_multicast ? d.source(1) : Value{}](Warp& w, u32 lanes) {
    for_each_lane(lanes, [&](int lane) {
      const u32 address = w.shared_address(signalled, lane);
      for_each_lane(is_multicast ? w.get32(mask, lane) & 0xffff : u64{1} << rank_of(address) % 64, [&](u32 rank) {
        w.cluster->mbarriers.send({.barrier = &w.mbarrier(in_rank(rank, address), lane),
                                   .arrivals = 1,
                                   .clock = w.release(w.cta->tensor_core.in(w.races()))});
      });
    });
  };
}

}  // namespace

void add_tensor_memory_ops(Opcodes& table) {
  table["tcgen05.alloc"] = decode_allocate;
  table["tcgen05.dealloc"] = decode_free;
  table["tcgen05.relinquish_alloc_permit"] = decode_relinquish;
  table["tcgen05.ld"] = decode_tensor_memory_load;
  table["tcgen05.st"] = decode_tensor_memory_store;
  table["tcgen05.wait::ld"] = [](Decoder& d) { return decode_wait(d, &Warp::tensor_loader); };
  table["tcgen05.wait::st"] = [](Decoder& d) { return decode_wait(d, &Warp::tensor_storer); };
  table["tcgen05.fence::after_thread_sync"] = [](Decoder&) {
    return [](Warp& w, u32) { w.waits.tensor_fence_time = w.races().tick(); };
  };
  table["tcgen05.cp"] = decode_tensor_memory_copy;
  table["tcgen05.commit"] = decode_commit;
}

}  // namespace tilefuzz::emu::ptx
