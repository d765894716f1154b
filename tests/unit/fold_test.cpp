#include "fuzz/campaign/merge_rules.h"
#include "tests/unit/catch.h"

namespace tilefuzz {
namespace {

Finding finding_where(const std::string& id, const Conditions& conditions) {
  return {.id = id,
          .target = "it",
          .signature = StoredSignature{.conditions = conditions},
          .scope = {.measured = Measured{.triggers = {{.conditions = conditions}}}}};
}

}  // namespace

TEST_CASE("a finding is folded into a wider one, which then covers both") {
  const std::vector<Finding> folded =
      fold_findings({finding_where("narrow", {"k > 8", "m == 1"}), finding_where("wide", {"k > 8"}),
                     finding_where("other", {"n == 2"})});
  REQUIRE(folded.size() == 2);
  CHECK(folded[0].id == "wide");
  CHECK(folded[0].scope.measured.value_or(Measured{}).triggers.size() == 2);
  CHECK(folded[1].id == "other");
}

TEST_CASE("a finding that has no conditions for want of evidence hides no other") {
  const Finding measured = finding_where("measured", {"k > 8"});
  Finding vague = finding_where("vague", {});
  CHECK(fold_findings({vague, measured}).size() == 1);
  vague.scope.measured = Measured{.triggers = {{.spares_exact_inputs = true}}};
  CHECK(fold_findings({vague, measured}).size() == 2);
  vague.scope.measured.reset();
  CHECK(fold_findings({vague, measured}).size() == 2);
}

}  // namespace tilefuzz
