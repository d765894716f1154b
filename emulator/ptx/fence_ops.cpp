// Fences, and the wait for an earlier launch (PTX ISA, 9.7.13). Every access is seen at once by every thread, so these
// change no value. They only tell the checks what is ordered.
#include "emulator/ptx/opcodes.h"

namespace tilefuzz::emu::ptx {
namespace {

void ignore_modifiers(Decoder& d) {
  while (d.take_prefixed("")) {
  }
}

Execute decode_proxy_fence(Decoder& d) {
  const bool is_asynchronous = d.take("async");
  const bool covers_shared = !d.take("global");
  ignore_modifiers(d);
  if (!is_asynchronous || !covers_shared) return do_nothing;
  return [](Warp& w, u32) { w.races().fence_proxy(w.wave); };
}

Execute decode_fence(Decoder& d) {
  if (d.take("proxy")) return decode_proxy_fence(d);
  const bool is_local = d.take_any({"cta", "cluster"}) >= 0;
  const bool releases = !d.take("acquire");
  const bool acquires = !d.take("release");
  ignore_modifiers(d);
  if (is_local) return do_nothing;
  return [=](Warp& w, u32) {
    if (acquires) w.fence(Fence::acquire);
    if (releases) w.fence(Fence::release);
  };
}

Execute decode_grid_dependency(Decoder& d) {
  if (d.require_any({"wait", "launch_dependents"}) != 0) return do_nothing;
  return [](Warp& w, u32) { w.fence(Fence::previous_launch); };
}

}  // namespace

void add_fence_ops(Opcodes& table) {
  table["fence"] = table["membar"] = decode_fence;
  table["griddepcontrol"] = decode_grid_dependency;
}

}  // namespace tilefuzz::emu::ptx
