// Where in the problem a tile stands.
#pragma once

#include "arguments.h"

namespace tiled {

DEVICE int smaller(int x, int y) { return x < y ? x : y; }
DEVICE int ceil_div(int x, int y) { return (x + y - 1) / y; }

struct Origin {
  int batch;     // Selects A, C and D.
  int b_matrix;  // Selects B: the batch, or the group.
  int split;
  int row;
  int col;
  int row_end;  // The end of the matrix, or of the group.
};

// Tiles are numbered along N, then M (each group starts a new tile), then the batch, then the split.
template <int kTileM, int kTileN>
DEVICE Origin find_origin(const Arguments& p, unsigned tile) {
  Origin at;
  const unsigned tiles_n = ceil_div(p.n, kTileN);
  at.col = tile % tiles_n * kTileN;
  at.row = tile / tiles_n * kTileM;
  at.row_end = p.m;
  at.batch = at.b_matrix = block_y();
  at.split = block_z();

  const int* ends = reinterpret_cast<const int*>(p.group_ends);
  int begin = 0;
#pragma unroll 1
  for (int group = 0; group < p.groups; ++group) {
    const int padded_rows = ceil_div(ends[group] - begin, kTileM) * kTileM;
    if (at.row < padded_rows) {
      at.row += begin;
      at.row_end = ends[group];
      at.b_matrix = group;
      break;
    }
    at.row -= padded_rows;
    begin = ends[group];
  }
  return at;
}

}  // namespace tiled
