#include "harness/model/measured.h"

#include "harness/model/json_field.h"

namespace tilefuzz {

static void transfer(const JsonField& field, Trigger& trigger) {
  field.required("conditions", trigger.conditions);
  field.optional("sharp", trigger.is_sharp);
  field.optional("spares_exact_inputs", trigger.spares_exact_inputs, trigger.spares_exact_inputs);
  field.optional("failed_inside", trigger.failed_inside);
  field.optional("passed_inside", trigger.passed_inside);
  field.optional("failed_outside", trigger.failed_outside);
  field.optional("passed_outside", trigger.passed_outside);
}

// A later release's is measured again, so none of it is read.
void transfer(const JsonField& field, Measured& measured) {
  field.required("version", measured.version);
  if (measured.version != kMeasuredVersion) return;
  field.required("triggers", measured.triggers);
  field.optional("within", measured.within);
  field.optional("passes", measured.passes);
}

}  // namespace tilefuzz
