#include "emulator/amdgpu/code_object.h"

#include <nlohmann/json.hpp>

#include "base/gpus.h"
#include "emulator/elf_file.h"

namespace tilefuzz::emu {
namespace {

std::string load_segments(const ByteReader& file, const Elf64_Ehdr& header) {
  constexpr uint64_t kLargest = uint64_t{1} << 28;
  std::string image;
  ByteReader table = file.from(header.e_phoff);
  for (int i = 0; i < header.e_phnum; ++i) {
    const auto segment = table.read<Elf64_Phdr>();
    if (segment.p_type != PT_LOAD) continue;
    if (segment.p_vaddr > kLargest || segment.p_memsz > kLargest || segment.p_filesz > segment.p_memsz) {
      throw DamagedCode("the code object has a segment of impossible size");
    }
    image.resize(std::max<uint64_t>(image.size(), segment.p_vaddr + segment.p_memsz));
    image.replace(segment.p_vaddr, segment.p_filesz, file.from(segment.p_offset).bytes(segment.p_filesz));
  }
  return image;
}

nlohmann::json read_metadata(ByteReader notes) {
  constexpr uint32_t kMetadataNote = 32;
  const auto padded = [](uint64_t size) { return (size + 3) / 4 * 4; };
  while (!notes.empty()) {
    const auto note = notes.read<Elf64_Nhdr>();
    notes.bytes(padded(note.n_namesz));
    const std::string_view content = notes.bytes(padded(note.n_descsz)).substr(0, note.n_descsz);
    if (note.n_type == kMetadataNote) return nlohmann::json::from_msgpack(content);
  }
  throw DamagedCode("the code object has no kernel metadata");
}

// Kernels that are written in assembly often have no note of their target.
std::string arch_of(const Elf64_Ehdr& header, const nlohmann::json& metadata) {
  const std::string target = metadata.value("amdhsa.target", "");  // amdgcn-amd-amdhsa--gfx942:xnack-
  const std::string processor = target.substr(0, target.find(':'));
  if (const size_t name = processor.find("-gfx"); name != std::string::npos) return processor.substr(name + 1);
  for (const Gpu& gpu : listed_gpus()) {
    if (gpu.is_amd() && gpu.elf_machine == (header.e_flags & 0xff)) return std::string(gpu.name);
  }
  throw DamagedCode("the code object names no AMD GPU that tilefuzz knows");
}

uint64_t find_symbol(ByteReader symbols, const ByteReader& names, const std::string& name) {
  while (!symbols.empty()) {
    const auto symbol = symbols.read<Elf64_Sym>();
    if (names.from(symbol.st_name).text() == name) return symbol.st_value;
  }
  throw DamagedCode("the code object lacks the symbol " + name);
}

}  // namespace

CodeObject::CodeObject(std::string_view file) {
  constexpr uint16_t kAmdgpu = 224;
  const ByteReader bytes(file);
  const ElfFile elf(file);
  const Elf64_Ehdr& header = elf.header();
  if (header.e_machine != kAmdgpu) throw DamagedCode("the ELF file is not for an AMD GPU");

  image = load_segments(bytes, header);
  text_address = elf.section(".text").address;
  text_size = elf.section(".text").bytes.size();
  ByteReader(image).from(text_address).bytes(text_size);
  lines = LineTable(elf.section(".debug_line").bytes, elf.section(".debug_line_str").bytes);

  try {
    const nlohmann::json metadata = read_metadata(ByteReader(elf.section(".note").bytes));
    arch = arch_of(header, metadata);
    for (const nlohmann::json& entry : metadata.at("amdhsa.kernels")) {
      const uint64_t address = find_symbol(ByteReader(elf.section(".dynsym").bytes),
                                           ByteReader(elf.section(".dynstr").bytes), entry.at(".symbol"));
      Kernel& kernel = kernels[entry.at(".name")];
      kernel.descriptor = ByteReader(image).from(address).read<KernelDescriptor>();
      kernel.entry = address + kernel.descriptor.entry_offset;
      kernel.max_threads = entry.at(".max_flat_workgroup_size");
      for (const nlohmann::json& argument : entry.value(".args", nlohmann::json::array())) {
        kernel.arguments.push_back({argument.at(".value_kind"), argument.at(".offset"), argument.at(".size"),
                                    argument.value(".name", "") == "pad"});
      }
    }
  } catch (const nlohmann::json::exception& error) {
    throw DamagedCode(std::string("the code object's metadata is damaged: ") + error.what());
  }
}

}  // namespace tilefuzz::emu
