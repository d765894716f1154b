#include "fuzz/search/generator.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/aliases.h"
#include "base/errors.h"
#include "base/text.h"
#include "fuzz/search/larger_shapes.h"
#include "harness/model/size_limits.h"
#include "reference/problem/segments.h"

namespace tilefuzz {
namespace {

constexpr uint64_t kDrawn = uint64_t{1} << 63;
constexpr int64_t kSeeds = int64_t{1} << 31;

bool is_drawn(uint64_t choice) { return (choice & kDrawn) != 0; }

Domain read_values(const std::string& text, const Domain& offered) {
  Domain given = Domain::parse(text);
  if (!given.is_list()) return given;
  std::vector<Value> values = given.list();
  for (Value& value : values) value = resolve_value(value, offered);
  return Domain(values);
}

// Keeps those of `weighted` that `values` names.
template <class Enum>
void keep_named(std::vector<Enum>& weighted, std::span<const std::string_view> names, const std::string& values) {
  std::vector<Value> offered;
  for (const std::string_view name : names) offered.emplace_back(std::string(name));
  const Domain wanted = read_values(values, Domain(offered));
  for (const Value& value : wanted.is_list() ? wanted.list() : std::vector{wanted.simplest()}) {
    if (std::ranges::find(names, to_string(value)) != names.end()) continue;
    throw BadInput(
        fmt::format("'{}' is unknown. {}", to_string(value), suggest(to_string(value), {names.begin(), names.end()})));
  }
  std::erase_if(weighted, [&](Enum value) { return !wanted.contains(std::string(names[static_cast<size_t>(value)])); });
}

// However many block shapes a target offers, they are drawn no more often than two other granularities.
Value draw_granularity(const Domain& domain, Random& random) {
  std::vector<Value> blocks;
  std::vector<Value> others;
  for (const Value& value : domain.list()) (to_granularity(value).k > 0 ? blocks : others).push_back(value);
  return random.pick(!blocks.empty() && random.below(std::ssize(others) + 2) < 2 ? blocks : others);
}

// Uneven, with empty ones among them. Masked ones are often full.
void draw_groups(Problem& p, Random& random) {
  for (int64_t& extent : p.groups) {
    extent = random.one_in(4) ? 0 : random.between(1, 16);
    if (p.grouping == Grouping::masked && extent > 0) extent = random.one_in(4) ? p.m : random.between(0, p.m);
  }
}

// As many experts as a real model has, or just past that.
int64_t draw_many(Random& random) {
  return random.one_in(2) ? random.between(10, 512)
                          : (int64_t{16} << random.below(6)) + random.pick(std::array{0, 0, 1});
}

int64_t draw_experts(Random& random) {
  if (random.one_in(8)) return 0;
  return random.one_in(8) ? draw_many(random) : random.between(1, 9);
}

// Far scales can be judged only where they stay apart from the operands, and sums have f32's range.
bool takes_far_scales(const Problem& p, const Numerics& numerics) {
  const auto is_exponent = [](const Scale& scale) { return scale.granularity.present() && scale.type == Type::e8m0; };
  return (is_exponent(p.a_scale) || is_exponent(p.b_scale)) && !numerics.folds_scales &&
         format_of(numerics.range).max > 0x1p120;
}

}  // namespace

// One reading of a list of choices.
class Generator::Draw {
 public:
  Draw(const Generator& generator, const Choices& choices, const SizeTurn* turn)
      : generator_(generator), space_(generator.space_), choices_(choices), turn_(turn), solver_(generator.pinned_) {}

  void keep(const Case& c, const KeySet& keys) {
    const Point point = space_.point_of(c);
    for (size_t key = 0; key < point.size(); ++key) {
      if (keys.test(key)) solver_.fix(key, point[key]);
    }
  }

  void break_rule(size_t rule) { solver_.break_rule(rule); }

