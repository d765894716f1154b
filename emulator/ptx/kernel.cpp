#include "emulator/ptx/kernel.h"

#include <fmt/format.h>

#include "emulator/ptx/late_reads.h"
#include "emulator/ptx/opcodes.h"

namespace tilefuzz::emu::ptx {
namespace {

std::string source_line(const Module& module, const Statement& s) {
  const auto file = module.files.find(s.location.file);
  if (s.location.line == 0 || file == module.files.end()) return {};
  return fmt::format("{}:{}", file->second.substr(file->second.rfind('/') + 1), s.location.line);
}

// On one line, and without the middle of a long list of registers.
std::string abridge(std::string_view text) {
  std::string line;
  for (const char c : text) {
    const bool is_blank = static_cast<u8>(c) <= ' ';
    if (!is_blank || !line.ends_with(' ')) line += is_blank ? ' ' : c;
  }
  if (line.ends_with(' ')) line.pop_back();
  constexpr size_t kLongest = 140;
  return line.size() <= kLongest ? line : line.substr(0, 90) + " ... " + line.substr(line.size() - 40);
}

}  // namespace

Kernel::Kernel(const Module& module, const Function& entry, const VariableAddresses& variables, const Gpu& gpu)
    : entry(entry), layout(module, entry, variables) {
  for (const Layout::Placed& function : layout.functions) {
    for (const Statement& statement : function.function->body) {
      code.push_back(decode(statement, layout, function, gpu));
      coverage.add_site(source_line(module, statement), statement.words);
    }
  }
  mark_late_reads(code);
  copies.resize(code.size());
  const auto first_of = [](const std::vector<u32>& watches) {
    return watches.empty() ? -1 : static_cast<i32>(watches[0]);
  };
  u16 in_a_row = 0;
  for (size_t site = code.size(); site-- > 0;) {
    Instruction& in = code[site];
    const bool is_copy = in.copy && in.statement->guard.empty();
    if (is_copy) copies[site] = {(*in.copy)[0], (*in.copy)[1], first_of(in.watched_writes), first_of(in.watched_reads)};
    in.copies_in_a_row = in_a_row = is_copy ? saturate<u16>(in_a_row + 1) : 0;
  }
}

Place Kernel::place_of(u32 site) const {
  const Module& module = layout.module;
  const Statement& s = *code[site].statement;
  Place place;
  for (Location at = s.location;; at = module.calls[at.caller]) {
    const auto file = module.files.find(at.file);
    if (at.line != 0 && file != module.files.end()) place.lines.push_back({std::string(file->second), at.line});
    if (at.caller == 0) break;
  }
  if (place.lines.empty()) place.instruction = fmt::format("{} in {}", fmt::join(s.words, "."), entry.name);
  return place;
}

std::string Kernel::describe(u32 site) const {
  const Statement& s = *code[site].statement;
  const std::string line = source_line(layout.module, s);
  return fmt::format("{} ({})", line.empty() ? fmt::format("line {} of the PTX", s.ptx_line) : line, abridge(s.text));
}

}  // namespace tilefuzz::emu::ptx
