#include "fuzz/triage/quantities.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.h"

namespace tilefuzz {
namespace {

class QuantityList {
 public:
  explicit QuantityList(const Space& space) : space_(space) {}

  std::vector<Quantity> make(const Point& shrunk) && {
    add_keys();
    for (const char* axis : {"m", "n", "k"}) add_tile_relations(axis);
    add_leading_dimensions();
    add_steps_along_k();
    add_counts_of_tiles();
    for (const char* text : {"m * n", "m * k", "n * k", "m * n * k"}) add(text, Quantity::Form::product, 2);
    if (space_.is_problem_key("top_k") && varies("top_k")) add("m * top_k", Quantity::Form::product, 1.9);
    if (varies("batch")) add("batch * m", Quantity::Form::product, 2.1);
    for (const char* text : {"m > n", "m < n", "m == n", "m != n"}) add(text, Quantity::Form::relation, 2.2);
    add_alternatives(shrunk);
    return std::move(list_);
  }

 private:
  [[nodiscard]] bool varies(const std::string& name) const {
    if (!space_.has_name(name)) return false;
    const KeySet read = space_.compile(name).keys();
    for (size_t key = 0; key < space_.keys().size(); ++key) {
      if (read.test(key) && space_.keys()[key].domain.size() > 1) return true;
    }
    return false;
  }

  void add(const std::string& text, Quantity::Form form, double cost) {
    list_.push_back({.text = text, .form = form, .expression = space_.compile(text), .cost = cost});
  }

  void add_keys() {
    for (size_t i = 0; i < space_.keys().size(); ++i) {
      const Key& key = space_.keys()[i];
      if (!key.is_free() || key.domain.size() < 2) continue;
      list_.push_back({.text = key.name,
                       .form = key.domain.is_list() ? Quantity::Form::choice : Quantity::Form::size,
                       .expression = Expression::key(i),
                       .cost = 1,
                       .key = i,
                       .choices = key.domain.distinct()});
    }
  }

  // Where a tile never varies, nothing can show that a bug follows it, and plain numbers say as much.
  void add_tile_relations(const std::string& axis) {
    const std::string tile = "tile_" + axis;
    if (!space_.has_name(tile)) return;
    add(fmt::format("ceil_div({}, {})", axis, tile), Quantity::Form::count, 1.6);
    if (!varies(tile)) return;
    for (const char* test : {">", "<=", "<", ">=", "=="})
      add(fmt::format("{} {} {}", axis, test, tile), Quantity::Form::relation, 1.3);
    for (const char* test : {"!= 0", "== 0", "== 1"})
      add(fmt::format("{} % {} {}", axis, tile, test), Quantity::Form::relation, 1.3);
    add(fmt::format("{0} % {1} == {1} - 1", axis, tile), Quantity::Form::relation, 1.6);
    add(fmt::format("{} / {}", axis, tile), Quantity::Form::count, 1.7);
  }

  // With the offset of an operand's last line, which is the first thing to outgrow a narrow index.
  void add_leading_dimensions() {
    for (const auto& [operand, axes] : {std::pair{"a", "mk"}, {"b", "kn"}, {"c", "mn"}, {"d", "mn"}}) {
      const std::string pad = fmt::format("{}_pad", operand);
      if (!varies(pad) || !space_.keys()[space_.index_of(pad)].is_free()) continue;
      add(fmt::format("ld{}", operand), Quantity::Form::count, 1.8);
      for (const char axis : std::string_view(axes))
        add(fmt::format("({} - 1) * ld{}", axis, operand), Quantity::Form::product, 2.1);
    }
  }

  void add_comparisons(const std::string& count, const std::string& limit, double cost) {
    for (const char* test : {">", "<", ">=", "<="})
      add(fmt::format("{} {} {}", count, test, limit), Quantity::Form::relation, cost);
    for (const char* test : {"!=", "=="})
      add(fmt::format("{} % {} {} 0", count, limit, test), Quantity::Form::relation, cost);
  }

  void add_steps_along_k() {
    if (!space_.has_name("tile_k")) return;
    for (const char* limit : {"stages", "split_k"}) {
      if (varies(limit)) add_comparisons("ceil_div(k, tile_k)", limit, 1.9);
    }
  }

  void add_counts_of_tiles() {
    constexpr auto kCount = "ceil_div(m, {}) * ceil_div(n, {})";
    if (!space_.has_name("tile_m") || !space_.has_name("tile_n")) {
      for (int rows = 16; rows <= 256; rows *= 2) {
        for (int columns = 16; columns <= 256; columns *= 2)
          add(fmt::format(kCount, rows, columns), Quantity::Form::product, 2.4);
      }
      return;
    }
    const std::string tiles = fmt::format(kCount, "tile_m", "tile_n");
    add(tiles, Quantity::Form::product, 1.8);
    if (varies("batch")) add("batch * " + tiles, Quantity::Form::product, 1.9);
    const auto is_count = [](const Value& value) { return Domain(1, INT32_MAX).contains(value); };
    for (const Key& key : space_.keys()) {
      const bool counts =
          key.problem_key == nullptr && key.domain.is_list() && std::ranges::all_of(key.domain.list(), is_count);
      if (counts && key.is_free() && varies(key.name)) add_comparisons(tiles, key.name, 2.3);
    }
  }

  // What the shrunk case still needs, another key may give as well: a second matrix, by a batch or by groups.
  void add_alternatives(const Point& shrunk) {
    const auto is_raised = [&](size_t key) { return shrunk[key] != space_.keys()[key].domain.simplest(); };
    const auto raised = [&](size_t key) {
      const Key& k = space_.keys()[key];
      return fmt::format("{} {} {}", k.name, k.domain.is_list() ? "!=" : ">", quote(k.domain.simplest()));
    };
    std::vector<size_t> keys;
    for (const Quantity& quantity : list_) {
      if (quantity.form == Quantity::Form::choice || quantity.form == Quantity::Form::size)
        keys.push_back(quantity.key);
    }
    for (const size_t first : keys) {
      for (const size_t second : keys) {
        if (first >= second || is_raised(first) == is_raised(second)) continue;
        add(fmt::format("({} or {})", raised(first), raised(second)), Quantity::Form::either, 1.5);
      }
    }
  }

  const Space& space_;
  std::vector<Quantity> list_;
};

}  // namespace

int64_t Quantity::at(const Point& point) const {
  if (form == Quantity::Form::choice) return std::ranges::find(choices, point[key]) - choices.begin();
  try {
    return as_integer(expression.evaluate(point));
  } catch (const BadInput&) {
    return 0;  // Some configs have no stages to divide by.
  }
}

std::vector<Quantity> quantities_of(const Space& space, const Point& shrunk) {
  return QuantityList(space).make(shrunk);
}

}  // namespace tilefuzz
