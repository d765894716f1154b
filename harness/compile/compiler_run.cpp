#include "harness/compile/compiler_run.h"

#include "base/process.h"
#include "base/text.h"
#include "harness/compile/includes.h"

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

}  // namespace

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
  // A refusal is cached, and this one would outlast its cause.
  const bool lacks_header = mentions("No such file or directory") || mentions("file not found");
  if (lacks_header && refusal_in(reason, code)) throw CaseEnded(Status::unrunnable, "a header is missing: " + reason);
  throw CompileFailed(Result::failure(Kind::compile_error, reason, excerpt_at(finished.output, reason)),
                      finished.output);
}

std::optional<std::string> refusal_in(const std::string& error, const Code& code) {
  constexpr size_t kLongest = 200;
  for (const std::string& text : code.refusals) {
    if (const size_t at = error.find(text); at != std::string::npos) return error.substr(at, kLongest);
  }
  return std::nullopt;
}

std::optional<CacheKeys> cache_keys(const Code& code, const Toolchain& toolchain, const std::string& arch) {
  const std::optional<std::string> includes = code.includes_hash.empty() ? hash_includes(code) : code.includes_hash;
  if (!includes) return std::nullopt;
  const std::string key = cache_key(code, toolchain, arch, *includes);
  return CacheKeys{.output = key, .refusal = hash_of(key + join_words(code.refusals))};
}

}  // namespace tilefuzz
