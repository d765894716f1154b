#include "harness/target/user_target.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <unistd.h>

#include <iomanip>
#include <sstream>

#include "base/text.h"
#include "harness/target/support.h"

namespace tilefuzz {
namespace {

// So that a target compiles against the headers of the binary that runs it, wherever that is.
const std::initializer_list<std::pair<const char*, std::string_view>> kPublicHeaders{
#include "public_headers.inc"
};

std::vector<std::string> split_words(const std::string& text) {
  std::vector<std::string> words;
  std::istringstream stream(text);
  for (std::string word; stream >> std::quoted(word);) words.push_back(word);
  return words;
}

std::vector<std::string> host_compiler() {
  const char* chosen = std::getenv("CXX");
  if (std::vector<std::string> words = split_words(chosen != nullptr ? chosen : ""); !words.empty()) {
    const std::optional<fs::path> path = find_program(words[0]);
    if (!path) throw BadInput(fmt::format("CXX is '{}', which was not found", chosen));
    words[0] = *path;
    return words;
  }
  for (const char* name : {"c++", "g++", "clang++", "clang++-22", "clang++-21", "clang++-20"}) {
    if (const std::optional<fs::path> path = find_program(name)) return {*path};
  }
  throw CannotCheck("no C++ compiler was found for the target: install g++ or clang, or set CXX");
}

// From lines such as "// tilefuzz-flags: -I../include -lcublas".
std::vector<std::string> own_flags(const std::string& source) {
  constexpr std::string_view kMarker = "// tilefuzz-flags:";
  std::string flags;
  for (const std::string& line : split(source, '\n')) {
    const size_t at = line.find(kMarker);
    if (at != std::string::npos) flags += " " + line.substr(at + kMarker.size());
  }
  return split_words(flags);
}

// It is compiled on every run: no cache could know all that the user's flags reach. The library is kept in a file
// with no name, for as long as this process lives.
std::string compile_target(const Target& target, const fs::path& source) {
  const TemporaryFolder folder;
  fs::create_directory(folder.path() / "tilefuzz");
  for (const auto& [name, text] : kPublicHeaders) write_file(folder.path() / "tilefuzz" / name, text);

  const fs::path library = folder.path() / "target.so";
  std::vector<std::string> command = host_compiler();
  command.insert(command.end(),
                 {"-std=c++20", "-O1", "-shared", "-fPIC", "-I" + folder.path().string(), source, "-o", library});
  for (std::string& flag : own_flags(read_file(source))) command.push_back(std::move(flag));
  const Finished finished = run_command({.arguments = command, .folder = source.parent_path()});
  if (!finished.exit.succeeded())
    throw target.mistake("it does not compile:\n" + std::string(trim(finished.output.substr(0, 4000))));

  static std::vector<Descriptor> kept;
  kept.push_back(Descriptor::anonymous_file());
  kept.back().write_all(read_file(library));
  return fmt::format("/proc/{}/fd/{}", getpid(), kept.back().fd());
}

}  // namespace

bool looks_like_path(const std::string& name) { return name.find_first_of("/.") != std::string::npos; }

Target open_user_target(const std::string& name, const fs::path& place, const std::string& arch_at_import) {
  const auto [file, test] = split_test_name(place);
  const fs::path path = fs::absolute(file).lexically_normal();
  if (std::error_code error; !fs::is_regular_file(path, error))
    throw BadInput(fmt::format("there is no target file {}", name));
  Target target{.name = name, .folder = path.parent_path()};
  const fs::path extension = path.extension();
  if (extension == ".cpp" || extension == ".cc" || extension == ".cxx") {
    target.host_command = {own_executable(), "__host", compile_target(target, path)};
  } else if (extension == ".py") {
    target.python_file = path;
    const char* search_path = std::getenv("PYTHONPATH");
    target.host_command = {find_python(),       "-u", "-m", "tilefuzz._host", support_folder() / "libtilefuzz_host.so",
                           path.string() + test};
    target.arch_at_import = arch_at_import;
    // The package beside the binary comes first: it is the one that matches.
    target.host_environment = {"PYTHONPATH=" + (support_folder() / "python").string() +
                                   (search_path != nullptr ? std::string(":") + search_path : ""),
                               "PYTHONDONTWRITEBYTECODE=1", "PYTHONSAFEPATH=1"};
  } else if (extension == ".so") {
    target.host_command = {own_executable(), "__host", path};
  } else {
    throw BadInput(fmt::format(
        "{} is not a target. A target is a .cpp, .so or .py file that declares a kernel and launches it: see "
        "docs/targets.md.",
        name));
  }
  target.load_declaration();
  return target;
}

// One that is linked against CUDA or HIP can still say what it is where they are missing.
const tf_target* load_shared_target(const std::string& path, bool on_emulator) {
  void* library = on_emulator ? nullptr : dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    const char* error = dlerror();
    const std::string why = error != nullptr ? error : "";
    if (!on_emulator && why.find("libcud") == std::string::npos && why.find("libamdhip") == std::string::npos &&
        !missing_runtime_function(why))
      throw BadInput("it cannot be loaded: " + why);
    try {
      load_shim();
    } catch (const CannotCheck&) {  // NOLINT(bugprone-empty-catch): most targets do not need them.
    }
    library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  }
  if (library == nullptr) throw BadInput(fmt::format("it cannot be loaded: {}", dlerror()));
  auto* entry = reinterpret_cast<decltype(&tilefuzz_target)>(dlsym(library, "tilefuzz_target"));
  if (entry == nullptr)
    throw BadInput("it does not export tilefuzz_target. End its source with TILEFUZZ_TARGET(declare, build, run).");
  return entry();
}

}  // namespace tilefuzz
