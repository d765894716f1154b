#include <nlohmann/json.hpp>

#include "base/aliases.h"
#include "harness/space/case_file.h"
#include "harness/space/solver.h"
#include "tests/unit/support.h"

namespace tilefuzz {
namespace {

Declaration small_target() {
  return {.name = "small",
          .archs = {"gfx942"},
          .choices = {{"tile", "16,32,48"}, {"mode", "plain,fancy"}, {"a_type", "f16,i8"}, {"d_type", "f32,i32"}}};
}

}  // namespace

TEST_CASE("expressions read as C's and Python's do") {
  const Space space(small_target(), "gfx942");
  const Point point = space.point_of(case_with(space, {{"tile", 48}, {"m", 100}, {"mode", "fancy"}}));
  const auto value = [&](const char* text) { return to_string(space.compile(text).evaluate(point)); };
  CHECK(value("1 + 2 * 3 - -4") == "11");
  CHECK(value("20 - 5 - 3") == "12");
  CHECK(value("m / tile") == "2");
  CHECK(value("1 / 0.5 + 0.25") == "2.25");
  CHECK(value("ceil_div(m, tile) * tile % 100") == "44");
  CHECK(value("mode == fancy && !(m < 5) ? 'yes' : 'no'") == "yes");
  CHECK(value("tile in (16, 32) or a_type not in (f16)") == "0");
  CHECK(value("not tile == 16 and 1") == "1");
  CHECK(value("0 and 1 / 0") == "0");
  CHECK(value("bits(a_type) + block_k(128x32) + block_rows(row) + max(2, min(7, 5))") == "53");
  CHECK(value("arch == gfx942") == "1");
}

TEST_CASE("a wrong declaration is named, with its cause") {
  const auto with_rule = [](const char* text) {
    Declaration declaration = small_target();
    declaration.rules.push_back({.expression = text, .reason = "why", .checked = false});
    return Space(declaration, "gfx942");
  };
  CHECK_THROWS_WITH(with_rule("tiel > 3"), CONTAINS("Did you mean 'tile'?"));
  CHECK_THROWS_WITH(with_rule("mode == fansy"), CONTAINS("'fansy' is no key, definition or value"));
  CHECK_THROWS_WITH(with_rule("tile = 3"), CONTAINS("expected its end, but found '='"));
  CHECK_THROWS_WITH(with_rule("(tile > 3"), CONTAINS("expected ')'"));
  Declaration declaration = small_target();
  declaration.choices.emplace_back("b_type", "f17");
  CHECK_THROWS_WITH(Space(declaration, "gfx942"), CONTAINS("the choices of b_type: 'f17' is not a type"));
}

TEST_CASE("a config's keys do not count against the problem's") {
  Declaration declaration = small_target();
  for (int i = 0; i < 126; ++i) declaration.choices.emplace_back("key" + std::to_string(i), "0,1,2");
  declaration.rules.push_back({.expression = "key125 + key0 == 3 && c_offset == 0", .reason = "why", .checked = false});
  const Space space(declaration, "gfx942");
  Case c = case_with(space, {{"key0", 1}});
  CHECK(c.config.at("key125") == Value(2));
  c.config["key125"] = 1;
  CHECK_THAT(space.why_illegal(space.point_of(c)), CONTAINS("why"));
  declaration.choices.emplace_back("one_more", "0,1");
  CHECK_THROWS_WITH(Space(declaration, "gfx942"), CONTAINS("its config has 129 keys, and the limit is 128"));
}

TEST_CASE("domains mix values and ranges") {
  const Domain domain = Domain::parse("40..42, 7, 1..3, 2..4");
  CHECK(domain.describe() == "1..4, 7 or 40..42");
  CHECK(domain.size() == 8);
  CHECK(domain.at(5) == Value(40));
  CHECK(domain.intersect(Domain(3, 40)).describe() == "3..4, 7 or 40");
  CHECK_THROWS_AS(Domain::parse("5..1"), BadInput);
  CHECK_THROWS_AS(Domain::parse("1,,2"), BadInput);
}

TEST_CASE("the solver goes back to the key that is in the way") {
  Declaration declaration = small_target();
  declaration.rules = {{"d_type != i32 or a_type == i8", "integers", false},
                       {"k % tile == 0", "whole tiles", false},
                       {"k < 40 or tile == 48", "long", false}};
  const Space space(declaration, "gfx942");
  const Case c = case_with(space, {{"d_type", "i32"}, {"k", 96}});
  CHECK(c.problem.a.type == Type::i8);
  CHECK(c.config.at("tile") == Value(48));
  CHECK_THROWS(case_with(space, {{"k", 64}}));
}

TEST_CASE("a case file that leaves keys out takes their defaults") {
  const Space space(small_target(), "gfx942");
  const Json json = Json::parse(R"({"format": 1, "target": "small", "arch": "gfx942", "config": {"tile": "32"},
                                    "problem": {"m": 3, "n": 4.0, "k": 5, "a_type": "i8", "d_type": "i32"}})");
  const Case c = CaseFile(json, "x.json").read(space);
  CHECK(c == case_with(space, {{"tile", 32}, {"m", 3}, {"n", 4}, {"k", 5}, {"a_type", "i8"}, {"d_type", "i32"}}));
  CHECK(c.inputs.sizing.accumulator_bits == 31);
}

