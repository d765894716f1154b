#include "fuzz/diagnosis/suspects.h"

#include <fmt/format.h>

#include <algorithm>

namespace tilefuzz {
namespace {

using Suspects = std::vector<Suspect>;

std::string name_of(const Stage& stage) {
  return std::string(stage.tensor ? info_of(*stage.tensor).symbol : stage.weight_name);
}

void add_epilogue_suspects(Suspects& suspects, const Problem& problem) {
  const Epilogue right = epilogue_of(problem);
  for (size_t i = 0; i < right.size(); ++i) {
    const auto add = [&](std::string sentence, const std::function<void(Epilogue&)>& change) {
      Epilogue changed = right;
      change(changed);
      suspects.push_back({std::move(sentence), [changed](const InputTables&) { return Model{.epilogue = changed}; }});
    };
    const Stage& stage = right[i];
    const auto place = static_cast<ptrdiff_t>(i);
    if (stage.weight) {
      const std::string_view name = stage.weight_name;
      add(fmt::format("{} is ignored: D is what it would be with {} = 1.", name, name),
          [&](Epilogue& e) { e[i].weight = 1; });
      add(fmt::format("{} is applied twice.", name),
          [&](Epilogue& e) { e[i].weight = stage.coefficient() * stage.coefficient(); });
    } else if (stage.operation != Stage::Operation::add) {
      add(fmt::format("{} is ignored: D is what it would be without it.", name_of(stage)),
          [&](Epilogue& e) { e.erase(e.begin() + place); });
      add(fmt::format("{} is applied twice.", name_of(stage)),
          [&](Epilogue& e) { e.insert(e.begin() + place, stage); });
    }
    for (size_t later = i + 1; later < right.size(); ++later) {
      // What comes before a factor of 0 is simply lost, and that is the plainer thing to say.
      if (stage.operation == right[later].operation || stage.coefficient() == 0) continue;
      const bool is_added = right[later].operation == Stage::Operation::add;
      add(fmt::format("{} is {} before {} is {}, and should come after.", name_of(right[later]),
                      is_added ? "added" : "applied", name_of(stage), is_added ? "applied" : "added"),
          [&](Epilogue& e) {
            std::rotate(e.begin() + place, e.begin() + static_cast<ptrdiff_t>(later),
                        e.begin() + static_cast<ptrdiff_t>(later) + 1);
          });
    }
  }
}

// One of A, B, C and D in memory. Its lines are its rows if it is row-major, and else its columns.
class Strided {
 public:
  Strided(const Problem& p, Role role)
      : rows_(role == kB ? p.k : p.m), cols_(role == kA ? p.k : p.n), storage_(*footprints_of(p)[role].storage) {}

  [[nodiscard]] bool is_row_major() const { return storage_.layout == Layout::row; }
  [[nodiscard]] int64_t lines() const { return is_row_major() ? rows_ : cols_; }
  [[nodiscard]] int64_t length() const { return is_row_major() ? cols_ : rows_; }
  [[nodiscard]] int64_t ld() const { return length() + storage_.pad; }

  struct Element {
    int64_t matrix;
    int64_t row;
    int64_t col;
  };

  // Where `e` is if lines are `from` apart, as the element that is there if they are `to` apart. Nothing for padding.
  [[nodiscard]] std::optional<Element> restride(Element e, int64_t from, int64_t to) const {
    const int64_t offset = is_row_major() ? e.row * from + e.col : e.col * from + e.row;
    const int64_t line = offset / std::max<int64_t>(to, 1);
    const int64_t along = offset - line * to;
    if (along >= length() || line >= lines()) return std::nullopt;
    return is_row_major() ? Element{e.matrix, line, along} : Element{e.matrix, along, line};
  }

