// What hardware hides. Each check has a kernel that it must stop, and its correct neighbours, which it must not.
#include <fmt/format.h>

#include "emulator/checks/garbage.h"
#include "emulator/checks/shared_races.h"
#include "tests/unit/small_kernel.h"
#include "tests/unit/support.h"

namespace tilefuzz {
namespace {

using Reason = emu::Stop::Reason;
const std::vector<uint32_t> kZeros(256);

std::string in_assembly(const std::string& lines, const std::string& arch) {
  return build(fmt::format(R"(KERNEL void test(unsigned* d) {{
                                SHARED unsigned s[256];
                                asm volatile("{}" :: "v"(d + THREAD), "s"(d), "v"(s) : "v20", "v21", "s20", "s21", "m0");
                              }})",
                           lines),
               arch);
}

}  // namespace

TEST_CASE("a register may not be used before its s_waitcnt") {
  const std::string loads = "global_load_dword v20, %0, off\\n global_load_dword v21, %0, off\\n";
  CHECK_NOTHROW(run(in_assembly(loads + "s_waitcnt vmcnt(1)\\n v_not_b32 v20, v20", "gfx942"), kZeros));
  const emu::Stop stop = stop_of(in_assembly(loads + "s_waitcnt vmcnt(1) lgkmcnt(0)\\n v_not_b32 v20, v21", "gfx942"));
  CHECK(stop.reason == Reason::race);
  CHECK_THAT(stop.what(), CONTAINS("lane 0 uses v21 before any s_waitcnt has covered its load, at test.hip:3"));
  CHECK_THAT(stop.where, CONTAINS("test.hip:3 (v_not_b32_e32 v20, v21), in workgroup (0, 0, 0), wave 0"));
}

TEST_CASE("a load holds up each of its own registers, and no other") {
  for (const int used : {0, 61, 62, 63, 64, 65, 66, 126, 128, 190, 192}) {
    CAPTURE(used);
    const std::string image =
        in_assembly(fmt::format("global_load_dwordx4 v[62:65], %0, off\\n v_not_b32 v20, v{}", used), "gfx942");
    if (used >= 62 && used <= 65) {
      CHECK_THAT(stop_of(image).what(), CONTAINS(fmt::format("uses v{} before", used)));
    } else {
      CHECK_NOTHROW(run(image, kZeros));
    }
  }
}

TEST_CASE("each workgroup finds garbage in the registers that only a branch or a call reaches") {
  const std::string use = R"(asm volatile("v_mov_b32 %0, v90\n v_mov_b32 v90, 1" : "=v"(d[BLOCK]) :: "v90");)";
  for (const std::string& source :
       {"KERNEL void test(unsigned* d) { if (__builtin_expect(d[9] == 0, 0)) {" + use + "} else d[8] = 1; }",
        "__attribute__((device, noinline)) void f(unsigned* d) {" + use +
            "} KERNEL void test(unsigned* d) { f(d); }"}) {
    for (const char* arch : {"gfx942", "gfx1201"}) {
      CAPTURE(source, arch);
      const std::vector<uint32_t> data = run(build(source, arch), kZeros, 2, 1);
      CHECK((data[0] == emu::kGarbage && data[1] == emu::kGarbage));
    }
  }
}

TEST_CASE("each architecture counts its own way") {
  const auto is_race = [](const std::string& lines, const std::string& arch) {
    CAPTURE(lines, arch);
    try {
      run(in_assembly(lines + "\\n v_add3_u32 v20, v20, s20, 1", arch), kZeros);
    } catch (const emu::Stop& stop) {
      REQUIRE(stop.reason == Reason::race);
      return true;
    }
    return false;
  };
  // A store counts with the loads on CDNA alone.
  CHECK_FALSE(
      is_race("global_load_dword v20, %0, off\\n global_store_dword %0, v21, off\\n s_waitcnt vmcnt(1)", "gfx942"));
  CHECK(is_race("global_load_b32 v20, %0, off\\n global_store_b32 %0, v21, off\\n s_waitcnt vmcnt(1)", "gfx1100"));
  // Scalar loads end in any order.
  CHECK(is_race("s_load_dword s20, %1, 0\\n s_load_dword s21, %1, 4\\n s_waitcnt lgkmcnt(1)", "gfx950"));
  CHECK(is_race("s_load_b32 s20, %1, 0\\n s_wait_dscnt 0", "gfx1201"));
  CHECK_FALSE(is_race("s_load_b32 s20, %1, 0\\n s_wait_kmcnt 0", "gfx1201"));
  CHECK(is_race("v_mov_b32 v21, 0\\n ds_load_b32 v20, v21\\n s_wait_loadcnt_dscnt 1", "gfx1201"));
  CHECK_FALSE(is_race("v_mov_b32 v21, 0\\n ds_load_b32 v20, v21\\n s_wait_loadcnt_dscnt 0x100", "gfx1201"));
}

