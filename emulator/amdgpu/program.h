// A code object, decoded and ready to launch.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "emulator/amdgpu/code_object.h"
#include "emulator/amdgpu/instruction.h"
#include "emulator/checks/global_races.h"
#include "emulator/executable.h"

namespace tilefuzz::emu {

class Program final : public Executable {
 public:
  static constexpr uint64_t kLoadAddress = Memory::middle_of(3);

  // Throws DamagedCode, or Stop where the emulator lacks the architecture.
  explicit Program(std::string_view file);

  void launch(const Launch& launch, GlobalRaces& global) override;
  std::vector<std::pair<uint64_t, uint64_t>> parameters(const std::string& kernel) override;
  KernelLimits limits(const std::string& kernel) override;
  void take_coverage(const std::string& kernel, Coverage& coverage) override;

  [[nodiscard]] const CodeObject& object() const { return object_; }
  [[nodiscard]] const Gpu& gpu() const { return gpu_; }

  // The instruction at an address. Throws Stop where none starts there.
  [[nodiscard]] const Instruction* at(uint64_t address) const;
  // "file:line" where the code object has lines, and the instruction's text.
  [[nodiscard]] std::string describe(const Instruction& in) const;
  [[nodiscard]] std::string describe(uint32_t site) const { return describe(instructions_[site]); }
  [[nodiscard]] Place place_of(uint32_t site, const std::string& kernel) const;
  [[nodiscard]] const Instruction& instruction(uint32_t site) const { return instructions_[site]; }
  [[nodiscard]] uint32_t site_of(const Instruction* in) const { return in - instructions_.data(); }
  void mark_run(const Instruction* first, const Instruction* last) { coverage_.mark(site_of(first), site_of(last)); }

  // One past the last VGPR, and AGPR, that some code names.
  struct RegisterEnds {
    int vgprs = 1;
    int agprs = kFirstAgpr;
  };
  // Of all that a wave could run, once it starts at `entry`.
  RegisterEnds registers_from(const Instruction* entry);

 private:
  [[nodiscard]] const Kernel& find_kernel(const std::string& name) const;
  [[nodiscard]] std::optional<SourceLine> line_near(uint64_t address) const;

  CodeObject object_;
  const Gpu& gpu_;
  std::vector<Instruction> instructions_;
  std::vector<int32_t> index_of_word_;  // -1 inside an instruction.
  SiteMarks coverage_;
  std::map<const Instruction*, RegisterEnds> registers_;
};

}  // namespace tilefuzz::emu