TEST_CASE("a case file with no config has the simplest") {
  const Space space(small_target(), "gfx942");
  const Json json = Json::parse(R"({"format": 1, "target": "small", "arch": "gfx942",
                                    "problem": {"m": 3, "n": 4, "k": 5, "a_type": "i8", "d_type": "i32"}})");
  CHECK(CaseFile(json, "x.json").read(space) ==
        case_with(space, {{"m", 3}, {"n", 4}, {"k", 5}, {"a_type", "i8"}, {"d_type", "i32"}}));
}

TEST_CASE("a broken case file is named, with its cause") {
  const Space space = builtin_space("mfma", "gfx950");
  const auto read_with = [&](const char* pointer, const Json& value) {
    Json json = to_json(case_with(space, {{"k", 8}}));
    json[Json::json_pointer(pointer)] = value;
    return CaseFile(json, "x.json").read(space);
  };
  CHECK_THROWS_WITH(read_with("/format", 2), CONTAINS("bad case file x.json: it has format 2"));
  CHECK_THROWS_WITH(read_with("/config/wave_m", 2), CONTAINS("Did you mean 'waves_m'?"));
  CHECK_THROWS_WITH(read_with("/config/stages", 9), CONTAINS("stages is 9, but mfma takes 1, 2 or 3"));
  CHECK_THROWS_WITH(read_with("/problem/m", -1), CONTAINS("'m' in the problem: -1 is not between"));
  CHECK_THROWS_WITH(read_with("/problem/m", 1.5), CONTAINS("not a whole number"));
  CHECK_THROWS_WITH(read_with("/problem", {{"m", 1 << 20}, {"n", 1 << 20}, {"k", 8}, {"a_type", "f16"}}),
                    CONTAINS("too large"));
  CHECK_THROWS_WITH(read_with("/problem/a_scale", "1x"), CONTAINS("not a scale granularity"));
  CHECK_THROWS_WITH(read_with("/problem/groups", {1, 2}), CONTAINS("the groups have 3 rows, but m is 1"));
  CHECK_THROWS_WITH(read_with("/problem/d_type", "i32"), CONTAINS("only integers sum to i32"));
  CHECK_THROWS_WITH(read_with("/inputs/version", 3), CONTAINS("knows only"));
  CHECK_THROWS_WITH(read_with("/faults", {"scale-row-cary"}), CONTAINS("Did you mean 'scale-row-carry'?"));
}

}  // namespace tilefuzz

TEST_CASE("types have their usual other names, and no name that means two things") {
  const std::map<std::string, std::vector<std::string>> names{
      {"f16", {"FP16", "float16", "half", "torch.float16"}},
      {"bf16", {"BF16", "bfloat16"}},
      {"e4m3", {"float8_e4m3fn", "fp8_e4m3", "E4M3FN", "tl.float8e4nv", "float_e4m3_t"}},
      {"e4m3fnuz", {"float8_e4m3fnuz", "tl.float8e4b8"}},
      {"e2m1", {"float4_e2m1fn", "fp4"}},
      {"e8m0", {"float8_e8m0fnu", "ue8m0"}},
      {"i8", {"int8"}},
      {"u8", {"uint8"}}};
  for (const auto& [ours, others] : names) {
    for (const std::string& other : others) CHECK(tilefuzz::canonical_name(other) == ours);
  }
  for (const char* other : {"fp8", "float8_e4m3b11fnuz", "uint16"}) CHECK(tilefuzz::canonical_name(other) == other);
}
