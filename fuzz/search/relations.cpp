#include "fuzz/search/relations.h"

#include <algorithm>
#include <bit>

#include "fuzz/search/model_layers.h"
#include "fuzz/search/shapes.h"
#include "harness/model/size_limits.h"
#include "reference/problem/segments.h"

namespace tilefuzz {
namespace {

constexpr std::array kAgainstTile{"one",      "under a tile",      "tile - 1",      "one tile",
                                  "tile + 1", "a tile and a rest", "several tiles", "several tiles and a rest"};
constexpr std::array kBlockAgainstTile{"finer than the tile", "equal to the tile", "coarser than the tile"};
constexpr std::array kAgainstStages{"fewer than the stages", "as many as the stages", "more than the stages"};
constexpr std::array kAgainstSplits{"fewer than the splits", "even over the splits", "uneven over the splits"};
constexpr std::array kScaleAxes{"a_scale along m", "a_scale along k", "b_scale along n", "b_scale along k"};

size_t against_tile(int64_t size, int64_t tile) {
  if (size == 1) return 0;
  if (size < tile - 1) return 1;
  if (size <= tile + 1) return 3 + size - tile;
  if (size < 2 * tile) return 5;
  return size % tile == 0 ? 6 : 7;
}

size_t compare(int64_t a, int64_t b) { return 1 + static_cast<size_t>(a > b) - static_cast<size_t>(a < b); }

// A tile's extent in instructions and waves; nothing where the target does not say.
struct Facts {
  const Problem& problem;
  std::optional<std::array<int64_t, 3>> atoms;
  int64_t tiles;
  int multiprocessors;
};

struct Trait {
  const char* name;
  bool (*holds)(const Facts&);
};

constexpr std::array<Trait, 14> kTraits{{
    {"tile: one instruction", [](const Facts& f) { return f.atoms && std::ranges::max(*f.atoms) == 1; }},
    {"tile: repeats that are no power of two",
     [](const Facts& f) {
       return f.atoms && !std::ranges::all_of(*f.atoms, [](uint64_t x) { return std::has_single_bit(x); });
     }},
    {"shape: tiny", [](const Facts& f) { return std::max({f.problem.m, f.problem.n, f.problem.k}) <= 8; }},
    {"shape: skinny",
     [](const Facts& f) {
       return std::min(f.problem.m, f.problem.n) <= 16 && std::max(f.problem.m, f.problem.n) >= 128;
     }},
    {"shape: a real model's", [](const Facts& f) { return is_model_shape(f.problem.n, f.problem.k); }},
    {"tiles: more than the multiprocessors", [](const Facts& f) { return f.tiles > f.multiprocessors; }},
    {"m: very large", [](const Facts& f) { return f.problem.m >= kVeryLarge; }},
    {"n: very large", [](const Facts& f) { return f.problem.n >= kVeryLarge; }},
    {"k: very large", [](const Facts& f) { return f.problem.k >= kVeryLarge; }},
    {"an operand: spans over 2^31 bytes",
     [](const Facts& f) {
       return std::ranges::any_of(footprints_of(f.problem), [](const Footprint& x) { return x.span_bytes() > 0x1p31; });
     }},
    {"k: zero", [](const Facts& f) { return f.problem.k == 0; }},
    {"batch: several", [](const Facts& f) { return f.problem.batch > 1; }},
    {"groups: several", [](const Facts& f) { return f.problem.groups.size() > 1; }},
    {"groups: an empty one", [](const Facts& f) { return std::ranges::count(f.problem.groups, 0) > 0; }},
}};

// Those of a part of the problem, for the targets that have its key.
struct PartTrait {
  const char* key;
  const char* name;
  bool (*holds)(const Problem&, std::span<const int64_t> tokens_of_experts, const Geometry&);
};
using Tokens = std::span<const int64_t>;
constexpr std::array<PartTrait, 10> kPartTraits{{
    {"experts", "experts: one with no token",
     [](const Problem&, Tokens t, const Geometry&) { return std::ranges::count(t, 0) > 0; }},
    {"experts", "experts: one with every token",
     [](const Problem& p, Tokens t, const Geometry&) { return t.size() > 1 && p.m > 1 && std::ranges::max(t) == p.m; }},
    {"experts", "experts: one with more tokens than a tile",
     [](const Problem&, Tokens t, const Geometry& g) { return !t.empty() && std::ranges::max(t) > g.tile_m; }},
    {"experts", "experts: one with whole tiles of tokens",
     [](const Problem&, Tokens t, const Geometry& g) {
       return std::ranges::any_of(t, [&](int64_t rows) { return rows > 0 && rows % g.tile_m == 0; });
     }},
    {"experts", "experts: more than 64",
     [](const Problem& p, Tokens, const Geometry&) { return p.experts.count > 64; }},
    {"experts", "experts: all of them for each token",
     [](const Problem& p, Tokens, const Geometry&) {
       return p.experts.count > 1 && p.experts.top_k == p.experts.count;
     }},
    {"grouping", "groups: an empty one along k",
     [](const Problem& p, Tokens, const Geometry&) {
       return p.grouping == Grouping::along_k && std::ranges::count(p.groups, 0) > 0;
     }},
    {"grouping", "groups: a full masked one",
     [](const Problem& p, Tokens, const Geometry&) {
       return p.grouping == Grouping::masked && std::ranges::count(p.groups, p.m) > 0;
     }},
    {"gate", "gate: its halves meet inside a tile",
     [](const Problem& p, Tokens, const Geometry& g) {
       return p.activation.gate == Gate::halves && p.d_cols() % g.tile_n != 0;
     }},
    {"b_zero", "b_zero: several along k",
     [](const Problem& p, Tokens, const Geometry&) {
       return p.b_decoding.zero != Zero::none && p.b_scale.granularity.k > 0 && p.k > p.b_scale.granularity.k;
     }},
}};

std::vector<int64_t> count_tokens(const Problem& p) {
  std::vector<int64_t> tokens(p.experts.count);
  for (const int64_t expert : route(p)) {
    if (expert >= 0) ++tokens[expert];
  }
  return tokens;
}

std::string join(const char* subject, const char* relation) { return std::string(subject) + ": " + relation; }

std::optional<std::array<int64_t, 3>> atoms_in(const Geometry& g, const Space& space, const Point& point) {
  std::array<int64_t, 3> atoms{g.tile_m, g.tile_n, g.tile_k};
  for (size_t axis = 0; axis < 3; ++axis) {
    const std::optional<Value> atom = space.lookup(std::string("atom_") + kAxisNames[axis], point);
    if (!atom || !Domain(1, atoms[axis]).contains(*atom)) return std::nullopt;
    atoms[axis] /= as_integer(*atom);
  }
  return atoms;
}

// Any stable hash will do; the standard library's may differ between builds.
uint64_t hash_text(std::string_view text, uint64_t hash = 0) {
  for (const char c : text) hash = hash * 131 + static_cast<uint8_t>(c);
  return Random::mix(hash);
}

}  // namespace

std::vector<std::string> relations_of(const Case& c, const Space& space) {
  const Problem& p = c.problem;
  const Point point = space.point_of(c);
  const Geometry g = space.geometry_at(point);
  std::vector<std::string> relations{join("m", kAgainstTile[against_tile(p.m, g.tile_m)]),
                                     join("n", kAgainstTile[against_tile(p.n, g.tile_n)]),
                                     join("k", kAgainstTile[against_tile(p.k, g.tile_k)])};

  const Granularity& a = p.a_scale.granularity;
  const Granularity& b = p.b_scale.granularity;
  const std::array<std::pair<int64_t, int64_t>, 4> blocks{
      {{a.lines, g.tile_m}, {a.k, g.tile_k}, {b.lines, g.tile_n}, {b.k, g.tile_k}}};
  for (size_t i = 0; i < blocks.size(); ++i) {
    if (blocks[i].first > 0)
      relations.push_back(join(kScaleAxes[i], kBlockAgainstTile[compare(blocks[i].first, blocks[i].second)]));
  }

  const int64_t tiles = ceil_div(p.k, g.tile_k);
  if (g.stages > 0) relations.push_back(join("k tiles", kAgainstStages[compare(tiles, g.stages)]));
  if (g.split_k > 1)
    relations.push_back(
        join("k tiles", kAgainstSplits[tiles < g.split_k ? 0 : 1 + static_cast<size_t>(tiles % g.split_k != 0)]));

  const Facts facts{.problem = p,
                    .atoms = atoms_in(g, space, point),
                    .tiles = space.has_name("tile_m") ? count_tiles(p, g.tile_m, g.tile_n) : count_tiles(p, 128, 128),
                    .multiprocessors = count_multiprocessors(gpu_of(space.arch()))};
  for (const Trait& trait : kTraits) {
    if (trait.holds(facts)) relations.emplace_back(trait.name);
  }
  const std::vector<int64_t> tokens = count_tokens(p);
  for (const PartTrait& trait : kPartTraits) {
    if (trait.holds(p, tokens, g)) relations.emplace_back(trait.name);
  }
  return relations;
}

std::vector<std::string> relations_for(const Declaration& declaration) {
  const OptionalKeys keys(declaration);
  std::vector<std::string> all = all_relations();
  for (const PartTrait& trait : kPartTraits) {
    if (keys.is_problem_key(trait.key)) all.emplace_back(trait.name);
  }
  return all;
}

const std::vector<std::string>& all_relations() {
  static const std::vector<std::string> kAll = [] {
    std::vector<std::string> all;
    const auto add = [&](const char* subject, const auto& relations) {
      for (const char* relation : relations) all.push_back(join(subject, relation));
    };
    for (const char* axis : {"m", "n", "k"}) add(axis, kAgainstTile);
    for (const char* axis : kScaleAxes) add(axis, kBlockAgainstTile);
    add("k tiles", kAgainstStages);
    add("k tiles", kAgainstSplits);
    for (const Trait& trait : kTraits) all.emplace_back(trait.name);
    return all;
  }();
  return kAll;
}

std::vector<uint32_t> features_of(const Case& c, const Space& space, const std::vector<std::string>& relations) {
  std::vector<uint64_t> atoms;
  atoms.reserve(relations.size() + space.keys().size());
  for (const std::string& relation : relations) atoms.push_back(hash_text(relation));
  const Point point = space.point_of(c);
  for (size_t i = 0; i < point.size(); ++i) {
    const Key& key = space.keys()[i];
    const bool is_axis = std::ranges::find(kAxisNames, key.name) != kAxisNames.end();
    if (key.domain.size() == 1 || key.follows || is_axis) continue;
    // Of a range, only whether it is at its lowest.
    const std::string value = key.domain.is_list()
                                  ? to_string(point[i])
                                  : std::to_string(static_cast<int>(point[i] == key.domain.simplest()));
    atoms.push_back(hash_text(value, hash_text(key.name)));
  }

  std::vector<uint32_t> features;
  features.reserve(atoms.size() * (atoms.size() + 1) / 2);
  for (size_t i = 0; i < atoms.size(); ++i) {
    for (size_t j = 0; j <= i; ++j) features.push_back(static_cast<uint32_t>(Random::mix(atoms[i] + atoms[j])));
  }
  return features;
}

}  // namespace tilefuzz
