#include <fmt/format.h>

#include "base/errors.h"
#include "base/files.h"
#include "base/shared_library.h"
#include "harness/compile/nvrtc_api.h"
#include "harness/compile/toolchain.h"
#include "harness/target/wire.h"

namespace tilefuzz {
namespace {

struct Nvrtc {
#define TILEFUZZ_MEMBER(name, ...) int (*name)(__VA_ARGS__) = nullptr;  // NOLINT(bugprone-macro-parentheses)
  TILEFUZZ_NVRTC_FUNCTIONS(TILEFUZZ_MEMBER)
#undef TILEFUZZ_MEMBER
  fs::path path;
  int major = 0;
  int minor = 0;

  Nvrtc() {
    const SharedLibrary library = SharedLibrary::require({"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so"});
#define TILEFUZZ_BIND(name, ...) library.bind(name, #name);
    TILEFUZZ_NVRTC_FUNCTIONS(TILEFUZZ_BIND)
#undef TILEFUZZ_BIND
    path = fs::canonical(library.path());
    nvrtcVersion(&major, &minor);
  }
};

std::vector<std::string> nvrtc_command(const Code& code, const std::string& arch) {
  std::vector<std::string> command{own_executable(), "__nvrtc",   code.name, "--gpu-architecture=" + arch,
                                   "--std=c++20",    "-lineinfo", "-I."};
  for (const std::string& path : code.include_paths) command.push_back("-I" + path);
  command.insert(command.end(), code.flags.begin(), code.flags.end());
  return command;
}

}  // namespace

const Toolchain& find_nvrtc() {
  static const Toolchain kNvrtc = [] {
    const Nvrtc nvrtc;
    // The size tells patch releases apart, which nvrtcVersion does not.
    return Toolchain{.version = fmt::format("NVRTC {}.{} ({}, {} bytes)", nvrtc.major, nvrtc.minor,
                                            nvrtc.path.filename().string(), fs::file_size(nvrtc.path)),
                     .command = nvrtc_command,
                     .read_output = [](const std::string& output) { return unpack(output).get<Image>(); }};
  }();
  return kNvrtc;
}

// To a cubin as well as to PTX: only ptxas refuses an instruction that the architecture lacks.
int run_nvrtc(const std::vector<std::string>& arguments) {
  const Nvrtc nvrtc;
  // NVRTC opens this by its bare name, which the loader may not find by itself.
  SharedLibrary::find({nvrtc.path.parent_path() / fmt::format("libnvrtc-builtins.so.{}.{}", nvrtc.major, nvrtc.minor)});
  const std::string source = read_file(arguments.at(0));
  std::vector<const char*> flags;
  for (size_t i = 1; i < arguments.size(); ++i) flags.push_back(arguments[i].c_str());

  // The toolkit's own headers, such as cuda_fp16.h, come last.
  const std::string toolkit = "-I" + (nvrtc.path.parent_path().parent_path() / "include").string();
  const std::string standard_library = toolkit + "/cccl";  // Where CUDA 13 keeps <cuda/...>.
  flags.insert(flags.end(), {toolkit.c_str(), standard_library.c_str()});

  void* program = nullptr;
  int status = nvrtc.nvrtcCreateProgram(&program, source.c_str(), arguments[0].c_str(), 0, nullptr, nullptr);
  if (status == 0) status = nvrtc.nvrtcCompileProgram(program, static_cast<int>(flags.size()), flags.data());
  const auto fetch = [&](auto get_size, auto get) {
    size_t size = 0;
    get_size(program, &size);
    std::string bytes(size, '\0');
    if (size > 0) get(program, bytes.data());
    return bytes;
  };
  if (status != 0) {
    fmt::print(stderr, "{}\n", fetch(nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog).c_str());
    return 1;
  }
  Image image{.code = fetch(nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN),
              .ptx = fetch(nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX)};
  std::erase(image.ptx, '\0');
  write_file(kOutputName, pack(image));
  return 0;
}

}  // namespace tilefuzz
