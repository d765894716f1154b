// The geometry of a workgroup's tile, and where in the problem a workgroup and a lane stand.
// The including file defines Atom (one matrix instruction); the target defines the capitals.
#pragma once

#include "origin.h"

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

struct Place : Origin {
  int lane;
  int wave_row;  // The wave's origin within the tile.
  int wave_col;
};

DEVICE Place find_place(const Arguments& p) {
  Place at{find_origin<kTileM, kTileN>(p, block_x())};
  const unsigned wave = thread_x() / Atom::kLanes;
  at.lane = thread_x() % Atom::kLanes;
  at.wave_row = wave / WAVES_N * kWaveM;
  at.wave_col = wave % WAVES_N * kWaveN;
  return at;
}

}  // namespace tiled
