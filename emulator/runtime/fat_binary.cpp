#include "emulator/runtime/fat_binary.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/gpus.h"
#include "base/shared_library.h"
#include "emulator/elf_file.h"
#include "emulator/stop.h"

namespace tilefuzz {
namespace {

using emu::ByteReader;
using emu::unsupported;

constexpr std::string_view kFatMagic = "\x50\xed\x55\xba";
constexpr std::string_view kBundleMagic = "__CLANG_OFFLOAD_BUNDLE__";

// NVIDIA does not document these. They are as nvcc 13.0 writes them.
struct FatHeader {
  uint32_t magic;
  uint16_t version, header_bytes;
  uint64_t bytes;
};
struct FatEntry {
  static constexpr uint16_t kPtx = 1;
  static constexpr uint64_t kLz4 = 0x2000, kZstd = 0x8000;

  uint16_t kind, version;
  uint32_t header_bytes;
  uint64_t bytes;
  uint32_t compressed_bytes, options, isa, sm;
  uint64_t name, flags, unused, plain_bytes;
};

std::string decompress(const FatEntry& entry, std::string_view bytes) {
  if ((entry.flags & (FatEntry::kLz4 | FatEntry::kZstd)) == 0) return std::string(bytes);
  const bool is_zstd = (entry.flags & FatEntry::kZstd) != 0;
  const std::optional<SharedLibrary> library = SharedLibrary::find({is_zstd ? "libzstd.so.1" : "liblz4.so.1"});
  if (!library) unsupported("libzstd or liblz4, for compressed PTX: install them, or build with --no-compress");
  bytes = bytes.substr(0, entry.compressed_bytes);
  std::string plain(entry.plain_bytes, '\0');
  size_t size = 0;
  if (is_zstd) {
    size_t (*zstd)(void*, size_t, const void*, size_t) = nullptr;
    library->bind(zstd, "ZSTD_decompress");
    size = zstd(plain.data(), plain.size(), bytes.data(), bytes.size());
  } else {
    int (*lz4)(const char*, char*, int, int) = nullptr;
    library->bind(lz4, "LZ4_decompress_safe");
    size = lz4(bytes.data(), plain.data(), static_cast<int>(bytes.size()), static_cast<int>(plain.size()));
  }
  if (size > plain.size()) throw emu::DamagedCode("the fat binary's PTX is damaged");
  return plain;
}

// The latest that the architecture can run.
Image read_fat_binary(ByteReader file, int sm) {
  const auto header = file.from(0).read<FatHeader>();
  Image best;
  uint32_t best_sm = 0;
  for (ByteReader rest(file.from(header.header_bytes).bytes(header.bytes)); !rest.empty();) {
    const auto entry = rest.from(0).read<FatEntry>();
    rest.bytes(std::max<uint64_t>(entry.header_bytes, sizeof(FatEntry)));
    const std::string_view bytes = rest.bytes(entry.bytes);
    if (entry.kind != FatEntry::kPtx || std::cmp_greater(entry.sm, sm) || entry.sm < best_sm) continue;
    best_sm = entry.sm;
    best.ptx = decompress(entry, bytes);
    std::erase(best.ptx, '\0');
  }
  if (best.ptx.empty())
    unsupported("SASS, and the program has no PTX for this architecture: build with code=compute_XX too");
  return best;
}

// clang's manual, "Clang Offload Bundler".
Image read_bundle(const ByteReader& file, const std::string& arch) {
  ByteReader table = file.from(kBundleMagic.size());
  for (auto count = table.read<uint64_t>(); count > 0; --count) {
    const auto [offset, size, id_size] = table.read<std::array<uint64_t, 3>>();
    const std::string_view id = table.bytes(id_size);
    if (id.substr(0, id.find(':')).ends_with("--" + arch)) return {.code = std::string(file.from(offset).bytes(size))};
  }
  throw emu::Stop(emu::Stop::Reason::unsupported, "the program has no code for " + arch);
}

Image read_image(std::string_view bytes, const std::string& arch) {
  // Text may end sooner than a magic number does.
  const auto begins = [&](std::string_view magic) {
    return bytes.size() >= magic.size() && std::ranges::mismatch(magic, bytes).in1 == magic.end();
  };
  const ByteReader file(bytes);
  if (begins(kFatMagic)) return read_fat_binary(file, sm_of(arch));
  if (begins(kBundleMagic)) return read_bundle(file, arch);
  if (begins("CCOB")) unsupported("compressed offload bundles: build with --no-offload-compress");
  if (!begins(ELFMAG)) return {.ptx = std::string(file.from(0).text())};
  const auto header = file.from(0).read<Elf64_Ehdr>();
  return {.code = std::string(bytes.substr(0, header.e_shoff + uint64_t{header.e_shnum} * sizeof(Elf64_Shdr)))};
}

}  // namespace

Image image_at(const void* start, const std::string& arch) {
  constexpr size_t kLongest = size_t{1} << 32;
  return read_image({static_cast<const char*>(start), kLongest}, arch);
}

Image image_in_library(std::string_view library, const std::string& arch) {
  const char* name = gpu_of(arch).is_nvidia() ? ".nv_fatbin" : ".hip_fatbin";
  const std::string_view section = emu::ElfFile(library).section(name).bytes;
  return section.empty() ? Image{} : read_image(section, arch);
}

}  // namespace tilefuzz