TEST_CASE("LDS that a load fills directly may not be read before the s_waitcnt") {
  const std::string load =
      "v_not_b32 v21, 5\\n global_store_dword %0, v21, off\\n s_mov_b32 m0, 0\\n global_load_lds_dword %0, off\\n";
  const std::string read = "v_mov_b32 v21, 8\\n ds_read_b32 v20, v21";
  CHECK_THAT(stop_of(in_assembly(load + read, "gfx942")).what(), CONTAINS("before that has been waited for"));
  CHECK_NOTHROW(run(in_assembly(load + "s_waitcnt vmcnt(0)\\n" + read, "gfx942"), kZeros));
}

TEST_CASE("a barrier orders a read of LDS only once that has been waited for") {
  // Each wave reads the word that the other one then writes.
  const auto exchange = [](const std::string& between) {
    return build(fmt::format(R"(KERNEL void test(unsigned* d) {{
                                  SHARED unsigned s[128];
                                  asm volatile("ds_read_b32 v20, %0\n {} ds_write_b32 %1, %1\n s_waitcnt 0"
                                               :: "v"(4 * (127 - THREAD)), "v"(4 * THREAD), "v"(s) : "v20");
                                }})",
                             between),
                 "gfx942");
  };
  const std::string wait = "s_waitcnt lgkmcnt(0)\\n";
  const std::string barrier = "s_barrier\\n";
  CHECK_NOTHROW(run(exchange(wait + barrier), kZeros, 1, 128));
  CHECK_NOTHROW(run(exchange(barrier + wait + barrier), kZeros, 1, 128));
  CHECK_THAT(stop_of(exchange(barrier + wait), 1, 128).what(), CONTAINS("before that has been waited for"));
  CHECK_THAT(stop_of(exchange(barrier + barrier + wait), 1, 128).what(), CONTAINS("before that has been waited for"));
  CHECK_THAT(stop_of(exchange(""), 1, 128).what(), CONTAINS("with no barrier between them"));
}

TEST_CASE("a missing barrier is a race under every order of the waves") {
  const auto exchange = [](const char* first, const char* second) {
    return fmt::format(R"(KERNEL void test(unsigned* d) {{ SHARED volatile unsigned char s[128];
                            s[THREAD] = THREAD; {};
                            d[THREAD] = s[127 - THREAD]; {};
                            s[THREAD] = 200;
                          }})",
                       first, second);
  };
  for (const char* arch : {"gfx942", "gfx1100", "gfx1201"}) {
    const std::array images{build(exchange("SYNC", "SYNC"), arch), build(exchange("", "SYNC"), arch),
                            build(exchange("SYNC", ""), arch)};
    for (uint64_t seed = 0; seed < 6; ++seed) {
      CAPTURE(arch, seed);
      CHECK(run(images[0], kZeros, 2, 128, seed)[1] == 126);
      for (const std::string& image : {images[1], images[2]}) {
        const emu::Stop stop = stop_of(image, 1, 128, seed);
        CHECK(stop.reason == Reason::race);
        CHECK_THAT(stop.what() + stop.where, CONTAINS("test.hip:3") && CONTAINS("with no barrier between them"));
        CHECK(stop.where == stop_of(image, 1, 128, seed).where);
      }
    }
  }
}

TEST_CASE("an access to LDS of any width and alignment races on just the bytes that it has") {
  using emu::SharedRaces;
  const auto name = [](uint64_t number) { return fmt::format("<{}>", number); };
  const std::array<std::byte, 32> zeros{};
  std::array<std::byte, 32> ones;
  ones.fill(std::byte{1});
  for (const uint32_t bytes : {1, 2, 4, 8, 12, 16, 32}) {
    for (uint32_t offset = 0; offset < 8; ++offset) {
      for (uint32_t other = 0; other < 48; ++other) {
        for (const bool writes : {false, true}) {
          CAPTURE(bytes, offset, other, writes);
          emu::Reports reports;
          SharedRaces races(
              64, 2, {.memory = [](uint64_t) { return "LDS"; }, .place = name, .wave = name, .site = name}, reports);
          races.begin(0, 0, SharedRaces::Mode::plain);
          writes ? races.read(other, 1, 0) : emu::SharedRaces::Accesses(races).overwrite(other, 1, 0);
          races.begin(1, 0, SharedRaces::Mode::plain);
          writes ? races.write(offset, zeros.data(), std::span(ones).first(bytes), 0) : races.read(offset, bytes, 0);
          REQUIRE(reports.all().size() == (other >= offset && other < offset + bytes ? 1 : 0));
          for (const emu::Report& report : reports.all())
            REQUIRE_THAT(report.what, CONTAINS(name(other) + ", which <0>"));
        }
      }
    }
  }
}

