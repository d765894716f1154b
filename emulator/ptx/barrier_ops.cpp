// The barriers of a warp, of a CTA and of a cluster (PTX ISA, 9.7.13). Lanes may reach one by different instructions.
#include <fmt/format.h>

#include <utility>

#include "emulator/ptx/opcodes.h"

namespace tilefuzz::emu::ptx {
namespace {

Execute decode_warp_barrier(Decoder& d) {
  return [members = d.source(0)](Warp& w, u32 lanes) {
    Gate& gate = w.waits.warp_barrier;
    const u32 waiting = gate.enter(lanes);
    for_each_lane(lanes & waiting, [&](int lane) {
      const u32 needed = w.get32(members, lane) & w.paths.live();
      if ((needed & ~waiting) == 0) gate.open(needed | 1U << lane);
    });
    // Which lanes the barrier names is not followed.
    w.races().synchronise_lanes(w.wave);
    w.cluster->has_progressed |= gate.enter(0) != waiting && lanes != w.paths.live();
    gate.pass(w.paths, lanes);
  };
}

// Which of a CTA's barriers, and how many threads it waits for: zero for all.
struct BarrierOperands {
  BarrierOperands(Decoder& d, size_t first, bool has_count)
      : id(d.source(first)), count(has_count ? d.source(first + 1) : d.layout.constant(0, false)) {}

  [[nodiscard]] NamedBarrier& barrier(const Warp& w, int lane) const {
    if (w.get32(id, lane) >= w.cta->barriers.size()) illegal(fmt::format("there is no barrier {}", w.get32(id, lane)));
    return w.cta->barriers[w.get32(id, lane)];
  }

  void arrive(Warp& w, int lane) const {
    if (w.get32(count, lane) % kLanes != 0) illegal("a barrier's count of threads is no multiple of 32");
    barrier(w, lane).threads += kLanes;
    w.races().release(w.wave, barrier(w, lane).clock);
    w.cluster->has_progressed = true;
  }

  void open_if_full(Warp& w, int lane) const {
    NamedBarrier& b = barrier(w, lane);
    const u32 threads = w.get32(count, lane);
    if (b.threads < (threads != 0 ? threads : w.cta->live_warps * kLanes)) return;
    for (Warp* waiter : b.waiting) {
      waiter->waits.named_barrier.open();
      waiter->waits.is_at_named_barrier = false;
      waiter->waits.barrier_voters = b.voters;
      waiter->waits.barrier_votes = b.votes;
      w.races().acquire(waiter->wave, b.clock);
    }
    b.threads = b.voters = b.votes = 0;
    b.waiting.clear();
    w.cluster->has_progressed = true;
  }

  // Returns the lanes that pass.
  u32 synchronise(Warp& w, u32 lanes, u32 votes) const {
    const int lane = std::countr_zero(lanes);
    Gate& gate = w.waits.named_barrier;
    const u32 before = gate.enter(0);
    const u32 waiting = gate.enter(lanes);
    barrier(w, lane).voters += std::popcount(waiting & ~before);
    barrier(w, lane).votes += std::popcount(waiting & ~before & votes);
    if (waiting == w.paths.live() && !w.waits.is_at_named_barrier) {
      w.waits.is_at_named_barrier = true;
      barrier(w, lane).waiting.push_back(&w);
      arrive(w, lane);
    }
    if (w.waits.is_at_named_barrier) open_if_full(w, lane);
    return gate.pass(w.paths, lanes);
  }

  Value id;
  Value count;
};

Execute decode_reducing_barrier(Decoder& d) {
  enum Mode : u8 { kCount, kAll, kAny };
  const int mode = d.require_any({"popc", "and", "or"});
  d.type();
  const BarrierOperands operands(d, 1, d.operands() == 4);
  const Value count = mode == kCount ? d.destination(0) : Value{};
  const Predicate to = d.predicate_destination(mode == kCount ? Node{.kind = Node::Kind::sink} : d.operand(0));
  return [=, vote = d.predicate(d.operand(d.operands() - 1))](Warp& w, u32 lanes) {
    const u32 passing = operands.synchronise(w, lanes, w.test(vote));
    const u32 votes = w.waits.barrier_votes;
    for_each_lane(passing, [&](int lane) { w.set(count, lane, votes); });
    w.set(to, (mode == kAll ? votes == w.waits.barrier_voters : votes != 0) ? kAllLanes : 0, passing);
  };
}

Execute decode_barrier(Decoder& d) {
  d.ignore({"cta", "aligned"});
  if (d.take("red")) return decode_reducing_barrier(d);
  const BarrierOperands operands(d, 0, d.operands() == 2);
  if (d.take("sync")) return [=](Warp& w, u32 lanes) { operands.synchronise(w, lanes, 0); };
  d.require(d.take("arrive"));
  d.converge();
  return [=](Warp& w, u32 lanes) {
    operands.arrive(w, std::countr_zero(lanes));
    operands.open_if_full(w, std::countr_zero(lanes));
  };
}

// A relaxed arrival is taken to release, since a fence beside it is not followed.
void arrive_at_cluster(Warp& w, u32 lanes) {
  w.waits.at_cluster_barrier |= lanes;
  w.races().release(w.wave, w.cluster->barrier);
  w.cluster->has_progressed = true;
}

void open_cluster_barrier_if_full(Cluster& cluster) {
  for (const Cta& cta : cluster.ctas) {
    for (const Warp* warp : cta.warps) {
      if ((warp->paths.live() & ~warp->waits.at_cluster_barrier) != 0) return;
    }
  }
  for (const Cta& cta : cluster.ctas) {
    for (Warp* warp : cta.warps) warp->waits.past_cluster_barrier |= std::exchange(warp->waits.at_cluster_barrier, 0);
  }
  cluster.passed_barrier = cluster.barrier;
  cluster.has_progressed = true;
}

void wait_for_cluster(Warp& w, u32 lanes) {
  if ((lanes & ~w.waits.past_cluster_barrier) != 0) open_cluster_barrier_if_full(*w.cluster);
  const u32 passing = lanes & w.waits.past_cluster_barrier;
  w.waits.past_cluster_barrier &= ~passing;
  if (passing != 0) w.races().acquire(w.wave, w.cluster->passed_barrier);
  w.paths.hold(lanes & ~passing);
}

}  // namespace

void add_barrier_ops(Opcodes& table) {
  table["bar.warp.sync"] = decode_warp_barrier;
  table["bar"] = table["barrier"] = decode_barrier;
  table["barrier.cluster"] = [](Decoder& d) {
    d.require_feature(Feature::clusters);
    d.take_ordering();
    d.take("aligned");
    return d.require_any({"arrive", "wait"}) == 0 ? arrive_at_cluster : wait_for_cluster;
  };
}

}  // namespace tilefuzz::emu::ptx