  std::optional<Case> make_case() {
    std::optional<Point> point = solve_breaking_a_rule();
    if (!point) point = solve(solver_);
    if (!point) return std::nullopt;

    Case c = space_.moved_to(generator_.blank_, *point);
    if (!check_size_for_any_inputs(c.problem).empty()) return std::nullopt;
    fill_groups(c.problem);
    c.inputs.encoding = decide(kEncoding, [&](Random& r) { return r.pick(generator_.encodings_); });
    if (c.inputs.encoding == Encoding::exact_far_scales &&
        std::ranges::count(generator_.encodings_, Encoding::exact) > 0 &&
        is_drawn(choices_[generator_.slot(kEncoding)]) &&
        !takes_far_scales(c.problem, space_.numerics_at(*point, c.problem)))
      c.inputs.encoding = Encoding::exact;
    if (c.problem.experts.count > 0)
      c.problem.experts.seed = decide(kRouting, [](Random& r) { return r.below(kSeeds); });
    c.inputs.seed = decide(kSeed, [](Random& r) { return r.below(kSeeds); });
    const bool spells = c.inputs.encoding >= Encoding::identity_a && c.inputs.encoding <= Encoding::identity_b_scale;
    c.inputs.digit = decide(kDigit, [&](Random& r) { return spells ? r.below(4) : 0; });
    c.placement = decide(kPlacement, [&](Random& r) { return r.pick(generator_.placements_); });
    c.schedule_seed = decide(kSchedule, [](Random& r) { return r.below(kSeeds); });
    c.runs = decide(kRuns, [](Random& r) { return r.one_in(16) ? int64_t{3} : 1; });
    if (generator_.gpu_bytes_ > 0 && count_elements(c.problem) > kSmallElements) leave_to_gpu(c);
    const bool fits =
        c.inputs.version == 1 ? check_host_size(c.problem).empty() : count_bytes(c.problem) <= generator_.gpu_bytes_;
    return fits ? std::optional(std::move(c)) : std::nullopt;
  }

 private:
  // Only the exact encodings have recipes. The others are kept where the host can afford them.
  void leave_to_gpu(Case& c) const {
    Case seeded = c;
    seeded.inputs.version = 2;
    const bool is_costly =
        turn_ != nullptr || generator_.draws_evenly_ || count_elements(c.problem) > 4 * kSmallElements;
    std::vector<Encoding> exact = generator_.encodings_;
    std::erase_if(exact, [](Encoding each) { return each > Encoding::exact_one_sign; });
    if (is_costly && !exact.empty() && is_drawn(choices_[generator_.slot(kEncoding)])) {
      seeded.inputs.encoding = decide(kEncoding, [&](Random& r) { return r.pick(exact); });
      seeded.inputs.digit = 0;
    }
    if (is_for_device_check(seeded)) c = std::move(seeded);
  }

  [[nodiscard]] uint64_t shape_style() const { return Random::mix(choices_[generator_.slot(kShapeStyle)]); }
  [[nodiscard]] bool has_many_matrices(Random& random) const {
    return turn_ != nullptr && turn_->size >= SizeClass::middling && random.one_in(2);
  }

  template <class DrawValue>
  std::invoke_result_t<DrawValue, Random&> decide(Decision decision, const DrawValue& draw) const {
    const uint64_t choice = choices_[generator_.slot(decision)];
    Random random(choice);
    return is_drawn(choice) ? draw(random) : static_cast<std::invoke_result_t<DrawValue, Random&>>(choice);
  }

  std::optional<Point> solve(const Solver& solver) const {
    return solver.solve([&](size_t key, const Point& so_far) { return prefer(solver, key, so_far); });
  }

  // Now and then, a case that breaks just one of the rules that the target checks for itself.
  [[nodiscard]] std::optional<Point> solve_breaking_a_rule() const {
    const std::vector<size_t>& rules = generator_.checked_rules_;
    const uint64_t choice = choices_[generator_.slot(kBreakRule)];
    Random random(choice);
    if (rules.empty() || choice == 0 || (is_drawn(choice) && !random.one_in(24))) return std::nullopt;
    Solver solver = solver_;
    if (is_drawn(choice)) {
      solver.break_rule(random.pick(rules));
    } else {
      for (const size_t rule : rules) solver.waive_rule(rule);
    }
    return solve(solver);
  }

  [[nodiscard]] Value named_value(size_t key) const {
    const Domain& domain = space_.keys()[key].domain;
    return domain.at(static_cast<int64_t>(choices_[key] % domain.size()));
  }

