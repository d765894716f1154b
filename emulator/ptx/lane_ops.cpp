// Instructions that pass values between the lanes of a warp (PTX ISA, 9.7.9 and 9.7.13).
#include "emulator/checks/garbage.h"
#include "emulator/ptx/lanewise.h"

namespace tilefuzz::emu::ptx {
namespace {

// The predicate of "d|p", or a sink.
Predicate second_destination(Decoder& d) {
  d.require(!d.items(0).empty());
  return d.predicate_destination(d.items(0).size() > 1 ? d.items(0)[1] : Node{.kind = Node::Kind::sink});
}

Execute decode_shuffle(Decoder& d) {
  enum Mode : u8 { kUp, kDown, kButterfly, kIndex };
  const int mode = d.require_any({"up", "down", "bfly", "idx"});
  d.type();
  d.converge_on(4);
  const Predicate valid = second_destination(d);
  return [=, to = d.destination(d.items(0)[0]), from = d.source(1), operand = d.source(2), limits = d.source(3)](
             Warp& w, u32 lanes) {
    Lanes<u64> result{};
    u32 truths = 0;
    for_each_lane(lanes, [&](int lane) {
      const auto b = static_cast<int>(w.get32(operand, lane) & 31);
      const auto segment = static_cast<int>(w.get32(limits, lane) >> 8 & 31);
      const auto clamp = static_cast<int>(w.get32(limits, lane) & 31);
      const int bound = (lane & segment) | (clamp & ~segment);
      const int wanted = std::array{lane - b, lane + b, lane ^ b, (lane & segment) | (b & ~segment)}[mode];
      const bool is_valid = mode == kUp ? wanted >= bound : wanted <= bound;
      const int source = is_valid ? wanted : lane;
      result[lane] = (lanes >> source & 1) != 0 ? w.get(from, source) : kGarbage;
      truths |= static_cast<u32>(is_valid) << lane;
    });
    w.set(to, result, lanes);
    w.set(valid, truths, lanes);
  };
}

Execute decode_vote(Decoder& d) {
  enum Mode : u8 { kAll, kAny, kUniform, kBallot };
  const int mode = d.require_any({"all", "any", "uni", "ballot"});
  d.type();
  d.converge_on(2);
  const Value ballot = mode == kBallot ? d.destination(0) : Value{};
  const Predicate to = d.predicate_destination(mode == kBallot ? Node{.kind = Node::Kind::sink} : d.operand(0));
  return [=, from = d.predicate(d.operand(1)), members = d.source(2)](Warp& w, u32 lanes) {
    u32 truths = 0;
    for_each_lane(lanes, [&](int lane) {
      const u32 voters = lanes & w.get32(members, lane);
      const u32 votes = voters & w.test(from);
      w.set(ballot, lane, votes);
      truths |= static_cast<u32>(mode == kAny ? votes != 0 : votes == voters || (mode == kUniform && votes == 0))
                << lane;
    });
    w.set(to, truths, lanes);
  };
}

Execute decode_reduce(Decoder& d) {
  const int operation = d.require_any({"add", "and", "or", "xor", "min", "max"});
  const Scalar type = d.type();
  d.require(!type.is_real());
  d.converge_on(2);
  return [=, to = d.destination(0), from = d.source(1), members = d.source(2)](Warp& w, u32 lanes) {
    Lanes<u64> result{};
    for_each_lane(lanes, [&](int lane) {
      const auto value = [&](int of) { return static_cast<i64>(type.extend(w.get(from, of))); };
      i64 a = value(lane);
      for_each_lane(lanes & w.get32(members, lane) & ~(1U << lane), [&](int other) {
        const i64 b = value(other);
        a = std::array{a + b, a & b, a | b, a ^ b, std::min(a, b), std::max(a, b)}[operation];
      });
      result[lane] = a;
    });
    w.set(to, result, lanes);
  };
}

// Each lane learns which of the members hold its value: all that do, or with `.all` every member or none.
Execute decode_match(Decoder& d) {
  d.require(d.take("sync"));
  const bool needs_all = d.require_any({"any", "all"}) == 1;
  const Scalar type = d.type();
  d.converge_on(2);
  const Predicate are_equal = second_destination(d);
  return [=, to = d.destination(d.items(0)[0]), from = d.source(1, type), members = d.source(2)](Warp& w, u32 lanes) {
    Lanes<u64> result{};
    u32 truths = 0;
    for_each_lane(lanes, [&](int lane) {
      const u32 compared = lanes & w.get32(members, lane);
      const u64 own = type.extend(w.get(from, lane));
      u32 equal = 0;
      for_each_lane(compared, [&](int other) { equal |= u32{type.extend(w.get(from, other)) == own} << other; });
      result[lane] = needs_all && equal != compared ? 0 : equal;
      truths |= u32{equal == compared} << lane;
    });
    w.set(to, result, lanes);
    w.set(are_equal, truths, lanes);
  };
}

Execute decode_elect(Decoder& d) {
  d.converge_on(1);
  const Predicate is_leader = second_destination(d);
  return [=, to = d.destination(d.items(0)[0]), members = d.source(1)](Warp& w, u32 lanes) {
    u32 truths = 0;
    for_each_lane(lanes, [&](int lane) {
      if ((w.get32(members, lane) >> lane & 1) == 0) illegal("a lane runs an elect.sync whose mask leaves it out");
      const int leader = std::countr_zero(lanes & w.get32(members, lane));
      w.set(to, lane, leader);
      truths |= static_cast<u32>(leader == lane) << lane;
    });
    w.set(is_leader, truths, lanes);
  };
}

Execute decode_active_mask(Decoder& d) {
  return [to = d.destination(0, d.type())](Warp& w, u32 lanes) {
    for_each_lane(lanes, [&](int lane) { w.set(to, lane, lanes); });
  };
}

}  // namespace

void add_lane_ops(Opcodes& table) {
  table["shfl.sync"] = decode_shuffle;
  table["vote.sync"] = decode_vote;
  table["redux.sync"] = decode_reduce;
  table["match"] = decode_match;
  table["elect.sync"] = decode_elect;
  table["activemask"] = decode_active_mask;
}

}  // namespace tilefuzz::emu::ptx
