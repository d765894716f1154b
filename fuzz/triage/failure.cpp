#include "fuzz/triage/failure.h"

#include <fmt/format.h>

#include "base/text.h"
#include "fuzz/triage/signature.h"

namespace tilefuzz {

Finding describe_failure(const Space& space, const Failure& failure, Execution execution) {
  const Case& c = failure.c;
  const Symptom& symptom = failure.symptom;
  const Signature signature{.target = space.declaration().name, .kind = symptom.kind, .site = symptom.site};
  Finding finding{.title = signature.title(true) + (symptom.site.empty() ? ": " + symptom.reason : ""),
                  .kind = symptom.kind,
                  .target = c.target,
                  .arch = c.arch,
                  .execution = execution,
                  .scope = {.site = symptom.site},
                  .inline_case = StoredCase(c),
                  .reason = symptom.reason,
                  .detail = symptom.detail,
                  .why = symptom.why,
                  .found_after_seconds = failure.after_seconds,
                  .left_unchecked = space.numerics_at(space.point_of(c), c.problem).left_unchecked(c.problem)};
  if (symptom.wrong_values == WrongValues::zeros) add_line(finding.detail, "Each wrong output is 0.");
  if (symptom.wrong_values == WrongValues::moved)
    add_line(finding.detail, "Each wrong output is 0, or has the value that another of them should have.");
  if (symptom.is_hazard) add_line(finding.detail, "It is a hazard, and fails the run only because of --strict.");
  if (symptom.follows_sites) add_line(finding.detail, "It comes of this case's races or stray accesses.");
  finding.set_id(symptom.site.empty() ? hash_of(finding.inline_case.text()).substr(0, kIdDigits) : signature.id());
  return finding;
}

void add_line(std::string& text, const std::string& line) { text += (text.empty() || line.empty() ? "" : "\n") + line; }

}  // namespace tilefuzz
