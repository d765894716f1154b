#include "emulator/ptx/tensor_map.h"

#include <fmt/format.h>

#include <cstring>

#include "emulator/stop.h"

namespace tilefuzz::emu::ptx {

namespace {

// CuTe DSL's host code writes this itself, and does not call the driver. No manual has it: these are the fields with
// which that DSL's own GEMMs come out right.
struct HardwareMap {
  u64 address;
  u32 is_im2col : 1, version : 3, last_dimension : 3, element : 4, interleave : 2, swizzle_mode : 2, fills_nan : 1,
      rounds_to_tf32 : 1, l2_promotion : 2, atomicity : 2, : 11;
  std::array<u32, 4> strides;  // In 16 bytes.
  u32 high_strides;            // Four bits for each.
  std::array<u32, 5> last_indices;
  u32 steps : 24, last_in_line : 8;  // Three bits for each step, less one.
  std::array<u8, 4> last_in_box;
};

TensorMap translated(const HardwareMap& from) {
  if (from.is_im2col != 0) unsupported("TMA's im2col");
  // It has a flag for tf32, so the packed types follow bf16.
  const u32 element = from.element + (from.element > static_cast<u32>(TensorMap::Element::bf16) ? 2 : 0);
  TensorMap map{
      .address = from.address,
      .last_dimension = static_cast<u8>(from.last_dimension),
      .element = from.rounds_to_tf32 != 0 ? TensorMap::Element::tf32 : static_cast<TensorMap::Element>(element),
      .interleave = static_cast<u8>(from.interleave),
      .swizzle_mode = static_cast<u8>(from.swizzle_mode),
      .atomicity = static_cast<u8>(from.atomicity),
      .fills_nan = static_cast<u8>(from.fills_nan)};
  for (size_t i = 0; i < map.extents.size(); ++i) {
    map.extents[i] = from.last_indices[i] + 1;
    map.box[i] = (i == 0 ? from.last_in_line : from.last_in_box[i - 1]) + 1;
    map.steps[i] = (from.steps >> 3 * i & 7) + 1;
    if (i > 0) map.strides[i - 1] = (u64{from.high_strides >> 4 * (i - 1) & 15} << 32 | from.strides[i - 1]) << 4;
  }
  return map;
}

}  // namespace

bool TensorMap::has_hardware_layout(const std::byte* bytes) {
  std::array<u64, 2> words{};
  std::memcpy(words.data(), bytes, sizeof(words));
  // Memory that was never written holds no address, and is left for `find_fault`.
  return words[0] >> 56 == 0 && words[1] != 0;
}

TensorMap TensorMap::read(const std::byte* bytes) {
  TensorMap map{};
  std::memcpy(&map, bytes, sizeof(map));
  if (!has_hardware_layout(bytes)) return map;
  HardwareMap hardware{};
  std::memcpy(&hardware, bytes, sizeof(hardware));
  return translated(hardware);
}

u32 TensorMap::element_bits() const {
  constexpr std::array<u8, 16> kBits{8, 16, 32, 32, 64, 64, 16, 32, 32, 64, 16, 32, 32, 4, 4, 6};
  return kBits[static_cast<size_t>(element) % kBits.size()];
}

std::string TensorMap::find_fault() const {
  if (last_dimension > 4 || element > Element::b6_padded || interleave > 2 || swizzle_mode > 3 || atomicity > 3 ||
      fills_nan > 1) {
    return "it has a field that no encoding gives";
  }
  const u64 alignment = is_padded() ? 32 : 16;
  if (address % alignment != 0) return fmt::format("its address is not aligned to {} bytes", alignment);
  for (int i = 0; i <= last_dimension; ++i) {
    if (extents[i] == 0) return "it has an extent of 0";
    if (box[i] == 0 || box[i] > 256) return fmt::format("its box has an extent of {}", box[i]);
    if (steps[i] == 0 || steps[i] > 8) return fmt::format("it has an element stride of {}", steps[i]);
    if (i > 0 && (strides[i - 1] % alignment != 0 || strides[i - 1] >> 40 != 0)) {
      return fmt::format("it has a stride of {} bytes", strides[i - 1]);
    }
  }
  if (is_padded() && (box[0] != 128 || extents[0] % 128 != 0)) return "padded elements come in lines of 128";
  if (element == Element::b4 && (extents[0] % 2 != 0 || box[0] % 2 != 0)) return "4-bit elements come in pairs";
  if (interleave == 0 && (line_bytes() % 16 != 0 || (swizzle_mode != 0 && line_bytes() > 16U << swizzle_mode))) {
    return fmt::format("its box has lines of {} bytes", line_bytes());
  }
  return {};
}

std::vector<TensorMap::Run> TensorMap::runs(const std::array<i32, 5>& corner) const {
  if (const std::string fault = find_fault(); !fault.empty()) illegal("the tensor map is illegal: " + fault);
  if (interleave != 0 || atomicity == 2) unsupported("tensor maps that interleave or flip");
  if (swizzle_mode != 0 && line_bytes() != 16U << swizzle_mode) unsupported("a box that is narrower than its swizzle");
  const i64 bits = element_bits();
  if (corner[0] * bits % (is_padded() ? 16 * bits : 128) != 0) {
    illegal(fmt::format("a box starts at element {} of a line, which is not aligned to 16 bytes", corner[0]));
  }

  std::array<u32, 5> counts{1, 1, 1, 1, 1};
  u64 lines = 1;
  for (int i = 1; i <= last_dimension; ++i) lines *= counts[i] = (box[i] + steps[i] - 1) / steps[i];
  if (lines * line_bytes() > 1 << 18) illegal("a box is larger than shared memory");

  const i64 run_bytes = is_padded() ? 2 * bits : 16;
  const i64 line_end = extents[0] * bits / 8;
  std::vector<Run> runs;
  runs.reserve(lines * line_bytes() / 16);
  for (u32 line = 0; line < lines; ++line) {
    u64 start = address;
    bool is_inside = true;
    for (u32 i = 1, rest = line; i <= last_dimension; rest /= counts[i++]) {
      const i64 coordinate = corner[i] + i64{rest % counts[i]} * steps[i];
      is_inside &= coordinate >= 0 && coordinate < i64{extents[i]};
      start += coordinate * strides[i - 1];
    }
    for (u32 chunk = 0; chunk < line_bytes() / 16; ++chunk) {
      const i64 at = corner[0] * bits / 8 + chunk * run_bytes;
      runs.push_back(
          {.offset = line * line_bytes() + 16 * chunk,
           .bytes = static_cast<u32>(run_bytes),
           .inside = static_cast<u32>(is_inside && at >= 0 ? std::clamp<i64>(line_end - at, 0, run_bytes) : 0),
           .address = start + at});
    }
  }
  return runs;
}

int encode_tensor_map(void* map, int type, u32 rank, void* address, const u64* extents, const u64* strides,
                      const u32* box, const u32* steps, int interleave, int swizzle, int /*l2_promotion*/, int fill) {
  constexpr int kInvalidValue = 1;
  // CUtensorMapDataType has f64, bf16 and f32_ftz in another order.
  constexpr std::array<u8, 16> kElements{0, 1, 2, 3, 4, 5, 6, 7, 9, 10, 8, 11, 12, 13, 14, 15};
  if (rank < 1 || rank > 5 || type < 0 || type > 15 || swizzle < 0 || swizzle > 6) return kInvalidValue;
  TensorMap m{.address = reinterpret_cast<u64>(address),
              .last_dimension = static_cast<u8>(rank - 1),
              .element = static_cast<TensorMap::Element>(kElements[type]),
              .interleave = static_cast<u8>(interleave),
              .swizzle_mode = static_cast<u8>(std::min(swizzle, 3)),
              .atomicity = static_cast<u8>(std::max(swizzle - 3, 0)),
              .fills_nan = static_cast<u8>(fill)};
  for (u32 i = 0; i < rank; ++i) {
    m.extents[i] = extents[i] > UINT32_MAX ? 0 : extents[i];
    m.box[i] = box[i];
    m.steps[i] = saturate<u8>(steps[i]);
    if (i > 0) m.strides[i - 1] = strides[i - 1];
  }
  if (!m.find_fault().empty()) return kInvalidValue;
  std::memcpy(map, &m, sizeof(m));
  return 0;
}

}  // namespace tilefuzz::emu::ptx
