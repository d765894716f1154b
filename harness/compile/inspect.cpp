#include "harness/compile/inspect.h"

#include <elf.h>

#include <algorithm>
#include <optional>

#include "base/errors.h"
#include "emulator/amdgpu/code_object.h"
#include "emulator/amdgpu/disassembler.h"
#include "emulator/elf_file.h"
#include "emulator/stop.h"

namespace tilefuzz {
namespace {

struct Contents {
  std::optional<bool> holds_instruction;  // Nothing where the code cannot be read.
  int64_t scratch_bytes = 0;
};

Contents read_code_object(const std::string& code, const std::string& instruction) {
  const emu::CodeObject object(code);
  Contents contents;
  for (const auto& kernel : object.kernels) {
    contents.scratch_bytes = std::max<int64_t>(contents.scratch_bytes, kernel.second.descriptor.scratch_bytes);
  }
  if (instruction.empty()) return contents;
  try {
    const emu::Disassembler disassembler(object.arch);
    contents.holds_instruction = false;
    std::string_view rest = std::string_view(object.image).substr(object.text_address, object.text_size);
    while (rest.size() >= 4 && contents.holds_instruction == false) {
      const auto [text, size] = disassembler.decode(rest);
      contents.holds_instruction = text.starts_with(instruction);
      rest.remove_prefix(size);
    }
  } catch (const emu::Stop&) {
    contents.holds_instruction.reset();
  }
  return contents;
}

// .nv.info is a list of attributes: a format, a kind, and two bytes that are the value or else its size.
int64_t frame_bytes(const std::string& cubin) {
  constexpr uint8_t kSized = 4;
  constexpr uint8_t kFrameSize = 0x11;
  int64_t most = 0;
  for (emu::ByteReader info(emu::ElfFile(cubin).section(".nv.info").bytes); !info.empty();) {
    const auto format = info.read<uint8_t>();
    const auto kind = info.read<uint8_t>();
    const auto size = info.read<uint16_t>();
    if (format != kSized) continue;
    const emu::ByteReader value(info.bytes(size));
    if (kind == kFrameSize) most = std::max<int64_t>(most, value.from(4).read<uint32_t>());
  }
  return most;
}

// With a suffix, only the kernels whose names have it count, and there may be none.
std::optional<bool> ptx_holds(std::string_view ptx, const std::string& instruction, std::string_view suffix) {
  constexpr std::string_view kEntry = ".entry ";
  if (suffix.empty()) return ptx.find(instruction) != std::string::npos;
  std::optional<bool> holds;
  for (size_t start = ptx.find(kEntry), end = 0; start != std::string::npos; start = end) {
    end = ptx.find(kEntry, start + 1);
    const std::string_view kernel = ptx.substr(start, end - start);
    if (kernel.find(suffix) < kernel.find('('))
      holds = holds.value_or(false) || kernel.find(instruction) != std::string::npos;
  }
  return holds;
}

Contents read_image(const Image& image, const std::string& instruction, std::string_view suffix) {
  Contents contents;
  if (!image.ptx.empty()) contents.holds_instruction = ptx_holds(image.ptx, instruction, suffix);
  if (!image.code.starts_with(ELFMAG)) return contents;
  try {
    if (emu::ElfFile(image.code).header().e_machine != EM_CUDA) return read_code_object(image.code, instruction);
    contents.scratch_bytes = frame_bytes(image.code);
  } catch (const emu::DamagedCode& error) {
    throw BadInput(error.what());
  }
  return contents;
}

}  // namespace

Inspection inspect(const Binary& binary, const std::string& instruction) {
  Inspection inspection;
  bool is_readable = true;
  const std::string suffix = binary.contains(kSuffixModule) ? binary.at(kSuffixModule).code : "";
  for (const auto& module : binary) {
    if (module.first == kHostModule || module.first == kSuffixModule) continue;
    const Contents contents = read_image(module.second, instruction, suffix);
    inspection.has_code |= !module.second.code.empty();
    inspection.scratch_bytes = std::max(inspection.scratch_bytes, contents.scratch_bytes);
    inspection.holds_instruction |= !instruction.empty() && contents.holds_instruction == true;
    is_readable &= contents.holds_instruction.has_value();
  }
  if (!instruction.empty() && is_readable && !inspection.holds_instruction) {
    throw CaseEnded(Result::failure(Kind::compile_error, "the compiled code does not hold " + instruction));
  }
  return inspection;
}

}  // namespace tilefuzz
