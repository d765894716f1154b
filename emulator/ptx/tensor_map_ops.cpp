// Making a tensor map on the device (PTX ISA, "tensormap.replace" and "tensormap.cp_fenceproxy").
#include <cstring>

#include "emulator/ptx/opcodes.h"
#include "emulator/ptx/tensor_map.h"

namespace tilefuzz::emu::ptx {
namespace {

struct Field {
  std::string_view name;
  u32 offset;
  u32 size;
  u32 count = 1;
};

constexpr std::array<Field, 11> kFields{{
    {"global_address", offsetof(TensorMap, address), 8},
    {"global_stride", offsetof(TensorMap, strides), 8, 4},
    {"global_dim", offsetof(TensorMap, extents), 4, 5},
    {"box_dim", offsetof(TensorMap, box), 4, 5},
    {"element_stride", offsetof(TensorMap, steps), 1, 5},
    {"rank", offsetof(TensorMap, last_dimension), 1},
    {"elemtype", offsetof(TensorMap, element), 1},
    {"interleave_layout", offsetof(TensorMap, interleave), 1},
    {"swizzle_mode", offsetof(TensorMap, swizzle_mode), 1},
    {"swizzle_atomicity", offsetof(TensorMap, atomicity), 1},
    {"fill_mode", offsetof(TensorMap, fills_nan), 1},
}};

Execute decode_replace(Decoder& d) {
  d.require_feature(Feature::tma);
  d.ignore({"tile", "b1024"});
  const auto* field = std::ranges::find_if(kFields, [&](const Field& f) { return d.take(f.name); });
  d.require(field != kFields.end());
  const u64 ordinal = field->count > 1 ? d.immediate(1) : 0;
  d.require(ordinal < field->count);
  return [=, map = d.address(0, d.space()), value = d.source(d.operands() - 1, d.type())](Warp& w, u32 lanes) {
    w.begin_access();
    for_each_lane(lanes, [&](int lane) {
      if (TensorMap::has_hardware_layout(w.load(map.space, w.get(map, lane), 16, lane)))
        unsupported("tensormap.replace on a tensor map that the driver did not make");
      const u64 bits = w.get(value, lane);
      w.store(map.space, w.get(map, lane) + field->offset + ordinal * field->size,
              std::as_bytes(std::span(&bits, 1)).first(field->size), lane);
    });
  };
}

Execute decode_publish(Decoder& d) {
  d.ignore({"global", "shared::cta", "tensormap::generic"});
  d.take_ordering();
  d.converge();
  d.require(d.immediate(2) == sizeof(TensorMap));
  return [to = d.address(0, Space::global), from = d.address(1, Space::shared)](Warp& w, u32 lanes) {
    const int lane = std::countr_zero(lanes);
    w.begin_access();
    w.store(to.space, w.get(to, lane),
            {w.load(from.space, w.get(from, lane), sizeof(TensorMap), lane), sizeof(TensorMap)}, lane);
  };
}

}  // namespace

void add_tensor_map_ops(Opcodes& table) {
  table["tensormap.replace"] = decode_replace;
  table["tensormap.cp_fenceproxy"] = decode_publish;
}

}  // namespace tilefuzz::emu::ptx
