#include "harness/compile/compile.h"

#include <fmt/format.h>

#include "base/gpus.h"
#include "emulator/runtime/fat_binary.h"
#include "emulator/stop.h"
#include "harness/compile/cache.h"
#include "harness/compile/compiler_run.h"
#include "harness/compile/together.h"

namespace tilefuzz {
namespace {

bool is_ptx(std::string_view code) {
  return code.find(".version") != std::string_view::npos && code.find('\0') >= code.size() - 1;
}

// A refusal can take as long as a compile, and so is kept too.
std::string compile_source(const Code& code, const Toolchain& toolchain, const std::string& arch,
                           const Cancel& cancel) {
  const std::optional<CacheKeys> keys = cache_keys(code, toolchain, arch);
  if (std::optional<std::string> image = keys ? read_cache(keys->output) : std::nullopt) return std::move(*image);
  if (const std::optional<std::string> reason = keys ? read_cache(keys->refusal) : std::nullopt)
    throw CaseEnded(Status::refused, *reason);
  try {
    std::string image = run_compiler(code, toolchain, arch, cancel);
    if (keys) write_cache(keys->output, image);
    return image;
  } catch (const CompileFailed& failed) {
    const std::optional<std::string> reason = refusal_in(failed.result.reason, code);
    if (!reason) throw;
    if (keys) write_cache(keys->refusal, *reason);
    throw CaseEnded(Status::refused, *reason);
  }
}

// Each unit's object file lies beside the source, as a header does. A unit sees the headers and flags that the source
// does.
Code with_units_compiled(const Code& code, const Toolchain& toolchain, const std::string& arch, const Cancel& cancel) {
  Code linked = code;
  for (const auto& [name, text] : code.units) {
    Code unit = code;
    unit.name = name;
    unit.bytes = text;
    unit.is_unit = true;
    linked.headers[name + ".o"] = compile_source(unit, toolchain, arch, cancel);
    linked.flags.insert(linked.flags.end(), {"-Xlinker", name + ".o"});
  }
  return linked;
}

Image device_code_in(const std::string& library, const std::string& arch) {
  try {
    return image_in_library(library, arch);
  } catch (const emu::Stop& stop) {
    throw CaseEnded(Status::unrunnable, stop.what());
  }
}

}  // namespace

Binary compile(const Code& code, const std::string& arch, const Cancel& cancel) {
  const fs::path extension = fs::path(code.name).extension();
  const bool ready =
      code.name.empty() || extension == ".hsaco" || extension == ".co" || extension == ".cubin" || extension == ".ptx";
  Binary binary;
  for (const auto& [name, bytes] : code.modules) binary[name].code = bytes;
  if (ready && !code.name.empty()) binary[""].code = code.bytes;
  if (!ready) {
    const Toolchain& toolchain = toolchain_for(arch, code.has_host_code);
    const std::optional<SharedLibraryPart> part = code.has_host_code ? find_part(code, arch) : std::nullopt;
    if (part) binary[kSuffixModule].code = part->suffix;
    const std::string output =
        part ? part->library
             : compile_source(with_units_compiled(code, toolchain, arch, cancel), toolchain, arch, cancel);
    binary[""] = code.has_host_code ? device_code_in(output, arch) : toolchain.read_output(output);
    if (code.has_host_code) binary[kHostModule].code = output;
  }
  for (auto& [name, image] : binary) {
    if (code.ptx.contains(name)) image.ptx = code.ptx.at(name);
    if (gpu_of(arch).is_nvidia() && is_ptx(image.code)) image.ptx = image.code;
  }
  return binary;
}

void require_compiler(const std::string& arch) {
  try {
    compile({.name = "empty.cu", .bytes = "extern \"C\" __attribute__((global)) void empty() {}\n"}, arch);
  } catch (const CaseEnded& error) {
    throw CannotCheck(fmt::format("{} cannot compile for {}: {}", toolchain_for(arch).version, arch, error.what()));
  }
}

}  // namespace tilefuzz