TEST_CASE("the seed varies the order of the waves") {
  const std::string image = build(
      "KERNEL void test(unsigned* d) { if (THREAD % 64 == 0) d[1 + __atomic_fetch_add(d, 1, __ATOMIC_RELAXED)] = "
      "THREAD; }");
  std::set<std::vector<uint32_t>> orders;
  for (uint64_t seed = 0; seed < 40; ++seed) orders.insert(run(image, kZeros, 1, 192, seed));
  CHECK(orders.size() == 6);
}

TEST_CASE("equal values, atomics and flags in LDS are no race") {
  for (const char* body :
       {"s[THREAD % 32] = 7; d[THREAD] = static_cast<volatile unsigned*>(s)[THREAD % 32];",
        "s[0] = 0; SYNC; __atomic_fetch_add(s, THREAD, __ATOMIC_RELAXED); SYNC; d[0] = s[0];",
        "s[0] = 0; SYNC; if (THREAD == 0) { s[1] = 5; __atomic_store_n(s, 1, __ATOMIC_RELEASE); }"
        "if (THREAD >= 64) { while (__atomic_load_n(s, __ATOMIC_ACQUIRE) == 0) {} d[THREAD] = s[1]; }"}) {
    for (const char* arch : {"gfx942", "gfx1100", "gfx1201"}) {
      const std::string image =
          build(fmt::format("KERNEL void test(unsigned* d) {{ SHARED unsigned s[32]; {} }}", body), arch);
      CAPTURE(body, arch);
      for (uint64_t seed = 0; seed < 6; ++seed) CHECK_NOTHROW(run(image, kZeros, 1, 128, seed));
    }
  }
}

TEST_CASE("two workgroups may write one output only in an order, or alike") {
  for (const char* arch : {"gfx942", "gfx1100", "gfx1201"}) {
    CAPTURE(arch);
    const auto kernel = [&](const char* body) {
      return build(fmt::format("KERNEL void test(unsigned* d) {{ {} }}", body), arch);
    };
    const emu::Stop stop = stop_of(kernel("d[THREAD] += 1 + BLOCK;"), 2);
    CHECK(stop.reason == Reason::race);
    CHECK_THAT(stop.what(), CONTAINS("reads offset 0 of data, which workgroup") && CONTAINS("writes at test.hip:1"));
    CHECK_THAT(stop.what() + stop.where, CONTAINS("workgroup (0, 0, 0)") && CONTAINS("workgroup (1, 0, 0)"));
    CHECK_THAT(stop_of(kernel("d[THREAD] = 1 + BLOCK;"), 2).what(), CONTAINS("gives another value at test.hip:1"));
    CHECK(stop_of(kernel("if (BLOCK == 0) d[THREAD] = 9; else __atomic_fetch_add(d + THREAD, 1, __ATOMIC_RELAXED);"), 2)
              .reason == Reason::race);

    CHECK_NOTHROW(run(kernel("d[THREAD] = 5;"), kZeros, 3));
    CHECK_NOTHROW(run(kernel("reinterpret_cast<char*>(d)[4 * THREAD + BLOCK] = 1 + BLOCK;"), kZeros, 4));
    CHECK(run(kernel("__atomic_fetch_add(d + THREAD, 1, __ATOMIC_RELAXED);"), kZeros, 3)[0] == 3);
    CHECK(run(kernel("while (__atomic_load_n(d, __ATOMIC_ACQUIRE) != BLOCK) {} d[1] += 2;"
                     "__atomic_store_n(d, BLOCK + 1, __ATOMIC_RELEASE);"),
              kZeros, 3, 1)[1] == 6);
  }
}

TEST_CASE("a barrier that can never be passed is named") {
  const emu::Stop unsignalled =
      stop_of(build("KERNEL void test(unsigned*) { __builtin_amdgcn_s_barrier_wait(-1); }", "gfx1201"));
  CHECK(unsignalled.reason == Reason::hang);
  CHECK_THAT(unsignalled.what(), CONTAINS("a barrier can never be passed"));

  const std::string source = R"(KERNEL void test(unsigned* d) {
    if (THREAD >= 64) while (__atomic_load_n(d, __ATOMIC_ACQUIRE) == 0) {}
    SYNC;
    __atomic_store_n(d, 1, __ATOMIC_RELEASE);
  })";
  CHECK_THAT(stop_of(build(source), 1, 128).where,
             CONTAINS("wave 1, which never reaches the barrier that wave 0 waits at, test.hip:3"));
}

}  // namespace tilefuzz
