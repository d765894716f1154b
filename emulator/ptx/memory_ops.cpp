// Loads, stores and atomics (PTX ISA, 9.7.9 and 9.7.13).
#include <cstring>
#include <numeric>
#include <utility>

#include "emulator/ptx/atomics.h"
#include "emulator/ptx/opcodes.h"
#include "emulator/ptx/warp_access.h"

namespace tilefuzz::emu::ptx {
namespace {

using Mode = SharedRaces::Mode;

// The registers of an access, and their type. One of 128 bits is two of 64.
struct Elements {
  Elements(Decoder& d, size_t index, bool are_written) : type(d.type()) {
    d.require(std::ssize(d.items(index)) == d.vector_width() && type.width() >= 8);
    for (const Node& node : d.items(index)) {
      values.push_back(are_written ? d.destination(node, type) : d.source(node, type));
      if (type.bits == 128) values.push_back(values.back().upper_half());
    }
    if (type.bits == 128) type = kB64;
    size = type.width() / 8;
    bytes = size * values.size();
    d.require(bytes <= kMostBytes && std::has_single_bit(bytes));
  }

  static constexpr u32 kMostBytes = WarpAccess::kMostBytes;
  Scalar type;
  std::vector<Value> values;
  u32 size;
  u32 bytes;
};

// Calls `make` with a zero of an unsigned type of that many bytes.
template <class Make>
Execute with_size(u32 size, const Make& make) {
  return size == 1   ? Execute(make(u8{}))
         : size == 2 ? Execute(make(u16{}))
         : size == 4 ? Execute(make(u32{}))
                     : Execute(make(u64{}));
}

// What an access does to the order of others, around its own work.
class Ordered {
 public:
  Ordered(const Address& address, const Ordering& ordering, const Semantics& semantics)
      : address_(address), ordering_(ordering), semantics_(semantics) {}

  // `results` are the registers that it loads.
  template <class Work>
  void run(Warp& w, u32 lanes, std::span<const Value> results, const Work& work) const {
    if (!semantics_.is_atomic) [[likely]] {
      w.begin_access(semantics_, address_.space);
      work();
      return;
    }
    const bool is_shared = w.is_shared(address_.space, w.get(address_, std::countr_zero(lanes)));
    const u64 asked = digest(w, address_.base, w.paths.site());
    if (ordering_.releases) w.fence(Fence::release);
    w.begin_access(semantics_, address_.space);
    work();
    if (ordering_.acquires) w.fence(Fence::acquire);
    if (semantics_.listens) {
      note_answer(w, lanes, is_shared,
                  std::accumulate(results.begin(), results.end(), asked,
                                  [&](u64 sum, Value value) { return digest(w, value, sum); }));
    } else {
      w.cluster->has_progressed = true;
    }
  }

 private:
  static u64 digest(const Warp& w, Value value, u64 seed) {
    const Lanes<u64> all = w.get(value);
    return digest_of(std::as_bytes(std::span(all)), seed);
  }

  // Lanes that find what they found before are waiting, and give up the rest of their turn.
  static void note_answer(Warp& w, u32 lanes, bool is_shared, u64 answer) {
    Cluster& cluster = *w.cluster;
    const bool repeats = w.waits.polls.repeats(answer);
    cluster.has_progressed |= !repeats;
    cluster.has_heard_global |= !is_shared;
    cluster.polls_global |= !is_shared && repeats;
    const bool gives_way = !is_shared && (repeats || cluster.random.one_in(2));
    cluster.has_listened |= gives_way;
    if (repeats || gives_way) w.paths.yield(lanes);
  }

