#include "harness/compile/compile.h"

#include "base/shared_library.h"
#include "fuzz/search/generator.h"
#include "harness/compile/includes.h"
#include "harness/compile/sources.h"
#include "harness/compile/toolchain.h"
#include "harness/model/result.h"
#include "tests/unit/support.h"

namespace tilefuzz {

TEST_CASE("a change to any included file changes the cache key") {
  const TemporaryFolder folder;
  fs::create_directory(folder.path() / "inner");
  write_file(folder.path() / "inner/outer.h", "  # include \"deep.h\"\n#include <absent.h>\n");
  write_file(folder.path() / "inner/deep.h", "#include \"outer.h\"\nint x = 1;\n");
  const Code code{.name = "k.hip", .bytes = "#include <inner/outer.h>\n", .include_paths = {folder.path()}};
  const std::optional<std::string> before = hash_includes(code);
  CHECK((before && hash_includes(code) == before));
  write_file(folder.path() / "inner/deep.h", "#include \"outer.h\"\nint x = 2;\n");
  CHECK(hash_includes(code) != before);
  write_file(folder.path() / "inner/deep.h", "#include CHOSEN_HEADER\n");
  CHECK_FALSE(hash_includes(code));
}

TEST_CASE("a fault's patch must match exactly once") {
  Code code{.bytes = "a\nb\n", .headers = {{"h", "c\nb\n"}}};
  apply_fault(code, "one", "What it does.\n\n-c\n+d\n");
  CHECK(code.headers["h"] == "d\nb\n");
  CHECK_THROWS_WITH(apply_fault(code, "two", "-b\n+e\n"), CONTAINS("matches 2 times"));
  CHECK_THROWS_WITH(apply_fault(code, "none", "-z\n+e\n"), CONTAINS("matches 0 times"));

  Code twice{.bytes = "a\nb\nc\n"};
  apply_fault(twice, "ends", "@@\n-a\n+x\n@@\n-c\n+y\n");
  CHECK(twice.bytes == "x\nb\ny\n");
}

TEST_CASE("mma assembles, with and without its fault, on architectures that have not run it") {
  try {
    find_nvrtc();
  } catch (const CannotCheck& error) {
    skip_test(error.what());
  }
  TargetHost host(builtin_target("mma"));
  Random random(1);
  for (const char* arch : {"sm_80", "sm_89", "sm_90a"}) {
    const Space space = builtin_space("mma", arch);
    const Generator generator(space, {}, {{"m_repeat", "1,2"}, {"n_repeat", "1,3"}}, false);
    for (int i = 0; i < 4; ++i) {
      Code code =
          host.code(space, space.point_of(generator.decode(generator.random_choices(random)).value_or(Case{})), 0, {});
      if (i == 0) apply_fault(code, "k-tail-dropped", space.declaration().faults.at("k-tail-dropped"));
      CHECK(compile(code, arch).at("").code.starts_with("\177ELF"));
    }
  }
}

TEST_CASE("a library that the process already has comes before a preferred one") {
  CHECK_THAT(SharedLibrary::require({"libresolv.so.2", "libc.so.6"}).path(), CONTAINS("libc.so.6"));
}

TEST_CASE("a line of generated source is known by the arrays that it indexes") {
  const auto name_of = [](const std::string& line, const std::string& mark) {
    return Sources({.name = "kernel.cu", .bytes = line + "\n" + mark}, ".")
        .lasting_name({.path = "kernel.cu", .number = 1});
  };
  const std::string one = "part[i] = ((signed char*)a_tile)[step % 3 * 512 + i];";
  const std::string other = "part[i_1 * 2] = ((half_t*)a_tile)[i_1];";
  CHECK(name_of(one, "// @generated") == name_of(other, "// @generated"));
  CHECK(name_of(one, "// @generated") != name_of("part[i] = ((half_t*)b_tile)[i];", "// @generated"));
  CHECK(name_of(one, "") != name_of(other, ""));
}

}  // namespace tilefuzz
