// The geometry of a workgroup's tile, and where in the problem a workgroup and a lane stand.
// The including file defines Atom (one matrix instruction); the target defines the capitals.
#pragma once

#include "arguments.h"

namespace tiled {

constexpr int kWaveM = Atom::kM * M_REPEAT;
constexpr int kWaveN = Atom::kN * N_REPEAT;
constexpr int kTileM = kWaveM * WAVES_M;
constexpr int kTileN = kWaveN * WAVES_N;
constexpr int kTileK = Atom::kK * K_REPEAT;
constexpr int kThreads = Atom::kLanes * WAVES_M * WAVES_N;

// A wave's columns are dealt to its N repeats in runs (direct), or one at a time (permuted N), which leaves each
// lane with N_REPEAT consecutive columns. Column c of repeat j is j * kRepeatStep + c * kColumnStep.
constexpr int kRepeatStep = PERMUTED_N ? 1 : Atom::kN;
constexpr int kColumnStep = PERMUTED_N ? N_REPEAT : 1;

DEVICE int smaller(int x, int y) { return x < y ? x : y; }
DEVICE int ceil_div(int x, int y) { return (x + y - 1) / y; }

struct Place {
  int batch;     // Selects A, C and D.
  int b_matrix;  // Selects B: the batch, or the group.
  int split;
  int row;  // The tile's origin.
  int col;
  int row_end;  // The end of the matrix, or of the group.
  int lane;
  int wave_row;  // The wave's origin within the tile.
  int wave_col;
};

// Workgroups are numbered along N, then M (each group starts a new tile), then the batch, then the split.
DEVICE Place find_place(const Arguments& p) {
  Place at;
  const unsigned tiles_n = ceil_div(p.n, kTileN);
  at.col = block_x() % tiles_n * kTileN;
  at.row = block_x() / tiles_n * kTileM;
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

  const unsigned wave = thread_x() / Atom::kLanes;
  at.lane = thread_x() % Atom::kLanes;
  at.wave_row = wave / WAVES_N * kWaveM;
  at.wave_col = wave % WAVES_N * kWaveN;
  return at;
}

}  // namespace tiled
