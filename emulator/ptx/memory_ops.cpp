// Loads, stores and atomics (PTX ISA, 9.7.9 and 9.7.13).
#include <cstring>
#include <utility>

#include "emulator/ptx/atomics.h"
#include "emulator/ptx/opcodes.h"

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
    d.require(bytes <= kMostBytes);
  }

  static constexpr u32 kMostBytes = 32;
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

// Starts an access. One that may poll a flag is taken to come after whatever set it.
void begin(Warp& w, const Address& address, u32 lanes, bool is_atomic, bool reads) {
  const Mode mode = is_atomic ? Mode::atomic : Mode::plain;
  const bool may_be_shared = address.space == Space::generic || address.space >= Space::shared;
  if (may_be_shared) w.races().begin(w.wave, w.paths.site(), mode);
  w.cluster->writer.site = w.paths.site();
  w.cluster->writer.is_atomic = is_atomic;
  if (!is_atomic || !reads) return;
  w.cluster->has_progressed = true;
  if (w.is_shared(address.space, w.get(address, std::countr_zero(lanes)))) {
    w.races().acquire_all(w.wave);
  } else {
    w.cluster->writer.has_acquired = true;
  }
}

bool is_one_argument(const Warp& w, const Address& address, u32 lanes) {
  const Lanes<u64> bases = w.get(address.base);
  const u64 first = bases[std::countr_zero(lanes)];
  u32 differs = 0;
  for (int i = 0; i < kLanes; ++i) differs |= static_cast<u32>(bases[i] != first) << i;
  return (differs & lanes) == 0 && first >= kArgumentsAddress;
}

Execute decode_load(Decoder& d) {
  d.ignore_cache_hints();
  const bool is_atomic = d.take_ordering();
  const Address address = d.address(1, d.space());
  const Elements e(d, 0, true);
  return with_size(e.size, [&]<class T>(T) {
    return [=](Warp& w, u32 lanes) {
      begin(w, address, lanes, is_atomic, true);
      const int first = std::countr_zero(lanes);
      // All lanes read a kernel's argument alike.
      const bool is_uniform = address.space == Space::argument && is_one_argument(w, address, lanes);
      for_each_lane(is_uniform ? 1U << first : lanes, [&](int lane) {
        const u64 at = w.get(address, lane);
        check_alignment(at, e.bytes, lane);
        const std::byte* bytes = w.load(address.space, at, e.bytes, lane);
        for (const Value& value : e.values) {
          T element;
          std::memcpy(&element, std::exchange(bytes, bytes + sizeof(T)), sizeof(T));
          w.set(value, lane, e.type.is_signed() ? static_cast<std::make_signed_t<T>>(element) : u64{element});
        }
      });
      for (size_t i = 0; is_uniform && i < e.values.size(); ++i) {
        Lanes<u64> all;
        all.fill(w.get(e.values[i], first));
        w.set(e.values[i], all, lanes);
      }
    };
  });
}

template <class T>
void store_lane(Warp& w, const Address& address, const Elements& e, int lane) {
  std::array<T, Elements::kMostBytes / sizeof(T)> elements;
  for (size_t i = 0; i < e.values.size(); ++i) elements[i] = static_cast<T>(w.get(e.values[i], lane));
  const u64 at = w.get(address, lane);
  check_alignment(at, e.bytes, lane);
  w.store(address.space, at, std::as_bytes(std::span(elements)).first(e.bytes), lane);
}

Execute decode_store(Decoder& d) {
  d.ignore_cache_hints();
  const bool is_atomic = d.take_ordering();
  const Address address = d.address(0, d.space());
  const Elements e(d, 1, false);
  return with_size(e.size, [&]<class T>(T) {
    return [=](Warp& w, u32 lanes) {
      begin(w, address, lanes, is_atomic, false);
      for_each_lane(lanes, [&](int lane) { store_lane<T>(w, address, e, lane); });
    };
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
        store_lane<T>(w, address, e, lane);
        w.cluster->mbarriers.send({.barrier = &barrier, .bytes = e.bytes, .clock = w.release(barrier.agent)});
      });
    };
  });
}

// atom has a destination, and red has none.
Execute decode_atomic(Decoder& d, bool returns) {
  d.ignore_cache_hints();
  d.take_ordering();
  const Reduction reduction = take_reduction(d);
  const size_t first = returns ? 1 : 0;
  const Address address = d.address(first, d.space());
  const Elements e(d, first + 1, false);
  d.require(e.size < 8 || e.values.size() == 1);
  std::vector<Value> results(e.values.size());
  d.require(!returns || d.items(0).size() == results.size());
  for (size_t i = 0; returns && i < results.size(); ++i) results[i] = d.destination(d.items(0)[i], e.type);
  const Value swapped_in = reduction == Reduction::compare_and_swap ? d.source(first + 2, e.type) : Value{};
  return [=](Warp& w, u32 lanes) {
    // A sum of floats is a result, never a flag.
    begin(w, address, lanes, true, returns && !e.type.is_real());
    for_each_lane(lanes, [&](int lane) {
      const u64 at = w.get(address, lane);
      check_alignment(at, e.bytes, lane);
      std::array<u64, Elements::kMostBytes> old;
      for (size_t i = 0; i < results.size(); ++i) {
        old[i] = reduce_at(w, address.space, at + i * e.size, lane, reduction, e.type, w.get(e.values[i], lane),
                           w.get(swapped_in, lane));
      }
      for (size_t i = 0; i < results.size(); ++i) w.set(results[i], lane, old[i]);
    });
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