  [[nodiscard]] Preference prefer(const Solver& solver, size_t key, const Point& so_far) const {
    const uint64_t choice = choices_[key];
    const Domain& domain = solver.domain(key);
    if (!is_drawn(choice)) return {.value = named_value(key)};
    if (domain.size() == 1) return {.value = domain.simplest()};
    const auto* axis = std::ranges::find(generator_.axis_keys_, key);
    if (axis != generator_.axis_keys_.end() && !domain.is_list()) {
      return {.value = shape(solver, so_far)[axis - generator_.axis_keys_.begin()]};
    }
    Random random(choice);
    return {.value = draw_value(space_.keys()[key], domain, so_far, random), .shuffle = choice};
  }

  // The smallest configs, down to a tile of one instruction, would else be the rarest. So would the largest tiles,
  // which are those that ship.
  Value draw_config_value(const Key& key, const Domain& domain, Random& random) const {
    const bool is_minimal = decide(kConfigStyle, [](Random& r) { return r.one_in(10); });
    const bool is_large = decide(kConfigStyle, [](Random& r) { return !r.one_in(10) && r.one_in(9); });
    const bool is_tile = key.name == "tile_m" || key.name == "tile_n" || key.name == "tile_k";
    if (is_minimal && !random.one_in(10)) return domain.simplest();
    if (is_large && is_tile && !random.one_in(10))
      return domain.is_list() ? std::ranges::max(domain.list()) : domain.at(domain.size() - 1);
    return domain.at(random.below(domain.size()));
  }

  Value draw_value(const Key& key, const Domain& domain, const Point& so_far, Random& random) const {
    if (key.problem_key == nullptr) return draw_config_value(key, domain, random);
    // B is often as A is, and kernels have paths of their own for that.
    if ((key.name == "b_scale" || key.name == "b_scale_type") && random.one_in(4)) {
      const Value& twin = so_far[space_.index_of("a" + key.name.substr(1))];
      if (domain.contains(twin)) return twin;
    }
    if (key.name == "a_scale" || key.name == "b_scale") return draw_granularity(domain, random);
    if (domain.is_list()) return random.pick(domain.list());
    const auto within = [&](int64_t count) {
      return std::clamp(count, as_integer(domain.simplest()), as_integer(domain.at(domain.size() - 1)));
    };
    if (key.name == "experts") return within(has_many_matrices(random) ? draw_many(random) : draw_experts(random));
    if (key.name == "top_k")
      return random.between(1, std::clamp<int64_t>(optional_count("experts", so_far), 1, random.one_in(8) ? 16 : 4));
    if (key.problem_key->is_optional) return domain.at(random.below(domain.size()));
    if (key.name == "groups" && has_many_matrices(random) && random.one_in(3)) return within(draw_many(random));
    if (key.name == "groups") return random.one_in(8) ? random.between(1, random.one_in(8) ? 16 : 5) : 0;
    if (const std::optional<int64_t> pad = draw_huge_pad(key.name, so_far, random); pad && domain.contains(*pad))
      return *pad;
    return draw_slack(key.name, so_far, random);
  }

  [[nodiscard]] int64_t optional_count(const char* key, const Point& so_far) const {
    return space_.is_problem_key(key) ? as_integer(so_far[space_.index_of(key)]) : 0;
  }

  // Now and then, one operand's last line starts past what a 32-bit offset reaches, signed or not. On a GPU such a case
  // takes as long as hundreds of others, so it is rarer there.
  std::optional<int64_t> draw_huge_pad(const std::string& name, const Point& so_far, Random& random) const {
    constexpr int64_t kMostLines = 2048;  // Each is copied by itself.
    const int64_t one_in = generator_.emulated_ ? 100 : 1000;
    const int64_t operand = Random(choices_[generator_.slot(kShapeStyle)], 1).below(4 * one_in);
    constexpr std::array kPadKeys{"a_pad", "b_pad", "c_pad", "d_pad"};  // In the order of footprints_of.
    if (turn_ != nullptr || operand >= std::ssize(kPadKeys) || name != kPadKeys[operand]) return std::nullopt;
    Problem problem;
    for (size_t key = 0; key < space_.index_of(name); ++key) {
      if (const ProblemKey* known = space_.keys()[key].problem_key) known->set(problem, so_far[key]);
    }
    const Footprint footprint = footprints_of(problem).at(operand);
    if (footprint.lines < 3 || footprint.lines > kMostLines) return std::nullopt;
    const int64_t reach = (int64_t{8} << random.between(31, 32)) / format_of(footprint.storage->type).bits;
    const int64_t leading = ceil_div(reach + random.below(reach / 4), footprint.lines - 1);
    return (random.one_in(4) ? leading : round_up(leading, 256)) - footprint.length;
  }

