// The sections of a 64-bit ELF file.
#pragma once

#include <elf.h>

#include <map>

#include "emulator/byte_reader.h"

namespace tilefuzz::emu {

// It points into the file's bytes. Its constructor throws DamagedCode.
class ElfFile {
 public:
  struct Section {
    uint64_t address = 0;
    std::string_view bytes;
  };

  explicit ElfFile(std::string_view bytes) {
    if (!bytes.starts_with(ELFMAG)) throw DamagedCode("the code object is not an ELF file");
    const ByteReader file(bytes);
    header_ = file.from(0).read<Elf64_Ehdr>();
    const auto entry = [&](uint64_t i) {
      return file.from(header_.e_shoff).from(i * sizeof(Elf64_Shdr)).read<Elf64_Shdr>();
    };
    const ByteReader names = file.from(entry(header_.e_shstrndx).sh_offset);
    for (uint64_t i = 0; i < header_.e_shnum; ++i) {
      const Elf64_Shdr s = entry(i);
      // A cubin's shared memory is a section of a type of its own, which takes no room in the file either.
      if (s.sh_type == SHT_NOBITS || (s.sh_type > SHT_LOPROC && header_.e_machine == EM_CUDA)) continue;
      sections_[names.from(s.sh_name).text()] = {.address = s.sh_addr,
                                                 .bytes = file.from(s.sh_offset).bytes(s.sh_size)};
    }
  }

  [[nodiscard]] const Elf64_Ehdr& header() const { return header_; }
  // Empty where there is none.
  [[nodiscard]] Section section(std::string_view name) const {
    return sections_.contains(name) ? sections_.at(name) : Section{};
  }

 private:
  Elf64_Ehdr header_{};
  std::map<std::string_view, Section> sections_;
};

}  // namespace tilefuzz::emu
