#include "emulator/amdgpu/line_table.h"

#include <algorithm>

#include "emulator/byte_reader.h"

namespace tilefuzz::emu {
namespace {

struct Header {
  uint8_t instruction_bytes;
  int8_t line_base;
  uint8_t line_range;
  std::string_view argument_counts;  // Of the standard opcodes.
};

// The first folder is the compiler's own, which a path from there does not need.
std::string in_folder(const std::vector<std::string>& folders, uint64_t folder, const std::string& name) {
  return folder == 0 || folder >= folders.size() || name.starts_with('/') ? name : folders[folder] + "/" + name;
}

// A DWARF 5 table of directories or of files. Returns each entry's path.
std::vector<std::string> read_entries(ByteReader& in, std::string_view strings,
                                      const std::vector<std::string>& folders) {
  enum : uint8_t { kPath = 1, kFolder = 2, kString = 0x08, kUdata = 0x0f, kData16 = 0x1e, kLineStrp = 0x1f };
  std::vector<std::pair<uint64_t, uint64_t>> fields(in.read<uint8_t>());
  for (auto& [content, form] : fields) {
    content = in.leb128();
    form = in.leb128();
  }
  std::vector<std::string> paths;
  for (uint64_t count = in.leb128(); count > 0 && !fields.empty(); --count) {
    std::string& path = paths.emplace_back();
    for (const auto& [content, form] : fields) {
      std::string_view text;
      uint64_t number = 0;
      switch (form) {
        case kString: text = in.text(); break;
        case kLineStrp: text = ByteReader(strings).from(in.read<uint32_t>()).text(); break;
        case kUdata: number = in.leb128(); break;
        case kData16: in.bytes(16); break;
        default: throw DamagedCode("the line table uses an unknown form");
      }
      if (content == kPath) path = text;
      if (content == kFolder) path = in_folder(folders, number, path);
    }
  }
  return paths;
}

std::vector<std::string> read_files(ByteReader& in, int version, std::string_view strings) {
  if (version >= 5) return read_entries(in, strings, read_entries(in, strings, {}));
  std::vector<std::string> folders(1);  // Both are numbered from 1.
  std::vector<std::string> files(1);
  for (std::string_view name = in.text(); !name.empty(); name = in.text()) folders.emplace_back(name);
  for (std::string_view name = in.text(); !name.empty(); name = in.text()) {
    files.push_back(in_folder(folders, in.leb128(), std::string(name)));
    in.leb128();  // Its time, and its size.
    in.leb128();
  }
  return files;
}

void run_program(ByteReader in, const Header& header, uint64_t first_file, std::vector<LineTable::Row>& rows) {
  enum : uint8_t {
    kExtended = 0,
    kCopy = 1,
    kAdvancePc = 2,
    kAdvanceLine = 3,
    kSetFile = 4,
    kConstAddPc = 8,
    kFixedAdvancePc = 9
  };
  enum : uint8_t { kEndSequence = 1, kSetAddress = 2 };
  const LineTable::Row initial{.address = 0, .file = first_file + 1, .line = 1};
  const size_t first_special = header.argument_counts.size() + 1;
  LineTable::Row row = initial;
  while (!in.empty()) {
    const auto opcode = in.read<uint8_t>();
    if (opcode >= first_special) {
      row.address += (opcode - first_special) / header.line_range * header.instruction_bytes;
      row.line += header.line_base + (opcode - first_special) % header.line_range;
      rows.push_back(row);
      continue;
    }
    switch (opcode) {
      case kExtended: {
        ByteReader extended(in.bytes(in.leb128()));
        const auto kind = extended.read<uint8_t>();
        if (kind == kSetAddress) row.address = extended.read<uint64_t>();
        if (kind == kEndSequence) {
          rows.push_back({.address = row.address, .file = 0, .line = 0});
          row = initial;
        }
        break;
      }
      case kCopy: rows.push_back(row); break;
      case kAdvancePc: row.address += in.leb128() * header.instruction_bytes; break;
      case kAdvanceLine: row.line += in.leb128(true); break;
      case kSetFile: row.file = first_file + in.leb128(); break;
      case kConstAddPc: row.address += (255 - first_special) / header.line_range * header.instruction_bytes; break;
      case kFixedAdvancePc: row.address += in.read<uint16_t>(); break;
      default:
        for (int i = 0; i < header.argument_counts[opcode - 1]; ++i) in.leb128();
    }
  }
}

}  // namespace

LineTable::LineTable(std::string_view debug_line, std::string_view debug_line_str) {
  for (ByteReader units(debug_line); !units.empty();) {
    ByteReader unit(units.bytes(units.read<uint32_t>()));
    const auto version = unit.read<uint16_t>();
    if (version >= 5) unit.bytes(2);  // The sizes of an address and a segment.
    ByteReader in(unit.bytes(unit.read<uint32_t>()));
    Header header{};
    header.instruction_bytes = in.read<uint8_t>();
    in.bytes(version >= 4 ? 2 : 1);
    header.line_base = in.read<int8_t>();
    header.line_range = in.read<uint8_t>();
    header.argument_counts = in.bytes(in.read<uint8_t>() - 1);
    if (header.line_range == 0) throw DamagedCode("the line table has no line range");

    const uint64_t first_file = files_.size();
    for (std::string& path : read_files(in, version, debug_line_str)) files_.push_back(std::move(path));
    run_program(unit, header, first_file, rows_);
  }
  std::ranges::stable_sort(rows_, {}, &Row::address);
}

std::optional<SourceLine> LineTable::line_at(uint64_t address) const {
  const auto after = std::ranges::upper_bound(rows_, address, {}, &Row::address);
  if (after == rows_.begin()) return std::nullopt;
  const Row& row = *std::prev(after);
  if (row.line == 0 || row.file >= files_.size()) return std::nullopt;
  return SourceLine{.path = files_[row.file], .number = static_cast<uint32_t>(row.line)};
}

std::string LineTable::find(uint64_t address) const {
  const std::optional<SourceLine> line = line_at(address);
  return line ? in_brief(*line) : "";
}

}  // namespace tilefuzz::emu
