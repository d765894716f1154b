#include "harness/compile/compile.h"

#include <fmt/format.h>

#include "base/gpus.h"
#include "base/process.h"
#include "base/text.h"
#include "emulator/runtime/fat_binary.h"
#include "emulator/stop.h"
#include "harness/compile/cache.h"
#include "harness/compile/includes.h"
#include "harness/compile/toolchain.h"
#include "harness/model/result.h"

namespace tilefuzz {
namespace {

std::string cache_key(const Code& code, const Toolchain& toolchain, const std::string& arch,
                      const std::string& includes) {
  std::string all = includes;
  const auto add = [&](const std::string& part) { all += std::to_string(part.size()) + ':' + part; };
  add(toolchain.version);
  // Included files count by their content, so that the key does not depend on where a checkout lies.
  const std::vector<std::string> command =
      toolchain.command({.name = code.name, .flags = code.flags, .is_unit = code.is_unit}, arch);
  for (size_t i = 1; i < command.size(); ++i) add(command[i]);
  add(code.bytes);
  for (const auto& header : toolchain.headers) add(header.second);
  for (const auto& [name, text] : code.headers) {
    add(name);
    add(text);
  }
  return hash_of(all);
}

bool is_ptx(std::string_view code) {
  return code.find(".version") != std::string_view::npos && code.find('\0') >= code.size() - 1;
}

// GNU ld does not call its errors so.
std::string first_error(const std::string& log) {
  for (const std::string& line : split(log, '\n')) {
    for (const char* sign : {"error", "undefined reference", "multiple definition", "can not be used"}) {
      if (line.find(sign) != std::string::npos) return std::string(trim(line));
    }
  }
  return tail_of(log, 1);
}

// A library's warnings may run to pages before its first error.
std::string excerpt_at(const std::string& log, const std::string& error) {
  constexpr size_t kLongest = 4000;
  const size_t at = log.find(error);
  return log.substr(at != std::string::npos && at > kLongest / 2 ? at : 0, kLongest);
}

std::string run_compiler(const Code& code, const Toolchain& toolchain, const std::string& arch, const Cancel& cancel) {
  const TemporaryFolder folder;
  write_file(folder.path() / code.name, code.bytes);
  for (const auto* headers : {&code.headers, &toolchain.headers}) {
    for (const auto& [name, text] : *headers) {
      fs::create_directories((folder.path() / name).parent_path());
      write_file(folder.path() / name, text);
    }
  }
  const Finished finished = run_command({.arguments = toolchain.command(code, arch),
                                         .folder = folder.path(),
                                         .environment = {"TMPDIR=" + folder.path().string()}},
                                        cancel);
  if (finished.exit.succeeded()) return read_file(folder.path() / kOutputName);

  const auto mentions = [&](const char* text) { return finished.output.find(text) != std::string::npos; };
  if (finished.exit.was_ended_from_outside() || mentions(": Killed") || mentions(": Terminated") ||
      mentions("due to signal 9") || mentions("due to signal 15"))
    throw Killed("the compiler was killed again and again, as for lack of memory");
  if (mentions("No space left") || mentions("Disk quota exceeded") || mentions("out of memory"))
    throw CannotCheck("the compiler ran out of memory or disk: " + first_error(finished.output));
  if (mentions("undefined hidden symbol: __oc"))
    throw CaseEnded(Status::unrunnable, "it needs ROCm's device libraries: " + first_error(finished.output));
  const std::string reason =
      finished.output.empty() ? "the compiler " + finished.exit.describe() : first_error(finished.output);
  throw CaseEnded(Result::failure(Kind::compile_error, reason, excerpt_at(finished.output, reason)));
}

// A refusal can take as long as a compile, and so is kept too.
std::string compile_source(const Code& code, const Toolchain& toolchain, const std::string& arch,
                           const Cancel& cancel) {
  const std::optional<std::string> includes = code.includes_hash.empty() ? hash_includes(code) : code.includes_hash;
  const std::string key = includes ? cache_key(code, toolchain, arch, *includes) : "";
  const std::string refusal_key = hash_of(key + join_words(code.refusals));
  if (std::optional<std::string> image = includes ? read_cache(key) : std::nullopt) return std::move(*image);
  if (const std::optional<std::string> reason = includes ? read_cache(refusal_key) : std::nullopt)
    throw CaseEnded(Status::refused, *reason);
  try {
    std::string image = run_compiler(code, toolchain, arch, cancel);
    if (includes) write_cache(key, image);
    return image;
  } catch (const CaseEnded& ended) {
    for (const std::string& text : code.refusals) {
      const size_t at = ended.result.reason.find(text);
      if (at == std::string::npos) continue;
      const std::string reason = ended.result.reason.substr(at, 200);
      if (includes) write_cache(refusal_key, reason);
      throw CaseEnded(Status::refused, reason);
    }
    throw;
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
    const std::string output =
        compile_source(with_units_compiled(code, toolchain, arch, cancel), toolchain, arch, cancel);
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