  // A pad or an offset: mostly none; else a little, or as much as aligns the lines again.
  int64_t draw_slack(const std::string& name, const Point& so_far, Random& random) const {
    const bool aligned_run = turn_ != nullptr ? is_aligned_style(shape_style(), turn_->size)
                                              : decide(kShapeStyle, [](Random& r) { return r.next() % 3 == 0; });
    const int64_t alignment = int64_t{16} << random.below(2);
    if (!aligned_run) return random.one_in(3) ? random.between(1, random.one_in(4) ? 64 : 8) : 0;
    const int64_t more = random.one_in(3) ? alignment * random.between(1, 3) : 0;
    if (!name.ends_with("_pad")) return more;
    const int64_t unpadded = as_integer(space_.lookup("ld" + name.substr(0, 1), so_far).value_or(0)) -
                             as_integer(so_far[space_.index_of(name)]);
    return round_up(std::max<int64_t>(unpadded, 0), alignment) - std::max<int64_t>(unpadded, 0) + more;
  }

  [[nodiscard]] Sizes shape(const Solver& solver, const Point& so_far) const {
    const Granularity a = to_granularity(so_far[space_.index_of("a_scale")]);
    const Granularity b = to_granularity(so_far[space_.index_of("b_scale")]);
    ShapeRequest request{
        .geometry = space_.geometry_at(so_far),
        .knows_tile = space_.lookup("tile_m", so_far).has_value(),
        .emulated = generator_.emulated_,
        .evenly = generator_.draws_evenly_,
        .sums_integers = to_string(so_far[space_.index_of("d_type")]) == "i32",
        .scale_block = {a.lines, b.lines, std::max(a.k, b.k)},
        .groups = std::max(as_integer(so_far[space_.index_of("groups")]), optional_count("experts", so_far)),
        .top_k = std::max<int64_t>(optional_count("top_k", so_far), 1),
        .style = shape_style()};
    for (size_t axis = 0; axis < kAxes; ++axis) {
      const size_t key = generator_.axis_keys_[axis];
      const Domain& domain = solver.domain(key);
      const bool named = !is_drawn(choices_[key]);
      request.seeds[axis] = choices_[key];
      request.lowest[axis] = as_integer(named ? named_value(key) : domain.simplest());
      request.highest[axis] =
          named || domain.is_list() ? request.lowest[axis] : as_integer(domain.at(domain.size() - 1));
    }
    return turn_ != nullptr ? draw_larger_shape(request, *turn_) : draw_shape(request);
  }

  // Choices past the decisions name the groups' rows.
  void fill_groups(Problem& problem) const {
    const uint64_t choice = choices_[space_.index_of("groups")];
    Random random(choice, 1);
    std::vector<int64_t> named(choices_.begin() + static_cast<ptrdiff_t>(generator_.slot(kDecisions)), choices_.end());
    named.resize(problem.groups.size());
    problem.groups = std::move(named);
    if (is_drawn(choice)) draw_groups(problem, random);
    refit_groups(problem);
  }