  Address address_;
  Ordering ordering_;
  Semantics semantics_;
};

// Calls `body` with the distance between two lanes' elements, as a constant where it is a usual one.
template <class T, class Body>
void with_stride(const Elements& e, const Body& body) {
  switch (e.values.size()) {
    case 1: body(std::integral_constant<size_t, sizeof(T)>{}); break;
    case 2: body(std::integral_constant<size_t, 2 * sizeof(T)>{}); break;
    case 4: body(std::integral_constant<size_t, 4 * sizeof(T)>{}); break;
    default: body(size_t{e.bytes});
  }
}

// One element of each lane, extended as T is signed.
template <class T, class C>
void unpack(Warp& w, const Elements& e, const std::byte* data, Value to, u32 lanes) {
  Lanes<C> cells;
  with_stride<T>(e, [&](auto stride) {
    for (size_t lane = 0; lane < kLanes; ++lane) {
      T element;
      std::memcpy(&element, data + lane * stride, sizeof(T));
      cells[lane] = static_cast<C>(element);  // NOLINT(bugprone-signed-char-misuse)
    }
  });
  w.write(to, cells, lanes);
}

template <class T>
void load_lanes(Warp& w, const Address& address, const Elements& e, u32 lanes) {
  WarpAccess::Data data;
  if (lanes != kAllLanes) std::memset(data.data(), 0, size_t{e.bytes} * kLanes);
  gather(w, {address.space, lanes, e.bytes, addresses_of(w, address)}, data.data());
  for (size_t i = 0; i < e.values.size(); ++i) {
    (e.values[i].is_wide() ? unpack<T, u64> : unpack<T, u32>)(w, e, &data[i * sizeof(T)], e.values[i], lanes);
  }
}

Execute decode_load(Decoder& d) {
  d.ignore_cache_hints();
  const Ordering ordering = d.take_ordering();
  const Address address = d.address(1, d.space());
  const Ordered ordered(address, ordering, {.is_atomic = ordering.is_atomic, .listens = ordering.is_atomic});
  const Elements e(d, 0, true);
  return with_size(e.size, [&]<class T>(T) {
    const auto load = e.type.is_signed() ? load_lanes<std::make_signed_t<T>> : load_lanes<T>;
    return [=](Warp& w, u32 lanes) { ordered.run(w, lanes, e.values, [&] { load(w, address, e, lanes); }); };
  });
}

template <class T, class C>
void pack(const Warp& w, const Elements& e, Value from, std::byte* data) {
  const Lanes<C> cells = w.row<C>(from);
  with_stride<T>(e, [&](auto stride) {
    for (size_t lane = 0; lane < kLanes; ++lane) {
      const auto element = static_cast<T>(cells[lane]);
      std::memcpy(data + lane * stride, &element, sizeof(T));
    }
  });
}

template <class T>
void store_lanes(Warp& w, const Address& address, const Elements& e, u32 lanes) {
  WarpAccess::Data data;
  for (size_t i = 0; i < e.values.size(); ++i) {
    (e.values[i].is_wide() ? pack<T, u64> : pack<T, u32>)(w, e, e.values[i], &data[i * sizeof(T)]);
  }
  scatter(w, {address.space, lanes, e.bytes, addresses_of(w, address)}, data.data());
}

Execute decode_store(Decoder& d) {
  d.ignore_cache_hints();
  const Ordering ordering = d.take_ordering();
  const Address address = d.address(0, d.space());
  const Ordered ordered(address, ordering, {.is_atomic = ordering.is_atomic, .signals = ordering.is_atomic});
  const Elements e(d, 1, false);
  return with_size(e.size, [&]<class T>(T) {
    return [=](Warp& w, u32 lanes) { ordered.run(w, lanes, {}, [&] { store_lanes<T>(w, address, e, lanes); }); };
  });
}

Execute decode_asynchronous_store(Decoder& d) {
  d.take_ordering();
  d.require(d.take("mbarrier::complete_tx::bytes"));
  const Address address = d.address(0, d.space());
  const Elements e(d, 1, false);
  return with_size(e.size, [&]<class T>(T) {
    return [=, signalled = d.address(2, address.space)](Warp& w, u32 lanes) {
      for_each_lane(lanes, [&](int lane) {
        Mbarrier& barrier = w.mbarrier(w.shared_address(signalled, lane), lane);
        w.begin_access(Mode::plain, barrier.agent);
        store_lanes<T>(w, address, e, 1U << lane);
        w.cluster->mbarriers.send({.barrier = &barrier, .bytes = e.bytes, .clock = w.release(barrier.agent)});
      });
    };
  });
}

// atom has a destination, and red has none.
Execute decode_atomic(Decoder& d, bool returns) {
  d.ignore_cache_hints();
  const Ordering ordering = d.take_ordering();
  const Reduction reduction = take_reduction(d);
  const size_t first = returns ? 1 : 0;
  const Address address = d.address(first, d.space());
  const Elements e(d, first + 1, false);
  d.require(e.size < 8 || e.values.size() == 1);
  std::vector<Value> results(e.values.size());
  d.require(!returns || d.items(0).size() == results.size());
  for (size_t i = 0; returns && i < results.size(); ++i) results[i] = d.destination(d.items(0)[i], e.type);
  const Value swapped_in = reduction == Reduction::compare_and_swap ? d.source(first + 2, e.type) : Value{};
  // A sum of floats is a result, never a flag.
  const bool may_be_flag = !e.type.is_real();
  const Ordered ordered(address, ordering,
                        {.is_atomic = true,
                         .signals = may_be_flag,
                         .listens = returns && may_be_flag,
                         .modifies = true,
                         .swaps = reduction == Reduction::compare_and_swap});
  const auto reduce_lane = [=](Warp& w, int lane) {
    const u64 at = w.get(address, lane);
    check_alignment(at, e.bytes, lane);
    std::array<u64, Elements::kMostBytes> old;
    for (size_t i = 0; i < results.size(); ++i) {
      old[i] = reduce_at(w, address.space, at + i * e.size, lane, reduction, e.type, w.get(e.values[i], lane),
                         w.get(swapped_in, lane));
    }
    for (size_t i = 0; i < results.size(); ++i) w.set(results[i], lane, old[i]);
  };
  return [=](Warp& w, u32 lanes) {
    ordered.run(w, lanes, results, [&] { for_each_lane(lanes, [&](int lane) { reduce_lane(w, lane); }); });
  };
}

}  // namespace

void add_memory_ops(Opcodes& table) {
  table["ld"] = table["ldu"] = decode_load;
  table["st"] = decode_store;
  table["st.async"] = decode_asynchronous_store;
  table["atom"] = [](Decoder& d) { return decode_atomic(d, true); };
  table["red"] = [](Decoder& d) { return decode_atomic(d, false); };
}

}  // namespace tilefuzz::emu::ptx
