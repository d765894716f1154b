#include "harness/executor/trace.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <functional>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "emulator/ptx/tensor_map.h"

namespace tilefuzz {
namespace {

using Encode = decltype(emu::ptx::encode_tensor_map);

// A plain function pointer carries no state, and a target may keep it after the trace has ended.
Encode* real_encode = nullptr;
std::function<void(const Json&)> on_encode;

int encode_and_note(void* map, int type, uint32_t rank, void* address, const uint64_t* extents, const uint64_t* strides,
                    const uint32_t* box, const uint32_t* steps, int interleave, int swizzle, int promotion, int fill) {
  const int error =
      real_encode(map, type, rank, address, extents, strides, box, steps, interleave, swizzle, promotion, fill);
  if (error != 0 || !on_encode) return error;
  on_encode({{"bytes", to_hex({static_cast<const std::byte*>(map), sizeof(emu::ptx::TensorMap)})},
             {"address", reinterpret_cast<uint64_t>(address)},
             {"extents", std::vector(extents, extents + rank)},
             {"strides", std::vector(strides, strides + rank - 1)},
             {"box", std::vector(box, box + rank)},
             {"steps", std::vector(steps, steps + rank)},
             {"modes", {type, interleave, swizzle, promotion, fill}}});
  return 0;
}

}  // namespace

std::string to_hex(std::span<const std::byte> bytes) {
  return fmt::format("{:02x}", fmt::join(std::span(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()), ""));
}

Trace::Trace(const std::string& path, Device& device, bool logs_stores) : file_(path), device_(device) {
  if (logs_stores) device.log_stores(&stores_);
  on_encode = [this](const Json& entry) { add("tensor_maps", entry); };
}

// NOLINTNEXTLINE(bugprone-exception-escape): only a lack of memory can throw.
Trace::~Trace() {
  on_encode = nullptr;
  device_.log_stores(nullptr);
  std::vector<int64_t> rows;
  for (const emu::StoreLog::Store& s : stores_.stores)
    rows.insert(rows.end(), {static_cast<int64_t>(s.offset), s.bytes, s.workgroup, s.wave, s.lane, s.site});
  add("stores", {{"sites", stores_.sites}, {"rows", rows}});
}

void Trace::add(const char* list, const Json& entry) {
  file_ << Json::array({list, entry}).dump(-1, ' ', false, Json::error_handler_t::replace) << '\n' << std::flush;
}

void Trace::add_buffer(const GuardedBuffer& buffer, const void* address) {
  constexpr size_t kMostPrinted = size_t{1} << 24;
  Json entry{{"name", buffer.name},
             {"address", reinterpret_cast<uint64_t>(address)},
             {"size", buffer.size() + buffer.slack},
             {"bytes", buffer.bytes.size() <= kMostPrinted ? to_hex(buffer.bytes) : ""},
             {"fill", 0},
             {"line_bits", buffer.spread.line_bits},
             {"gap", buffer.spread.gap_bytes}};
  if (buffer.bytes.size() > kMostPrinted) entry["is_too_large"] = true;
  if (buffer.generated) entry["generated"] = hex_of(*buffer.generated);
  add("buffers", entry);
}

void Trace::add_workspace(const void* address, uint64_t size, std::byte fill) {
  add("buffers", {{"name", "a workspace"},
                  {"address", reinterpret_cast<uint64_t>(address)},
                  {"size", size},
                  {"bytes", ""},
                  {"fill", std::to_integer<int>(fill)}});
}

void Trace::add_launch(const tf_launch& launch, const tf_launch_options& options) {
  add("launches", {{"kernel", launch.kernel},
                   {"grid", launch.grid},
                   {"block", launch.block},
                   {"shared_bytes", launch.shared_bytes},
                   {"cluster", options.cluster},
                   {"overlaps_previous", options.overlaps_previous != 0},
                   {"arguments", to_hex({static_cast<const std::byte*>(launch.arguments), launch.argument_bytes})}});
}

void Trace::add_text(const std::string& part, std::string_view text) { add("texts", {{"part", part}, {"text", text}}); }

void* Trace::watch(const std::string& name, void* function) {
  if (name != "cuTensorMapEncodeTiled") return function;
  real_encode = reinterpret_cast<Encode*>(function);
  return reinterpret_cast<void*>(encode_and_note);
}

Json Trace::read(const fs::path& path) {
  Json lists;
  for (const char* list : {"buffers", "launches", "tensor_maps", "texts", "stores"}) lists[list] = Json::array();
  for (const std::string& line : split(fs::exists(path) ? read_file(path) : "", '\n')) {
    Json entry = Json::parse(line, nullptr, false);
    if (!entry.is_discarded()) lists[entry[0].get<std::string>()].push_back(std::move(entry[1]));
  }
  return lists;
}

}  // namespace tilefuzz
