#include "harness/space/space.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/errors.h"
#include "base/text.h"
#include "harness/model/sm_count.h"
#include "harness/space/gpu_names.h"
#include "reference/problem/segments.h"

namespace tilefuzz {
namespace {

// Runs `body`, and says in any error what it was about.
template <class Body>
auto about(const std::string& subject, const Body& body) {
  try {
    return body();
  } catch (const BadInput& error) {
    throw BadInput(subject + ": " + error.what());
  }
}

Domain parse_choices(const std::pair<std::string, std::string>& choice) {
  return about("the choices of " + choice.first, [&] { return Domain::parse(choice.second); });
}

int to_bits(const Value& value) {
  const int64_t bits = as_integer(value);
  if (bits < 2 || bits > 31) throw BadInput(fmt::format("{} bits is not between 2 and 31", bits));
  return static_cast<int>(bits);
}

Overflow to_overflow(const Value& value) {
  const std::vector<std::string> names{"any", "saturate", "infinity"};
  const auto found = std::ranges::find(names, to_string(value));
  if (found == names.end()) throw BadInput("overflow is 'any', 'saturate' or 'infinity'");
  return static_cast<Overflow>(found - names.begin());
}

int64_t to_rows(const Value& value) {
  constexpr double kMost = 65536;
  const double rows = as_number(value);
  if (rows < 0 || rows > kMost || rows != std::floor(rows))
    throw BadInput("padding_rows is a whole number from 0 to 65536");
  return static_cast<int64_t>(rows);
}

template <bool Numerics::* kFlag>
void set_flag(Numerics& numerics, const Value& value) {
  numerics.*kFlag = as_number(value) != 0;
}

auto numerics_setter(const std::string& key) {
  static const std::map<std::string, void (*)(Numerics&, const Value&)> kSetters{
      {"window", [](Numerics& n, const Value& v) { n.accumulator_bits = to_bits(v); }},
      {"range", [](Numerics& n, const Value& v) { n.range = to_type(v); }},
      {"operand_bits", [](Numerics& n, const Value& v) { n.operand_bits = to_bits(v); }},
      {"epilogue_bits", [](Numerics& n, const Value& v) { n.epilogue_bits = to_bits(v); }},
      {"overflow", [](Numerics& n, const Value& v) { n.overflow = to_overflow(v); }},
      {"exact_sums", set_flag<&Numerics::exact_sums>},
      {"divides", set_flag<&Numerics::divides>},
      {"folds_scales", set_flag<&Numerics::folds_scales>},
      {"rounds_to_nearest", set_flag<&Numerics::rounds_to_nearest>},
      {"flushes_subnormals", set_flag<&Numerics::flushes_subnormals>},
      {"reads_unused_c", set_flag<&Numerics::reads_unused_c>},
      {"needs_zeroed_output", set_flag<&Numerics::needs_zeroed_output>},
      {"needs_zeroed_workspace", set_flag<&Numerics::needs_zeroed_workspace>},
      {"reuses_workspace", set_flag<&Numerics::reuses_workspace>},
      {"padding_rows", [](Numerics& n, const Value& v) { n.padding_rows = to_rows(v); }},
  };
  const auto found = kSetters.find(key);
  if (found != kSetters.end()) return found->second;
  std::vector<std::string> known;
  known.reserve(kSetters.size());
  for (const auto& entry : kSetters) known.push_back(entry.first);
  throw BadInput("there is no such key. " + suggest(key, known));
}

}  // namespace

Space::Space(Declaration declaration, std::string arch)
    : declaration_(std::move(declaration)), optional_keys_(declaration_), arch_(std::move(arch)) {
  about("the target " + declaration_.name + " is wrongly declared", [&] {
    names_.emplace("arch", Expression::constant(arch_));
    names_.emplace("sm", Expression::constant(int64_t{sm_of(arch_)}));
    add_keys();

    const bool has_experts = is_problem_key("experts");
    const std::string a_rows = has_experts ? optional_keys_.expand("({expert_inputs} == 'slot' ? m * top_k : m)") : "m";
    const std::string d_rows =
        has_experts ? optional_keys_.expand("({expert_outputs} == 'apart' ? m * top_k : m)") : "m";
    const std::string d_cols = is_problem_key("gate") ? "(gate == 'none' ? n : n / 2)" : "n";
    const Declaration::Pairs leading_dimensions{
        {"lda", fmt::format("(a_layout == row ? k : {}) + a_pad", a_rows)},
        {"ldb", "(b_layout == row ? n : k) + b_pad"},
        {"ldd", fmt::format("(d_layout == row ? {} : {}) + d_pad", d_cols, d_rows)},
        {"ldc", "c == in_place ? ldd : (c_layout == row ? n : m) + c_pad"}};
    for (const auto& defines : {leading_dimensions, declaration_.defines}) {
      for (const auto& define : defines) {
        about("the definition of " + define.first, [&] {
          if (!names_.emplace(define.first, compile(define.second)).second) throw BadInput("the name is taken");
        });
      }
    }

    add_rule("beta == 0 or c != none", "beta multiplies C, so there must be one");
    add_rule("c != in_place or c_type == d_type", "a C that is D has D's type");
    add_rule("groups == 0 or batch == 1", "a problem is grouped or batched, not both");
    for (const char* operand : {"a", "b", "c", "d"}) {
      add_rule(fmt::format("{0}_offset * bits({0}_type) % 8 == 0", operand), "a pointer is to a whole byte");
    }
    for (const Declaration::Rule& rule : optional_keys_.rules()) add_rule(rule.expression, rule.reason);
    for (const Declaration::Rule& rule : declaration_.rules) add_rule(rule.expression, rule.reason, rule.checked);

    for (const auto& entry : declaration_.numerics) {
      about("numerics " + entry.first,
            [&] { numerics_.emplace_back(numerics_setter(entry.first), compile(entry.second)); });
    }
  });
}

std::optional<Domain> Space::declared_domain(std::string_view key) const {
  const auto found = std::ranges::find(declaration_.choices, key, &Declaration::Pairs::value_type::first);
  if (found == declaration_.choices.end()) return std::nullopt;
  return parse_choices(*found);
}

void Space::add_problem_key(const ProblemKey& key) {
  if (!is_problem_key(key.name)) return;
  const std::string name(key.name);
  std::optional<Domain> domain = declared_domain(name);
  if (!domain && name == "routing") domain = Domain::parse("even,skewed,skewed,same");
  const bool follows = !domain && !key.follows.empty();
  if (follows) domain = keys_[index_of(key.follows)].domain;
  // A target that takes a beta takes a C.
  if (!domain) domain = Domain::parse(name == "c" && declared_domain("beta") ? "separate" : key.values);
  about("the choices of " + name, [&] {
    Problem problem;
    for (const Value& value : domain->list()) key.set(problem, value);
    key.set(problem, domain->simplest());
    key.set(problem, domain->at(domain->size() - 1));
  });
  keys_.push_back({.name = name, .domain = *domain, .problem_key = &key, .changes_code = false, .follows = follows});
}

void Space::add_keys() {
  for (const ProblemKey& key : problem_keys().first(kKeysBeforeConfig)) add_problem_key(key);
  for (const auto& choice : declaration_.choices) {
    if (is_problem_key(choice.first)) continue;
    keys_.push_back({.name = choice.first,
                     .domain = parse_choices(choice),
                     .problem_key = nullptr,
                     .changes_code = true,
                     .follows = false});
  }
  for (const ProblemKey& key : problem_keys().subspan(kKeysBeforeConfig)) add_problem_key(key);
  const size_t config_keys = std::ranges::count(keys_, nullptr, &Key::problem_key);
  if (config_keys > kMostConfigKeys)
    throw BadInput(fmt::format("its config has {} keys, and the limit is {}", config_keys, kMostConfigKeys));

  for (const std::string& name : declaration_.run_keys)
    keys_[about("its run keys", [&] { return index_of(name); })].changes_code = false;
  for (const std::string& name : declaration_.derived_keys)
    keys_[about("its derived keys", [&] { return index_of(name); })].is_derived = true;
  for (const std::string& name : declaration_.family_keys)
    family_keys_.set(about("its family keys", [&] { return index_of(name); }));
  for (const std::string& name : declaration_.build_keys) {
    keys_[about("its build keys", [&] { return index_of(name); })].changes_code = true;
  }
  for (size_t i = 0; i < keys_.size(); ++i) {
    Key& key = keys_[i];
    if (!names_.emplace(key.name, Expression::key(i)).second) throw BadInput("the name " + key.name + " is taken");
    if (key.follows) {
      const std::string_view leader = key.problem_key->follows;
      add_rule(fmt::format("{} == {}", key.name, leader),
               fmt::format("the target gives {} no choices of its own", key.name));
      key.changes_code |= keys_[index_of(leader)].changes_code;
    }
    // What never varies cannot be wrong to build in.
    if (key.changes_code || key.domain.size() == 1) build_keys_.set(i);
  }
}

void Space::add_rule(const std::string& text, const std::string& reason, bool checked) {
  constexpr size_t kMostShown = 200;
  const std::string shown = text.size() > kMostShown ? text.substr(0, kMostShown) + "..." : text;
  rules_.push_back({about("the rule '" + shown + "'", [&] { return compile(text); }), text, reason, checked});
}

std::optional<size_t> Space::find_key(std::string_view name) const {
  const auto found = std::ranges::find(keys_, name, &Key::name);
  return found == keys_.end() ? std::nullopt : std::optional<size_t>(found - keys_.begin());
}

size_t Space::index_of(std::string_view name) const {
  if (const std::optional<size_t> index = find_key(name)) return *index;
  std::vector<std::string> known;
  known.reserve(keys_.size());
  for (const Key& key : keys_) known.push_back(key.name);
  throw BadInput(fmt::format("{} has no key '{}'. {}", declaration_.name, name, suggest(name, known)));
}

std::set<std::string> Space::names_of(const KeySet& keys) const {
  std::set<std::string> names;
  for (size_t key = 0; key < keys_.size(); ++key) {
    if (keys.test(key)) names.insert(keys_[key].name);
  }
  return names;
}

Expression Space::resolve(const std::string& name) const {
  if (const auto found = names_.find(name); found != names_.end()) return found->second;
  const auto offers = [&](const Key& key) { return key.domain.contains(name); };
  if (is_problem_word(name) || name == kHostArch || gpu_of(name).vendor != Vendor::none ||
      std::ranges::any_of(keys_, offers)) {
    return Expression::constant(name);
  }
  // These come last, so that a new one takes no name from a target.
  const std::map<std::string, Value> row = gpu_names(gpu_of(arch_));
  if (const auto found = row.find(name); found != row.end()) return Expression::constant(found->second);
  if (name == kSmCountName) {
    throw BadInput(
        "sm_count differs from case to case, so only run and a Triton launch function can read it, on a GPU or its "
        "emulator");
  }
  std::vector<std::string> known;
  known.reserve(names_.size() + row.size());
  for (const auto& entry : names_) known.push_back(entry.first);
  for (const auto& entry : row) {
    if (name.starts_with("gpu")) known.push_back(entry.first);
  }
  throw BadInput(fmt::format("'{}' is no key, definition or value. {}", name, suggest(name, known)));
}

Expression Space::compile(std::string_view text, const std::function<int()>& read_sm_count) const {
  return Expression::parse(text, [&](const std::string& name) {
    const bool is_ours = name == kSmCountName && !has_name(name) && arch_ != kHostArch;
    return is_ours ? Expression::constant(int64_t{read_sm_count()}) : resolve(name);
  });
}

Expression Space::compile(std::string_view text) const {
  return Expression::parse(text, [this](const std::string& name) { return resolve(name); });
}

std::optional<Value> Space::lookup(const std::string& name, const Point& point) const {
  const auto found = names_.find(name);
  if (found == names_.end()) return std::nullopt;
  try {
    return found->second.evaluate(point);
  } catch (const BadInput& error) {
    throw BadInput(fmt::format("the target {} defines {} wrongly: {}", declaration_.name, name, error.what()));
  }
}

Point Space::point_of(const Case& c) const {
  Point point;
  point.reserve(keys_.size());
  for (const Key& key : keys_) {
    point.push_back(key.problem_key != nullptr ? key.problem_key->get(c.problem) : c.config.at(key.name));
  }
  return point;
}

Case Space::moved_to(Case c, const Point& point) const {
  c.arch = arch_;
  for (size_t i = 0; i < keys_.size(); ++i) {
    if (keys_[i].problem_key != nullptr) {
      keys_[i].problem_key->set(c.problem, point[i]);
    } else {
      c.config[keys_[i].name] = point[i];
    }
  }
  refit_groups(c.problem);
  if (c.problem.experts.count == 0) c.problem.experts.seed = 0;
  c.inputs.sizing = Sizing::of(numerics_at(point, c.problem));
  return c;
}

bool Space::holds(const Rule& rule, const Point& point) const {
  try {
    return rule.expression.holds(point);
  } catch (const BadInput& error) {
    throw BadInput(fmt::format("the target {} has a wrong rule, '{}': {}", declaration_.name, rule.text, error.what()));
  }
}

std::string Space::why_illegal(const Point& point) const {
  for (size_t i = 0; i < keys_.size(); ++i) {
    if (keys_[i].domain.contains(point[i])) continue;
    return fmt::format("{} is {}, but {} takes {}", keys_[i].name, to_string(point[i]), declaration_.name,
                       keys_[i].domain.describe());
  }
  for (const Rule& rule : rules_) {
    if (!rule.checked && !holds(rule, point)) return fmt::format("on {}, {} ({})", arch_, rule.reason, rule.text);
  }
  return {};
}

Numerics Space::numerics_at(const Point& point, const Problem& problem) const {
  Numerics numerics = Numerics::defaults(problem, arch_);
  try {
    for (const auto& [set, expression] : numerics_) set(numerics, expression.evaluate(point));
  } catch (const BadInput& error) {
    throw BadInput(fmt::format("the target {} declares its numerics wrongly: {}", declaration_.name, error.what()));
  }
  return numerics;
}

Geometry Space::geometry_at(const Point& point) const {
  Geometry geometry;
  const auto read = [&](const char* name, int64_t& field) {
    const std::optional<Value> value = lookup(name, point);
    if (value && std::holds_alternative<int64_t>(*value) && as_integer(*value) > 0) field = as_integer(*value);
  };
  read("tile_m", geometry.tile_m);
  read("tile_n", geometry.tile_n);
  read("tile_k", geometry.tile_k);
  read("stages", geometry.stages);
  read("split_k", geometry.split_k);
  return geometry;
}

std::string Space::build_key_at(const Point& point) const {
  std::string text;
  for (size_t i = 0; i < keys_.size(); ++i) {
    if (keys_[i].changes_code) text += (text.empty() ? "" : " ") + keys_[i].name + "=" + to_string(point[i]);
  }
  return text;
}

}  // namespace tilefuzz
