// tilefuzz fuzz hip_gemm.cpp: the kernel in hip_gemm.hip, on an AMD GPU or on the emulator.
#include <tilefuzz/target.hpp>

void declare(tilefuzz::Declare& t) {
  t.archs({"gfx942", "gfx950"});
  t.choice("a_type", {"f32"});
  t.choice("tile", {4, 8, 12, 16});
  for (const char* name : {"tile_m", "tile_n", "tile_k"}) t.define(name, "tile");
}

void build(tilefuzz::Build& b) {
  b.file("hip_gemm.hip");
  b.define("TILE", b.integer("tile"));
}

void run(tilefuzz::Run& r) {
  const int m = static_cast<int>(r.integer("m"));
  const int n = static_cast<int>(r.integer("n"));
  const int k = static_cast<int>(r.integer("k"));
  const int tile = static_cast<int>(r.integer("tile"));
  r.launch("gemm", {(m + tile - 1) / tile, (n + tile - 1) / tile}, {tile, tile}, 0, r.data("a"), r.data("b"),
           r.data("d"), m, n, k);
}

TILEFUZZ_TARGET(declare, build, run)
