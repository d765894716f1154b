// mbarrier, and the cancelling of clusters, which answers through one (PTX ISA, 9.7.13).
#include <utility>

#include "emulator/ptx/opcodes.h"

namespace tilefuzz::emu::ptx {
namespace {

Address take_barrier(Decoder& d, size_t index) {
  d.take_ordering();
  d.require(d.type().bits == 64);
  return d.address(index, d.space());
}

// Calls visit(barrier, lane, whether the lane before had another barrier).
template <class Visit>
void for_each_barrier(Warp& w, const Address& address, u32 lanes, const Visit& visit) {
  Mbarrier* barrier = nullptr;
  u64 last = 0;
  for_each_lane(lanes, [&](int lane) {
    const bool is_new = std::exchange(last, w.get(address, lane)) != w.get(address, lane) || barrier == nullptr;
    if (is_new) barrier = &w.mbarrier(w.shared_address(address, lane), lane);
    visit(*barrier, lane, is_new);
  });
}

Execute decode_initialise(Decoder& d) {
  return [address = take_barrier(d, 0), count = d.source(1)](Warp& w, u32 lanes) {
    w.begin_access();
    for_each_lane(lanes, [&](int lane) {
      w.cluster->mbarriers.initialise(w.shared_address(address, lane), w.get32(count, lane), lane);
    });
  };
}

// expect_tx raises the count of bytes, and complete_tx lowers it. After a fence, the second passes on its warp's stores
// as a flag does. Within a cluster, that fence is taken for granted.
Execute decode_count_bytes(Decoder& d, i64 sign) {
  return [sign, address = take_barrier(d, 0), bytes = d.source(1)](Warp& w, u32 lanes) {
    for_each_barrier(w, address, lanes, [&](Mbarrier& barrier, int lane, bool is_new) {
      if (is_new && sign < 0) w.races().release(w.wave, barrier.arrived);
      barrier.signal(0, -sign * w.get32(bytes, lane));
    });
    w.cluster->has_progressed = true;
  };
}

// The state that an arrival returns is the phase that it arrived in.
Execute decode_arrive(Decoder& d, bool drops) {
  d.take("noComplete");
  const bool expects_bytes = d.take("expect_tx");
  const Address address = take_barrier(d, 1);
  const Value amount = d.operands() > 2 ? d.source(2) : d.layout.constant(1, false);
  return [=, state = d.destination(0, kB64)](Warp& w, u32 lanes) {
    for_each_barrier(w, address, lanes, [&](Mbarrier& barrier, int lane, bool is_new) {
      if (is_new) w.races().release(w.wave, barrier.arrived);
      const i64 arrivals = expects_bytes ? 1 : w.get32(amount, lane);
      const i64 bytes = expects_bytes ? w.get32(amount, lane) : 0;
      w.set(state, lane, barrier.phase);
      if (drops) barrier.expected -= arrivals;
      barrier.signal(arrivals, -bytes);
    });
    w.cluster->has_progressed = true;
  };
}

// Hardware knows only the parity of a phase. Lanes that fail give up the rest of their turn.
Execute decode_wait(Decoder& d) {
  const Scalar phase_type = d.take("parity") ? kB32 : kB64;
  const Address address = take_barrier(d, 1);
  return [=, to = d.predicate_destination(d.operand(0)), phase = d.source(2, phase_type)](Warp& w, u32 lanes) {
    u32 truths = 0;
    const Mbarrier* acquired = nullptr;
    for_each_barrier(w, address, lanes, [&](Mbarrier& barrier, int lane, bool) {
      if ((barrier.phase ^ w.get(phase, lane)) % 2 == 0) return;
      truths |= 1U << lane;
      if (std::exchange(acquired, &barrier) != &barrier) w.races().acquire(w.wave, barrier.completed);
    });
    w.set(to, truths, lanes);
    w.paths.yield(lanes & ~truths);
  };
}

// The arrival comes once the lane's earlier cp.async are done.
Execute decode_arrive_after_copies(Decoder& d) {
  const bool raises_count = !d.take("noinc");
  return [=, address = take_barrier(d, 0)](Warp& w, u32 lanes) {
    std::vector<Mbarriers::Signal> signals;
    for_each_barrier(w, address, lanes, [&](Mbarrier& barrier, int, bool is_new) {
      if (is_new) signals.push_back({.barrier = &barrier, .clock = w.release(w.copier.in(w.races()))});
      ++signals.back().arrivals;
      barrier.pending += raises_count ? 1 : 0;
    });
    for (Mbarriers::Signal& signal : signals) w.cluster->mbarriers.send(std::move(signal));
  };
}

// The answer is the first CTA's x, y and z, and whether there is one. Hardware may refuse while clusters are left.
Execute decode_try_cancel(Decoder& d) {
  d.require_feature(Feature::cluster_launch_control);
  d.ignore({"async", "mbarrier::complete_tx::bytes", "b128"});
  const bool to_all = d.take("multicast::cluster::all");
  const Space space = d.space();
  return [=, answer = d.address(0, space), signalled = d.address(1, space)](Warp& w, u32 lanes) {
    for_each_lane(lanes, [&](int lane) {
      const Grid& grid = w.cluster->grid;
      std::array<u32, 4> words{kGarbage, kGarbage, kGarbage, 0};
      if (!grid.backlog.empty() && !w.cluster->random.one_in(8)) {
        const Dim3 first = grid.first_cta_of(grid.backlog.next++);
        words = {first[0], first[1], first[2], 1};
      }
      for (const Cta& cta : w.cluster->ctas) {
        if (!to_all && &cta != w.cta) continue;
        Mbarrier& barrier = w.mbarrier(in_rank(cta.rank, w.shared_address(signalled, lane)), lane);
        w.begin_access(SharedRaces::Mode::plain, barrier.agent);
        w.shared().write(in_rank(cta.rank, w.shared_address(answer, lane)), std::as_bytes(std::span(words)), lane);
        w.cluster->mbarriers.send({.barrier = &barrier, .bytes = sizeof(words), .clock = w.release(barrier.agent)});
      }
    });
  };
}

Execute decode_query_cancel(Decoder& d) {
  d.ignore({"pred", "v4", "b32"});
  const Value answer = d.source(1, d.type());
  d.require(answer.bits == 128);
  const auto word = [answer](const Warp& w, size_t index, int lane) {
    return static_cast<u32>(w.get(index < 2 ? answer : answer.upper_half(), lane) >> index % 2 * 32);
  };
  if (d.take("is_canceled")) {
    return [word, to = d.predicate_destination(d.operand(0))](Warp& w, u32 lanes) {
      for_each_lane(lanes, [&](int lane) { w.set(to, word(w, 3, lane) == 1 ? kAllLanes : 0, 1U << lane); });
    };
  }
  const size_t first =
      d.require_any({"get_first_ctaid::x", "get_first_ctaid::y", "get_first_ctaid::z", "get_first_ctaid"}) % 3;
  return [=, to = d.destinations(0)](Warp& w, u32 lanes) {
    for_each_lane(lanes, [&](int lane) {
      for (size_t i = 0; i < to.size(); ++i) w.set(to[i], lane, word(w, first + i, lane));
    });
  };
}

}  // namespace

void add_mbarrier_ops(Opcodes& table) {
  table["mbarrier.init"] = decode_initialise;
  table["mbarrier.inval"] = [](Decoder& d) {
    take_barrier(d, 0);
    return do_nothing;
  };
  table["mbarrier.expect_tx"] = [](Decoder& d) { return decode_count_bytes(d, 1); };
  table["mbarrier.complete_tx"] = [](Decoder& d) { return decode_count_bytes(d, -1); };
  table["mbarrier.arrive"] = [](Decoder& d) { return decode_arrive(d, false); };
  table["mbarrier.arrive_drop"] = [](Decoder& d) { return decode_arrive(d, true); };
  table["mbarrier.test_wait"] = table["mbarrier.try_wait"] = decode_wait;
  table["cp.async.mbarrier.arrive"] = decode_arrive_after_copies;
  table["clusterlaunchcontrol.try_cancel"] = decode_try_cancel;
  table["clusterlaunchcontrol.query_cancel"] = decode_query_cancel;
}

}  // namespace tilefuzz::emu::ptx