  const Generator& generator_;
  const Space& space_;
  const Choices& choices_;
  const SizeTurn* turn_;
  Solver solver_;
};

Generator::Generator(const Space& space, Case blank, const Pins& pins, bool emulated, double gpu_bytes)
    : space_(space), blank_(std::move(blank)), emulated_(emulated), gpu_bytes_(gpu_bytes), pinned_(space) {
  for (size_t axis = 0; axis < kAxes; ++axis) axis_keys_[axis] = space.index_of(kAxisNames[axis]);
  for (size_t key = 0; key < space.keys().size(); ++key) code_keys_[key] = space.keys()[key].changes_code;
  for (size_t rule = 0; rule < space.rules().size(); ++rule) {
    if (!space.rules()[rule].checked) continue;
    checked_rules_.push_back(rule);
    if ((space.rules()[rule].expression.keys() & ~code_keys_).none()) config_rules_.push_back(rule);
  }
  constexpr std::array<int, kEncodingNames.size()> kWeights{12, 5, 2, 2, 1, 1, 1, 1, 3, 2, 2};
  for (size_t i = 0; i < kWeights.size(); ++i)
    encodings_.insert(encodings_.end(), kWeights[i], static_cast<Encoding>(i));
  placements_.assign(5, Placement::guarded);
  placements_.insert(placements_.end(), {Placement::page_end, Placement::page_end, Placement::page_start});

  for (const auto& [name, values] : pins) {
    try {
      pin(name, values);
    } catch (const BadInput& error) {
      throw BadInput(fmt::format("--set {}={}: {}", name, values, error.what()));
    }
  }
  require_a_legal_case(pins);
}

void Generator::pin(const std::string& name, const std::string& values) {
  const bool is_ours = !space_.find_key(name);  // A target's own key may have one of these names.
  if (is_ours && name == "encoding") {
    keep_named(encodings_, kEncodingNames, values);
  } else if (is_ours && name == "placement") {
    keep_named(placements_, kPlacementNames, values);
  } else if (is_ours && name == "shapes") {
    if (values != "related" && values != "even") throw BadInput("shapes are either related to the tile, or even");
    draws_evenly_ = values == "even";
  } else {
    const size_t key = space_.index_of(name);
    const Domain& offered = space_.keys()[key].domain;
    const Domain wanted = read_values(values, offered);
    const Domain both = offered.intersect(wanted);
    // A value that is named and never drawn would be false comfort.
    if (both.empty() ||
        !std::ranges::all_of(wanted.list(), [&](const Value& value) { return offered.contains(value); })) {
      throw BadInput(fmt::format("no legal case meets it: for {}, {} takes {}", name, space_.declaration().name,
                                 offered.describe()));
    }
    pinned_.restrict(key, both);
  }
}

// The rule that the simplest case could do without, where there is one.
std::string Generator::find_obstacle() const {
  const auto solvable = [](const Solver& solver) {
    return solver.solve([&](size_t key, const Point&) { return Preference{.value = solver.domain(key).simplest()}; })
        .has_value();
  };
  if (solvable(pinned_)) {
    if (gpu_bytes_ == 0) return "the problem passes the size limits. A GPU takes larger ones";
    return fmt::format(
        "the problem passes the size limits: the GPU has {:.1f} GiB, and docs/sizes.md says which problems may fill it",
        gpu_bytes_ * 0x1p-30);
  }
  Solver all_so_far = pinned_;
  for (const bool alone : {true, false}) {
    for (size_t index = space_.rules().size(); index-- > 0;) {
      Solver one = pinned_;
      Solver& solver = alone ? one : all_so_far;
      solver.waive_rule(index);
      if (solvable(solver)) return fmt::format("{} ({})", space_.rules()[index].reason, space_.rules()[index].text);
    }
  }
  return "no values meet its rules";
}

void Generator::require_a_legal_case(const Pins& pins) const {
  Random random(0);
  for (int attempt = 0; attempt < 64; ++attempt) {
    Choices choices = random_choices(random);
    choices[slot(kBreakRule)] = 0;
    if (decode(choices)) return;
  }
  const std::string obstacle = find_obstacle();
  std::string asked;
  for (const auto& [name, values] : pins) asked += fmt::format(" --set {}={}", name, values);
  const std::string& name = space_.declaration().name;
  throw BadInput(pins.empty()
                     ? fmt::format("the target {} has no legal case on {}: {}", name, space_.arch(), obstacle)
                     : fmt::format("no legal case of {} on {} meets{}: {}", name, space_.arch(), asked, obstacle));
}

Choices Generator::random_choices(Random& random) const {
  Choices choices(slot(kDecisions));
  for (uint64_t& choice : choices) choice = random.next() | kDrawn;
  return choices;
}

void Generator::mutate(Choices& choices, Random& random) const {
  std::vector<size_t> open;
  for (size_t key = 0; key < space_.keys().size(); ++key) {
    if (!code_keys_.test(key) && pinned_.domain(key).size() > 1) open.push_back(key);
  }
  open.insert(open.end(), {slot(kEncoding), slot(kPlacement), slot(kDigit)});
  for (int64_t count = random.between(1, 4); count > 0; --count) choices[random.pick(open)] = random.next() | kDrawn;
  // These are always drawn anew. Feedback would else favour the rare and costly styles, and repeat their seeds.
  for (const Decision decision : {kShapeStyle, kBreakRule, kSeed, kSchedule, kRuns, kRouting})
    choices[slot(decision)] = random.next() | kDrawn;
}

std::optional<Case> Generator::decode(const Choices& choices, const Case* sweep, const SizeTurn* turn) const {
  if (choices.size() < slot(kDecisions)) return std::nullopt;
  Draw draw(*this, choices, turn);
  if (sweep != nullptr) {
    draw.keep(*sweep, code_keys_);
    for (const size_t rule : config_rules_broken_by(*sweep)) draw.break_rule(rule);
  }
  return draw.make_case();
}

std::vector<size_t> Generator::config_rules_broken_by(const Case& c) const {
  if (config_rules_.empty()) return {};
  const Point point = space_.point_of(c);
  std::vector<size_t> broken = config_rules_;
  std::erase_if(broken, [&](size_t rule) { return space_.holds(space_.rules()[rule], point); });
  return broken;
}

std::optional<Case> Generator::draw_breaking_a_config_rule(Random& random) const {
  if (config_rules_.empty()) return std::nullopt;
  Choices choices = random_choices(random);
  choices[slot(kBreakRule)] = 0;
  Draw draw(*this, choices, nullptr);
  draw.break_rule(random.pick(config_rules_));
  return draw.make_case();
}

std::optional<Case> Generator::draw_relative(const Case& c, const KeySet& kept, Random& random) const {
  Choices choices = random_choices(random);
  choices[slot(kBreakRule)] = 0;
  Draw draw(*this, choices, nullptr);
  draw.keep(c, kept);
  return draw.make_case();
}

std::optional<Case> Generator::draw_neighbour(const Case& c, Random& random) const {
  constexpr int64_t kStep = 16;
  Choices choices = encode(c);
  const Point point = space_.point_of(c);
  for (const Axis axis : {kM, kN, kK}) {
    const size_t key = axis_keys_[axis];
    const int64_t size = as_integer(point[key]);
    const int64_t steps = axis == kK ? 2 + size / kStep / 4 : random.below(2);
    const int64_t other = size + kStep * random.between(-steps, steps);
    if (size >= kStep && other >= kStep && pinned_.domain(key).contains(other))
      choices[key] = space_.keys()[key].domain.index_of(other);
  }
  for (const Decision decision : {kSeed, kPlacement, kSchedule, kRuns, kRouting})
    choices[slot(decision)] = random.next() | kDrawn;
  if (count_elements(c.problem) <= kSmallElements) {
    for (const Decision decision : {kEncoding, kDigit}) choices[slot(decision)] = random.next() | kDrawn;
  }
  return decode(choices, &c);
}

Choices Generator::encode(const Case& c) const {
  const Point point = space_.point_of(c);
  Choices choices(slot(kDecisions));
  for (size_t key = 0; key < point.size(); ++key) choices[key] = space_.keys()[key].domain.index_of(point[key]);
  choices[slot(kBreakRule)] =
      std::ranges::all_of(space_.rules(), [&](const Rule& rule) { return space_.holds(rule, point); }) ? 0 : 1;
  choices[slot(kEncoding)] = static_cast<uint64_t>(c.inputs.encoding);
  choices[slot(kSeed)] = c.inputs.seed;
  choices[slot(kDigit)] = c.inputs.digit;
  choices[slot(kPlacement)] = static_cast<uint64_t>(c.placement);
  choices[slot(kSchedule)] = c.schedule_seed;
  choices[slot(kRuns)] = c.runs;
  choices[slot(kRouting)] = c.problem.experts.seed;
  choices.insert(choices.end(), c.problem.groups.begin(), c.problem.groups.end());
  return choices;
}

bool Generator::meets_pins(const Case& c) const {
  const Point point = space_.point_of(c);
  for (size_t key = 0; key < point.size(); ++key) {
    if (!pinned_.domain(key).contains(point[key])) return false;
  }
  return std::ranges::count(encodings_, c.inputs.encoding) > 0 && std::ranges::count(placements_, c.placement) > 0;
}

}  // namespace tilefuzz