 private:
  int64_t rows_;
  int64_t cols_;
  Storage storage_;
};

using Stride = std::function<int64_t(const Problem&)>;

Model reading_with_stride(const InputTables& tables, Role role, int64_t ld) {
  const auto term = [&tables, role, ld, matrix = Strided(tables.problem, role)](Role input, const Coordinates& at) {
    if (input != role) return Observation{.at = at};
    const Problem& p = tables.problem;
    const Entry right = tables.right_entry(role, at);
    const Strided::Element meant = role == kB ? Strided::Element{right.line / p.n, right.along, right.line % p.n}
                                              : Strided::Element{right.line / p.m, right.line % p.m, right.along};
    const std::optional<Strided::Element> e = matrix.restride(meant, ld, matrix.ld());
    if (!e) return Observation{.at = at, .effect = Effect::missing};
    const Entry entry = role == kB ? Entry{e->matrix * p.n + e->col, e->row} : Entry{e->matrix * p.m + e->row, e->col};
    return Observation{.at = at, .effect = Effect::replaced, .entry = entry};
  };
  return {.term = term};
}

Model writing_with_stride(const InputTables& tables, int64_t ld) {
  const Strided matrix(tables.problem, kD);
  // Lines that overlap are written in no certain order.
  if (ld < matrix.length()) return {};
  const auto source = [&tables, ld, matrix](int64_t output) -> std::optional<int64_t> {
    const Coordinates at = tables.place_of(output, 0);
    const std::optional<Strided::Element> e =
        matrix.restride({at[kBatchIndex], at[kMIndex], at[kNIndex]}, matrix.ld(), ld);
    if (!e) return std::nullopt;
    return (e->matrix * tables.problem.m + e->row) * tables.problem.n + e->col;
  };
  return {.source = source};
}

void add_stride_suspects(Suspects& suspects, const Problem& problem) {
  std::vector<std::pair<std::string, Stride>> strides{{"K", &Problem::k}, {"N", &Problem::n}, {"M", &Problem::m}};
  std::vector<Role> roles{kA, kB, kD};
  if (problem.c_mode == CMode::separate) roles.push_back(kC);
  for (const Role role : roles)
    strides.emplace_back(fmt::format("that of {}", info_of(role).symbol),
                         [role](const Problem& p) { return Strided(p, role).ld(); });
  for (const Role role : roles) {
    const Strided matrix(problem, role);
    for (const auto& [name, stride] : strides) {
      if (stride(problem) == matrix.ld()) continue;
      const std::string sentence =
          fmt::format("{} is {} with the wrong leading dimension: {} ({}), where its {} are {} apart.",
                      info_of(role).symbol, role == kD ? "written" : "read", name, stride(problem),
                      matrix.is_row_major() ? "rows" : "columns", matrix.ld());
      suspects.push_back({sentence, [role, stride](const InputTables& tables) {
                            const int64_t ld = stride(tables.problem);
                            return role == kD ? writing_with_stride(tables, ld) : reading_with_stride(tables, role, ld);
                          }});
    }
  }
}

// Gives the group, or the matrix of the batch, whose operand a row takes. `row` counts through the batch.
using MatrixOfRow = std::function<int64_t(const InputTables& tables, int64_t row)>;

Model taking_from(const InputTables& tables, const std::vector<Role>& roles, const MatrixOfRow& matrix_of) {
  std::vector<int64_t> shifts(tables.problem.batch * tables.problem.m);
  for (int64_t row = 0; row < std::ssize(shifts); ++row) shifts[row] = matrix_of(tables, row) - tables.b_matrix_of(row);
  const auto term = [&tables, roles, shifts](Role input, const Coordinates& at) {
    if (std::ranges::count(roles, input) == 0) return Observation{.at = at};
    Entry entry = tables.right_entry(input, at);
    entry.line +=
        shifts[at[kBatchIndex] * tables.problem.m + at[kMIndex]] * (tables.lines(input) / tables.problem.b_matrices());
    return Observation{.at = at, .effect = Effect::replaced, .entry = entry};
  };
  return {.term = term};
}

int64_t empty_groups_before(const InputTables& tables, int64_t row) {
  return std::ranges::count(std::span(tables.problem.groups).first(tables.b_matrix_of(row)), 0);
}

// Each sentence has a place for what is taken.
std::vector<std::pair<std::string, MatrixOfRow>> ways_to_mistake_a_group(int64_t tile_m) {
  return {
      {"Every group uses the {} of the first group.", [](const InputTables&, int64_t) { return 0; }},
      {"The first row of each group uses the {} of the rows before it.",
       [](const InputTables& t, int64_t row) { return t.b_matrix_of(std::max<int64_t>(row - 1, 0)); }},
      {"The last row of each group uses the {} of the rows after it.",
       [](const InputTables& t, int64_t row) { return t.b_matrix_of(std::min(row + 1, t.problem.m - 1)); }},
      {fmt::format("Where a tile of {} rows spans several groups, all its rows use the {{}} of its first row's group.",
                   tile_m),
       [tile_m](const InputTables& t, int64_t row) { return t.b_matrix_of(row / tile_m * tile_m); }},
      {"Empty groups are not counted, so the groups after one use the {} of an earlier group.",
       [](const InputTables& t, int64_t row) { return t.b_matrix_of(row) - empty_groups_before(t, row); }},
  };
}

void add_matrix_suspects(Suspects& suspects, const Problem& problem, int64_t tile_m) {
  if (problem.b_matrices() < 2 || problem.experts.count > 0) return;
  std::vector<std::pair<std::string, std::vector<Role>>> taken{
      {"B", {kB}}, {"b_scale", {kBScale}}, {"B and b_scale", {kB, kBScale}}};
  std::vector<std::pair<std::string, MatrixOfRow>> ways = ways_to_mistake_a_group(tile_m);
  if (problem.groups.empty()) {
    taken.insert(taken.end(), {{"A", {kA}}, {"a_scale", {kAScale}}, {"C", {kC}}});
    ways = {{"Every matrix of the batch uses the {} of the first.", ways.front().second}};
  }
  for (const auto& [sentence, matrix_of] : ways) {
    for (const auto& [name, roles] : taken) {
      suspects.push_back({fmt::format(fmt::runtime(sentence), name), [roles, matrix_of](const InputTables& tables) {
                            return taking_from(tables, roles, matrix_of);
                          }});
    }
  }
}

}  // namespace

std::vector<Suspect> suspects_for(const Problem& problem, int64_t tile_m) {
  Suspects suspects;
  add_epilogue_suspects(suspects, problem);
  add_stride_suspects(suspects, problem);
  add_matrix_suspects(suspects, problem, tile_m);
  return suspects;
}

}  // namespace tilefuzz
