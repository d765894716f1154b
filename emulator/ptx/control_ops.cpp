// Branches, calls, and instructions that have no effect on a result (PTX ISA, 9.7.12 and 9.7.19).
#include "emulator/ptx/opcodes.h"

namespace tilefuzz::emu::ptx {
namespace {

u32 label_of(const Decoder& d, const Node& node) {
  const Symbol* label = d.symbol(node);
  d.require(label != nullptr && label->kind == Symbol::Kind::label);
  return label->index;
}

Execute decode_branch(Decoder& d) {
  d.take("uni");
  return [site = d.function.first_site + label_of(d, d.operand(0))](Warp& w, u32 lanes) { w.paths.jump(lanes, site); };
}

Execute decode_indexed_branch(Decoder& d) {
  d.take("uni");
  std::vector<u32> sites;
  for (const Node& target : d.function.function->body[label_of(d, d.operand(1))].operands) {
    sites.push_back(d.function.first_site + label_of(d, target));
  }
  return [sites, index = d.source(0)](Warp& w, u32 lanes) {
    for_each_lane(lanes, [&](int lane) {
      if (w.get32(index, lane) >= sites.size()) illegal("a branch's index is past the end of its table");
      w.paths.jump(1U << lane, sites[w.get32(index, lane)]);
    });
  };
}

void exit_lanes(Warp& w, u32 lanes) { w.paths.exit(lanes); }

Execute decode_return(Decoder& d) {
  d.take("uni");
  if (d.function.function->is_kernel) return exit_lanes;
  return [site = d.function.return_site](Warp& w, u32 lanes) {
    for_each_lane(lanes, [&](int lane) { w.paths.jump(1U << lane, w.get32(site, lane)); });
  };
}

// call (results), function, (arguments)
struct Call {
  explicit Call(Decoder& d) {
    const size_t name = d.operand(0).kind == Node::Kind::list ? 1 : 0;
    const Symbol* symbol = d.symbol(d.operand(name));
    if (symbol == nullptr || symbol->kind != Symbol::Kind::function) unsupported("calls through a pointer");
    function = &d.layout.module.functions[symbol->index];
    if (name == 1) results = d.items(0);
    if (d.operands() > name + 1) arguments = d.items(name + 1);
  }

  const Function* function;
  std::span<const Node> results;
  std::span<const Node> arguments;
};

// Copies between a caller's .param variables and a function's own.
Execute copy_parameters(Decoder& d, std::span<const Node> callers, std::span<const u32> own, bool inwards) {
  d.require(callers.size() == own.size());
  std::vector<std::array<u64, 3>> copies;  // From, to, and how many bytes.
  for (size_t i = 0; i < own.size(); ++i) {
    const Symbol* outer = d.symbol(callers[i]);
    const Symbol& inner = d.layout.module.symbols[own[i]];
    d.require(outer != nullptr && outer->space == Space::local && inner.space == Space::local &&
              outer->size == inner.size);
    copies.push_back({d.layout.address_of(callers[i].symbol), d.layout.address_of(own[i]), inner.size});
    if (!inwards) std::swap(copies.back()[0], copies.back()[1]);
  }
  return [copies](Warp& w, u32 lanes) {
    for_each_lane(lanes, [&](int lane) {
      for (const auto& [from, to, bytes] : copies)
        w.store(Space::local, to, {w.load(Space::local, from, bytes, lane), bytes}, lane);
    });
  };
}

Execute trap(const char* why) {
  return [why](Warp&, u32) { throw Stop(Stop::Reason::trap, why); };
}

Execute decode_call(Decoder& d) {
  d.take("uni");
  const Call call(d);
  if (call.function->name == "vprintf") return do_nothing;
  if (call.function->name == "__assertfail") return trap("an assertion failed");
  if (!call.function->is_defined) unsupported("the function " + std::string(call.function->name));
  return [copy = copy_parameters(d, call.arguments, call.function->parameters, true),
          callee = d.layout.placed(*call.function)](Warp& w, u32 lanes) {
    copy(w, lanes);
    for_each_lane(lanes, [&](int lane) { w.set(callee.return_site, lane, w.paths.site() + 1); });
    w.paths.jump(lanes, callee.first_site);
  };
}

Execute decode_returned(Decoder& d) {
  const Call call(d);
  return call.function->is_defined ? copy_parameters(d, call.results, call.function->results, false) : do_nothing;
}

}  // namespace

void add_control_ops(Opcodes& table) {
  table["bra"] = decode_branch;
  table["brx.idx"] = decode_indexed_branch;
  table["call"] = decode_call;
  table["returned"] = decode_returned;
  table["ret"] = decode_return;
  table["exit"] = [](Decoder&) { return exit_lanes; };
  table["trap"] = table["brkpt"] = [](Decoder&) { return trap("the kernel trapped"); };
  table["nanosleep.u32"] = [](Decoder&) { return [](Warp& w, u32 lanes) { w.paths.yield(lanes); }; };

  for (const char* name : {"branchtargets", "prefetch", "prefetchu", "applypriority", "discard", "createpolicy",
                           "setmaxnreg", "pmevent", "cp.async.bulk.prefetch", "tcgen05.fence::before_thread_sync"}) {
    table[name] = [](Decoder& d) {
      while (d.take_prefixed("")) {
      }
      return do_nothing;
    };
  }
}

}  // namespace tilefuzz::emu::ptx
